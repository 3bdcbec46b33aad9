import contextlib
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.analysis import Trace
from radkit.analysis.filter import EVENTS, Field, FilterError, Kind, Schema, parse
from radkit.analysis.filter.schema import annotated_fields
from radkit.trace.events import fetcher, reactor, service, wire
from radkit.trace.reading import RECORD_TYPES, decode_lines

SEED = "z6MknB8mgLALthx7D3P7j3BN3whDBBibtAjho68yf8Jiq2JW"
LAPTOP = "z6MkvUJtYD9dHDJfpevWRT98mzDDpdAtmUjwyDSkyqksUr7C"
NOTES = "rad:z4JHgMNf5FtmS2j4UQLvD2i7Fufso"
NAMES = {SEED: "seed", LAPTOP: "my laptop", NOTES: "notes"}
SECOND = 10**9
TRACE = [
    fetcher.MarkerSet(seq=1, time=1 * SECOND, peer=SEED, rid=NOTES, fetch=7),
    wire.FrameReceived("git", 2 << 20, seq=2, time=2 * SECOND, peer=SEED),
    service.FetchFailed("timeout", "It timed out [5*2]", seq=3, time=8 * SECOND, peer=LAPTOP, rid=NOTES),
    reactor.Lagged(250, seq=4, time=9 * SECOND),
    service.FetchSucceeded(True, 3, seq=5, time=10 * SECOND, peer=SEED, rid=NOTES),
]


def chosen(text):
    wanted = parse(text, names=NAMES, now=lambda: 10 * SECOND)
    return [event.seq for event in TRACE if wanted(event)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [1, 2, 3, 4, 5]),
        ("\ufeff fetch=7\r\n", [1]),
        ("event=marker.*", [1]),
        ("event:marker.set,reactor.lag", [1, 4]),
        ("layer == service", [3, 5]),
        ("level>=warn", [3, 4]),
        ("age>5s", [1, 2]),
        ("time>=2s time<8.5s", [2, 3]),
        ("time<0m1.5s", [1]),
        ("busy>0.2s", [4]),
        ("busy_ms>250", []),
        ("size=2MiB", [2]),
        ("size>2MB and size<=2.1mb", [2]),
        ("clone=yes", [5]),
        ("peer=SEED", [1, 2, 5]),
        ("peer!=seed", [3, 4]),
        ('peer="my laptop"', [3]),
        ("peer=“my laptop”", [3]),
        ("peer~lap", [3]),
        ("peer=*", [1, 2, 3, 5]),
        ('peer=""', [4]),
        (f"peer=did:key:{LAPTOP}", [3]),
        ("peer=z6MkvUJ", [3]),
        ("peer=qksUr7C", [3]),
        ("peer=z6MkvUJ…qksUr7C", [3]),
        ("peer=z6MkvUJ...qksUr7C", [3]),
        ("peer=7C", []),
        ("repo=notes", [1, 3, 5]),
        ("rid=rad:z4JHgMN", [1, 3, 5]),
        ("rad:z4JHgMN laptop", [3]),
        ("z6MkvUJ…qksUr7C", [3]),
        ('"notes from seed started"', [1]),
        ("reason~'TIMED out'", [3]),
        ('reason="*timed*[5?2]"', [3]),
        (r"reason~5\*2", [3]),
        (r"reason~5\*\*2", []),
        ("reason=timed", []),
        ("layer=wire or layer=service and peer=seed", [2, 5]),
        ("(layer=marker || layer=service) && peer=seed", [1, 5]),
        ("NOT (peer=seed OR busy)", [3]),
        ("!notes !lag", [2]),
        ("order", []),
    ],
)
def test_a_filter_chooses(text, expected):
    assert chosen(text) == expected


@pytest.mark.parametrize(
    ("text", "column", "reason"),
    [
        ("fetch=1 peeer=seed", 9, "did you mean 'peer'?"),
        ("localhost:8776", 1, "put it in quotes"),
        ("event=marker.sett", 7, "did you mean 'marker.set'?"),
        ("event=marker", 7, "did you mean 'marker.*'?"),
        ("level>loud", 7, "trace, debug, info, warn, error"),
        ("age>5", 5, "not a duration"),
        ("size>5s", 6, "not a number"),
        ("peer>seed", 5, "does not apply"),
        ("size~5", 5, "does not apply"),
        ("peer=", 6, "expected a value"),
        ("a and", 6, "expected a condition"),
        ("or a", 1, "needs a condition before it"),
        ("a (b or c", 3, "never closed"),
        ("a) b", 2, "closes nothing"),
        ('a "b', 3, "quote is never closed"),
        ("(" * 40 + "a" + ")" * 40, 34, "nested at most 32 deep"),
        ("a" * 5000, 4097, "at most 4096 characters"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_points_at_its_column(text, column, reason):
    with pytest.raises(FilterError) as caught:
        chosen(text)
    assert caught.value.column == column
    assert reason in caught.value.reason


def test_an_error_draws_a_caret_and_no_escapes():
    with pytest.raises(FilterError) as caught:
        parse("\x1b[2J peeer=x")
    assert str(caught.value).splitlines()[1:] == ["   [2J peeer=x", "       ^"]


@pytest.mark.parametrize("text", ["event=trace.unknown", "event=trace.*", "layer=trace", "problem~damaged"])
def test_a_damaged_line_can_be_found(text):
    [damaged] = decode_lines(b'{"event":\n')
    assert list(filter(parse(text), [*TRACE, damaged])) == [damaged]


def test_names_learnt_later_are_used():
    names = {}
    wanted = parse("peer=seed", names=names)
    assert not wanted(TRACE[0])
    names[SEED] = "seed"
    assert wanted(TRACE[0])


def test_a_pattern_that_would_make_a_regex_backtrack_for_ever_ends():
    event = service.FetchFailed("reset", "a" * 5000)
    assert not parse("reason=" + "*a" * 200 + "*b")(event)


def test_the_longest_chain_runs():
    assert chosen("fetch=7" + " e" * 2000) == [1]


def test_other_rows_have_fields_of_their_own():
    class Row(NamedTuple):
        rid: str
        holder: str
        since: int
        idle_ns: int | None

    schema = Schema.of(Row, age=Field(Kind.AGE, lambda row: row.since))
    rows = [Row(NOTES, "worker", 0, None), Row("rad:z2", "outbox", 9 * SECOND, 2 * SECOND)]
    for text, expected in [("age>5s", 0), ("notes", 0), ("repo=notes", 0), ("idle>1s", 1), ("outbox", 1)]:
        wanted = parse(text, schema, names=NAMES, now=lambda: 10 * SECOND)
        assert list(filter(wanted, rows)) == [rows[expected]]


def test_a_field_means_the_same_in_every_type_of_event():
    for kind in RECORD_TYPES.values():
        for name, field in annotated_fields(kind):
            assert name == "time" or EVENTS.fields[name].kind is field.kind, (kind, name)


PIECES = [*"()!=<>~,:\"'\\*?[ ", " and ", " or ", "not ", "peer", "size", "age", "level", "5s", "3", "warn"]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_is_refused_or_splits_the_rows_with_its_opposite(text):
    with contextlib.suppress(FilterError):
        assert sorted(chosen(text) + chosen(f"not ({text})")) == [1, 2, 3, 4, 5]


def test_a_long_name_is_found_in_full_and_as_screens_shorten_it():
    name = "notes-on-the-early-history-of-the-event-loop"
    trace = Trace([service.RepositoryKnown(name, True, 1, seq=1, rid=NOTES), reactor.Lagged(250, seq=2)])
    for text in (f"repo={name}", f"repo={trace.names.title(NOTES)}", "repo~event-loop", "event-loop"):
        assert [event.seq for event in trace.filter(text)] == [1], text
