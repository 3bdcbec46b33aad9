"""The message types against what the reference really sent."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.control import replies
from radkit.control.errors import BadRequestError, ControlError, RefusedError
from radkit.control.events import EVENTS, decode_event
from radkit.control.requests import REQUESTS, Duration, Request, decode_request, encode_request
from tests.support.control import EVENT_LINES, EXCHANGES, RECORDINGS

UNDERSTOOD = [row for row in EXCHANGES if row["reply"] and replies.MALFORMED not in row["reply"]]

REPLY_TYPES = {
    "sessions": list[replies.Session],
    "session": replies.Session | None,
    "debug": replies.Debug,
    "connect": replies.ConnectReply,
    "fetch": replies.FetchReply,
    "seeds": list[replies.Seed],
    "seedsFor": list[replies.Seed],
    "announceRefs": replies.RefsAt,
    "announceRefsFor": replies.RefsAt,
    **dict.fromkeys(["seed", "unseed", "follow", "unfollow", "block", "addInventory"], replies.Changed),
}


def test_every_recorded_request_is_read_and_written_alike():
    seen = set()
    for row in UNDERSTOOD:
        request = decode_request(row["request"].encode())
        sent = {key: value for key, value in json.loads(row["request"]).items() if value is not None}
        sent.pop("extra", None)
        assert json.loads(encode_request(request)) == sent
        seen.add(request.command)
    assert set(REQUESTS) - seen == {"subscribe", "trace"}
    assert len(REQUESTS) == 24


def test_every_recorded_reply_is_written_back_byte_for_byte():
    seen = set()
    for row in UNDERSTOOD:
        command, line = json.loads(row["request"])["command"], row["reply"].strip().encode()
        if command in REPLY_TYPES and not line.startswith(b'{"error"'):
            assert msgspec.json.encode(msgspec.json.decode(line, type=REPLY_TYPES[command])) == line
            seen.add(command)
    assert seen == set(REPLY_TYPES)


@pytest.mark.parametrize("state", ["idle", "active", "queued", "stuck"])
def test_recorded_debug_replies(state):
    line = (RECORDINGS / f"debug-{state}.json").read_bytes().strip()
    assert msgspec.json.encode(msgspec.json.decode(line, type=replies.Debug)) == line


def test_every_recorded_event_is_written_back_byte_for_byte():
    events = [decode_event(line) for line in EVENT_LINES]
    assert [msgspec.json.encode(event) for event in events] == EVENT_LINES
    assert {type(event) for event in events} == set(EVENTS.values())
    assert len(EVENTS) == 12


def test_an_event_from_the_future_is_passed_over_and_an_error_is_raised():
    assert decode_event(b'{"type":"somethingNew","nid":3}') is None
    with pytest.raises(RefusedError, match=r"^too slow$"):
        decode_event(b'{"error":"runtime error: too slow"}')


@pytest.mark.parametrize("change", [("r", "", "b"), ("r", "a", "b"), ("r", "a", ""), ("r", "a", "a")])
def test_ref_updates_keep_their_ids(change):
    assert replies.RefUpdate.of(*change).change == change


def test_for_ever_is_a_time_that_timers_accept():
    line = (
        b'{"command":"fetch","rid":"r","nid":"n","timeout":{"secs":18446744073709551615,"nanos":999999999}}'
    )
    assert 86_400 < decode_request(line).timeout.seconds < 1e9
    assert Duration.of(1.5) == Duration(1, 500_000_000)
    assert Duration.of(float("inf")).secs > 86_400


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["secs", "nanos"]), inner),
    max_leaves=5,
)
keys = st.sampled_from(["rid", "nid", "addr", "opts", "scope", "timeout", "namespaces", "refs", "updated"])


def lines(tag, names, recorded):
    plausible = st.builds(
        lambda name, fields: json.dumps({tag: name, **fields}).encode(),
        st.sampled_from(sorted(names)),
        st.dictionaries(keys, json_values, max_size=4),
    )
    damaged = st.builds(
        lambda line, at, junk: line[: at % len(line)] + junk + line[at % len(line) + 1 :],
        st.sampled_from(recorded),
        st.integers(0, 400),
        st.binary(max_size=3),
    )
    return st.binary(max_size=40) | plausible | damaged


@settings(derandomize=True, max_examples=300, deadline=None)
@given(lines("command", REQUESTS, [row["request"].encode() for row in EXCHANGES]))
def test_any_line_is_a_request_or_a_bad_request(line):
    try:
        request = decode_request(line)
    except BadRequestError:
        return
    assert isinstance(request, Request)
    assert decode_request(encode_request(request)) == request


@settings(derandomize=True, max_examples=300, deadline=None)
@given(lines("type", EVENTS, EVENT_LINES))
def test_any_line_is_an_event_or_a_control_error(line):
    try:
        event = decode_event(line)
    except ControlError:
        return
    assert event is None or decode_event(msgspec.json.encode(event)) == event


def test_deep_nesting_is_a_bad_request():
    with pytest.raises(BadRequestError):
        decode_request(b'{"command":"status","x":' + b"[" * 500_000)
