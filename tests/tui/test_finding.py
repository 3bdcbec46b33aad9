"""Filters, the palette, copying and saving."""

import json
from pathlib import Path
from xml.etree import ElementTree

from radkit.analysis import Trace


def test_a_filter_hides_rows_of_the_pane_and_escape_brings_them_back(sit):
    seat = sit().press("n 3 tab f").answer("/", "state!=success and age>1s")
    assert [name for name in ("notes", "datasets", "docs") if name in seat.screen] == ["notes", "datasets"]
    assert "docs" in seat.press("escape escape").screen


def test_a_bad_filter_points_at_its_column_and_changes_nothing(sit):
    seat = sit().press("7").answer("/", "layer=wire and levle>info")
    assert "column 16" in seat.prose
    assert seat.line_with("▼").index("▼") == seat.line_with("filter", "levle").index("levle")
    assert "/layer" not in seat.press("escape").screen


def test_tab_completes_fields_values_and_names(sit):
    seat = sit().press("7 / l a y tab = m a tab space r e p o = d a tab")
    assert seat.line_with("filter", "layer=marker repo=datasets")


def test_the_palette_finds_a_command_by_its_words(sit):
    seat = sit().answer(":", "rewind")
    assert seat.playhead.position == 0
    assert "Nothing matches" in seat.answer(":", "connect to").screen  # A recording takes no commands.


def test_a_copy_goes_to_the_terminal_and_into_a_file(sit):
    seat = sit().press("n y")
    assert json.loads(seat.desk.clipboard)["check"] == "marker-leak"
    rid = json.loads(seat.desk.clipboard)["rid"]
    assert seat.press("Y").desk.clipboard == rid
    assert Path(seat.desk.message[0].partition("also in ")[2]).read_text() == rid + "\n"


def test_saving_gives_the_rows_the_trace_or_the_screen(sit, tmp_path):
    seat = sit().answer("7 /", "event=marker.set repo=notes")
    for name in ("rows.json", "slice.jsonl.gz", "screen.txt", "screen.svg"):
        assert "Saved" in seat.answer("s", str(tmp_path / name)).screen
    rows = json.loads((tmp_path / "rows.json").read_text())
    assert [row["event"] for row in rows] == ["marker.set"] * 2
    saved = Trace.load(tmp_path / "slice.jsonl.gz")
    assert [event.seq for event in saved if event.name != "trace.checkpoint"] == [row["seq"] for row in rows]
    assert saved.findings()[0].check == "marker-leak"
    assert (tmp_path / "screen.txt").read_text() == seat.press("7").screen
    assert "marker.set" in "".join(ElementTree.parse(tmp_path / "screen.svg").getroot().itertext())


def test_saving_never_overwrites_and_names_what_went_wrong(sit, tmp_path):
    seat, kept = sit(size=(200, 24)), tmp_path / "kept.json"
    kept.write_text("mine")
    assert "exists already" in seat.answer("s", str(kept)).prose
    assert "No such file or directory" in seat.answer("", str(tmp_path / "nowhere" / "rows.json")).prose
    assert "End the name with" in seat.answer("", str(tmp_path / "rows.csv")).prose
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_name_in_the_home_of_nobody_is_refused_like_any_missing_folder(sit):
    assert "No such file or directory" in sit().answer("s", "~no-such-user/rows.json").prose


def test_the_mouse_cannot_change_which_pane_is_being_saved(sit, tmp_path):
    seat = sit().press("n 5 s").scroll(10, 18, 3)
    seat.answer("", str(tmp_path / "peers.json"))
    assert all("session" in row for row in json.loads((tmp_path / "peers.json").read_text()))
