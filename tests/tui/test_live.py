"""The inspector on running nodes and growing files, and in Textual."""

import asyncio
from functools import partialmethod

import pytest

from radkit.cli.tui import node_of_its_own
from radkit.protocol.errors import RadkitError
from radkit.trace.file import Header, TraceWriter
from radkit.tui import inspect
from radkit.tui.app import Inspector
from radkit.tui.drawing.look import Look
from tests.support.story import busy
from tests.tui.seat import LARGE, SMALL


def test_the_palette_connects_seeds_fetches_and_disconnects(sit, make_node, source):
    laptop, seed = make_node(alias="laptop"), make_node(alias="seed")
    rid = seed.publish(source.path).rid
    seat = sit(laptop.home.path)

    seat.answer(":", "connect to").answer("", str(seed.address)).watch_for("✓ Connected to")
    seat.answer(":", "fetch a").answer("", str(rid)).press("enter").watch_for("failed")
    seat.answer(":", "seed a").answer("", str(rid)).watch_for("Now seeding")
    seat.answer(":", "fetch a").press("enter enter").watch_for("✓ Fetched")
    assert laptop.storage.inspect(rid)
    seat.answer(":", "disconnect").press("enter").watch_for("0 peers")


def test_a_pause_freezes_the_view_and_not_the_capture(sit, make_node, source):
    node = make_node()
    seat = sit(node.home.path).press("space")
    before = seat.playhead.capture.end
    node.publish(source.path)
    while "notes" not in seat.playhead.capture.names.by_id().values():
        seat.playhead.capture.pull(wait=0.05)
    seat.desk.view.renew()
    assert seat.playhead.position == before - 1
    assert "has not heard of any repository" in seat.screen
    assert seat.press("space").line_with("notes", "up-to-date")


def test_the_last_state_stays_when_the_node_goes_and_a_restart_is_followed(
    sit, make_node, source, short_path
):
    node = make_node(short_path / "home", alias="laptop")
    node.publish(source.path)
    seat = sit(node.home.path)
    node.stop()
    assert "notes" in seat.watch_for("the node has gone").screen
    make_node(short_path / "home")
    seat.watch_for("LIVE").answer("7 /", "event=node.started")
    assert seat.screen.count("node.started  ") == 2


def test_a_growing_file_is_followed(sit, tmp_path):
    story = busy(1)
    with TraceWriter(tmp_path / "trace.jsonl", Header()) as writer:
        writer.write(story.events)
        writer.flush()
        seat, written = sit(tmp_path / "trace.jsonl", follow=True).press("3"), story.bus.seq
        assert "timeout" not in seat.screen
        writer.write(story.fetch(failure="timeout").bus.since(written))
        writer.flush()
        assert "FOLLOWING" in seat.watch_for("▲ timeout").screen


def test_an_offered_node_that_cannot_start_says_why(short_path):
    home = short_path / "home"
    home.mkdir()
    (home / "config.json").write_text("{")
    with pytest.raises(RadkitError, match=r"did not start: .*config\.json"), node_of_its_own(home):
        pass


def test_a_crash_of_the_inspector_is_an_error_for_its_caller(monkeypatch):
    monkeypatch.setattr(Inspector, "run", partialmethod(Inspector.run, headless=True))
    with pytest.raises(RadkitError, match="the inspector crashed"):
        inspect(busy(1).events, narration=lambda: 1 / 0)


def test_textual_paints_the_desk_and_passes_on_keys_clicks_and_resizes(sit):
    seat = sit()

    async def use():
        app = Inspector(seat.desk, Look())

        def painted():
            return "".join(f"{app.canvas.render_line(y).text.rstrip()}\n" for y in range(app.size.height))

        async with app.run_test(size=SMALL) as pilot:
            await pilot.press("n", "4", "comma", "full_stop", "Y")
            assert app.clipboard.startswith("rad:z")
            await pilot.click(offset=(46, 1))
            assert "Is it really connected?" in painted()
            await pilot.resize_terminal(*LARGE)
            seat.size = LARGE
            await pilot.press("tab")
            assert painted() == seat.screen
            await pilot.press("q")
        assert app.return_code == 0

    asyncio.run(use())
