"""`radkit tui` without a terminal: its panes as JSON, and what it says of bad input."""

import gzip
import json

import pytest
from click.testing import CliRunner

from radkit.cli import main
from radkit.cli.tui import PAGES
from tests.tui.seat import AFTERNOON, JAMMED

PLAIN = gzip.decompress(AFTERNOON.read_bytes())


def tui(*arguments):
    return CliRunner().invoke(main, ["tui", *map(str, arguments)], catch_exceptions=False)


def rows(*arguments):
    done = tui(*arguments)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def test_every_pane_has_a_json_form(sit):
    pages = sit().desk.pages
    assert tuple(page.title.lower() for page in pages) == PAGES
    empty = {name for page in pages for name in page.panes if not rows(AFTERNOON, "--json", name)}
    assert empty == {"slow-turns", "blind-spots"}
    assert rows(JAMMED, "--json", "blind-spots")


def test_a_pane_can_be_filtered_and_taken_at_a_time():
    (leaked,) = rows(AFTERNOON, "--json", "fetches", "--filter", "node=laptop repo=notes")
    assert (leaked["state"], leaked["holder"]) == ("leaked", "nobody")
    assert rows(AFTERNOON, "--json", "fetches", "--at", "0s") == []


def test_messages_are_decoded():
    first, *_ = rows(AFTERNOON, "--json", "events", "--filter", "event=wire.message-in kind=node")
    assert first["message"]["alias"] in ("laptop", "seed")


def test_a_scenario_of_the_lab_is_a_source():
    assert rows("--scenario", "leak-1", "--json", "findings")[0]["cause"] == "leak-1"
    assert rows("--scenario", "leak-1", "--fixed", "--json", "findings") == []


@pytest.mark.parametrize(
    "content",
    [PLAIN[:-20], PLAIN.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + PLAIN, AFTERNOON.read_bytes()[:-40]],
    ids=["cut off", "CRLF", "BOM", "cut-off gzip"],
)
def test_an_untidy_file_shows_the_same_leak(tmp_path, content):
    (tmp_path / "trace").write_bytes(content)
    assert rows(tmp_path / "trace", "--json", "findings")[0]["check"] == "marker-leak"


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"\x89PNG\r\n\x1a\n" * 9, "not a")])
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    done = tui(tmp_path / "file", "--json", "findings")
    assert done.exit_code == 1
    assert cause in done.stderr.partition(str(tmp_path / "file"))[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([AFTERNOON], "needs a terminal"),
        (["--json", "peers"], "no node is running"),
        ([AFTERNOON, "--json", "piers"], "no pane called 'piers'; there are: "),
        ([AFTERNOON, "--json", "pulse", "--filter", "x"], "no rows to filter"),
        ([AFTERNOON, "--json", "peers", "--filter", "silent>5"], "not a duration"),
        (["--scenario", "leak-3", "--json", "peers"], "leak-3"),
        (["--fixed"], "needs a --scenario"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    done = tui(*arguments)
    assert done.exit_code != 0
    assert cause in done.stderr
