"""Live views of real nodes. What the browser does with them is tested in tests/browser."""

import sys
import threading

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from radkit.analysis import Trace
from radkit.notebook import fetcher, markers, peers
from radkit.trace.file import encode
from tests.notebook.running import execute
from tests.support.story import SECOND, Story, leak_two


@pytest.fixture
def pair(make_node, source):
    laptop, seed = make_node(alias="laptop"), make_node(alias="seed")
    return laptop, seed, seed.publish(source.path).rid


@pytest.mark.parametrize("subject", [lambda node: node, lambda node: node.home.path], ids=["node", "home"])
def test_a_view_follows_a_fetch_and_keeps_what_it_saw(pair, subject):
    laptop, seed, rid = pair
    live = markers(subject(laptop)).live()
    assert "No fetch yet." in live.widget.svg

    laptop.fetch(rid, seed)
    live.follow(30, until=lambda trace: trace.filter("event=fetcher.waiter-answered"))
    laptop.stop()

    assert ">success<" in live.widget.svg and not live.widget.following
    assert len(live.trace.filter("event=marker.set")) >= 1


def test_a_block_is_followed_by_a_thread_that_ends_with_it(pair):
    laptop, seed, _ = pair
    redrawn = threading.Event()

    with pytest.raises(KeyboardInterrupt), peers(laptop).live() as live:
        live.widget.observe(lambda change: "established" in change.new and redrawn.set(), "svg")
        laptop.connect(seed)
        assert redrawn.wait(30)
        raise KeyboardInterrupt

    assert "radkit-view" not in [thread.name for thread in threading.enumerate()]
    live.stop()  # Again, which does no harm.


def test_a_view_outlasts_its_node_and_says_that_it_has_gone(make_node, short_path):
    node = make_node(short_path / "home", alias="laptop")
    live = peers(node.home.path).live()

    node.stop()
    live.follow(30, until=lambda trace: trace.history.source.status)

    assert "gone" in live.widget.caption and "The peers of laptop" in live.widget.svg


def test_a_fetch_that_makes_no_events_is_seen_to_become_slow():
    story = Story().connect()
    story.start()
    live = markers(story.bus).live()
    assert ">running<" in live.widget.svg

    story.now += 15 * SECOND
    live.refresh()

    assert ">slow<" in live.widget.svg
    live.stop()


def test_a_growing_file_is_followed(tmp_path):
    events, path = leak_two().events, tmp_path / "growing.jsonl"
    Trace(events[:5]).save(path)
    live = fetcher(path).live()
    assert "no marker is set" in live.widget.svg

    with path.open("ab") as file:
        file.write(encode(events[5:]))
    live.follow(30, until=Trace.findings)

    assert "held by: nobody" in live.widget.svg
    assert [event.name for event in live.trace.filter("layer=marker")][-1] == "marker.moved"


def test_values_draw_themselves_after_any_import_of_radkit():
    values = {
        "trace": "A trace of",
        "trace.findings()": "marker-leak: leak-2",
        "trace.findings()[0]": "marker-leak: leak-2",
        "run('clean-fetch').trace.findings()": "No findings",
        "trace.explain('notes')": "notes (",
        "trace.why(trace.findings()[0])": "Why?",
        "run('clean-fetch')": "Clean on the variant fixed",
        "Fetched(RepoInfo(RepoId(bytes(20)), '<i>', True, (), {}), True, ())": "Cloned <i>",
    }
    start = """
from radkit import Fetched, RepoId
from radkit.lab import run
from radkit.protocol.worker import RepoInfo
trace = run("leak-2").trace
"""
    notebook = execute(new_notebook(cells=[*map(new_code_cell, [start, *values])]), sys.executable)

    for cell, words in zip(notebook.cells[1:], values.values(), strict=True):
        (output,) = cell.outputs
        assert output.data["text/plain"].startswith(words)
        assert output.data["image/svg+xml"].startswith("<svg")
