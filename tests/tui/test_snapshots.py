"""Every screen, at two sizes. After a change that is meant: `pytest tests/tui --snapshot-update`.

The layout is kept as text, which makes a readable diff. Colours are kept for one screen, as pictures.
"""

import asyncio

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from radkit.tui.drawing.look import Look
from radkit.tui.drawing.render import as_svg, as_text
from radkit.tui.offer import Offer
from tests.tui.seat import AFTERNOON, JAMMED, LARGE, SMALL

SCREENS = {
    "overview": (AFTERNOON, "n"),
    "reactor": (AFTERNOON, "n 2 , ]"),
    "markers": (AFTERNOON, "3"),
    "onion": (AFTERNOON, "n 4"),
    "peers": (AFTERNOON, "n 5"),
    "workers": (AFTERNOON, "6"),
    "events": (AFTERNOON, "7 / m e s s a g e - i n space i n v e n t o r y enter k"),
    "why": (AFTERNOON, "n tab w"),
    "details": (AFTERNOON, "n 5 enter"),
    "help": (JAMMED, "?"),
    "palette": (AFTERNOON, "6 : s t e p"),
    "reference": (JAMMED, ""),
}


class Text(SingleFileSnapshotExtension):
    _file_extension = file_extension = "txt"
    _write_mode = WriteMode.TEXT


class Picture(Text):
    _file_extension = file_extension = "svg"


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "160x50"])
@pytest.mark.parametrize("name", SCREENS)
def test_screen(sit, snapshot, name, size):
    source, keys = SCREENS[name]
    assert sit(source, size=size).press(keys).screen == snapshot(extension_class=Text)


@pytest.mark.parametrize("theme", ["dark", "light"])
def test_colours(sit, snapshot, theme):
    lines = sit().press("n 4").draw().lines
    assert as_svg(lines, Look(light=theme == "light")) == snapshot(extension_class=Picture)


def test_ascii(sit, snapshot):
    screen = sit().answer("n 4 :", "ascii").screen
    assert screen.isascii()
    assert screen == snapshot(extension_class=Text)


def test_offer(snapshot):
    async def choose():
        offer = Offer("~/.radkit", Look())
        async with offer.run_test(size=SMALL) as pilot:
            screen = as_text(offer.canvas.lines, Look())
            await pilot.press("down", "enter")
        return screen, offer.return_value

    assert asyncio.run(choose()) == (snapshot(extension_class=Text), "node")
