import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.frames import (
    MAGIC,
    MAX_FRAME,
    ControlFrame,
    FrameDecoder,
    GitFrame,
    GossipFrame,
    control_stream,
    encode_varint,
    git_stream,
    gossip_stream,
    is_git_stream_of,
    read_varint,
)
from tests.support.damage import damaged
from tests.support.vectors import FRAMES

SHORT_FRAMES = b"".join(bytes.fromhex(frame["hex"]) for frame in FRAMES if len(frame["hex"]) < 120)
GOOD = ControlFrame(0, "open", 12)


def test_stream_ids():
    assert [control_stream("outbound"), gossip_stream("outbound"), git_stream("outbound", 1)] == [0, 2, 12]
    assert [control_stream("inbound"), gossip_stream("inbound"), git_stream("inbound", 2)] == [1, 3, 21]
    assert [stream for stream in range(8, 24) if is_git_stream_of(stream, "outbound")] == [12, 20]
    assert [stream for stream in range(8, 24) if is_git_stream_of(stream, "inbound")] == [13, 21]


@pytest.mark.parametrize(
    ("value", "size"),
    [(0, 1), (63, 1), (64, 2), (2**14 - 1, 2), (2**14, 4), (2**30 - 1, 4), (2**30, 8), (2**62 - 1, 8)],
)
def test_a_varint_takes_its_shortest_form(value, size):
    assert read_varint(encode_varint(value), 0) == (value, size)


@pytest.mark.parametrize("value", [-1, 2**62])
def test_a_varint_has_a_range(value):
    with pytest.raises(WireError):
        encode_varint(value)


def test_longer_forms_of_a_varint_are_accepted():
    assert list(FrameDecoder().feed(MAGIC + b"\x80\0\0\x0c" + b"\x40\x02" + b"hi")) == [GitFrame(12, b"hi")]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"G", "starts with"),
        (b"rad\x02", "starts with"),
        (MAGIC + b"\x06", "unknown kind 3"),
        (MAGIC + b"\x00\x03\x0c", "unknown control operation 3"),
        (MAGIC + b"\x00\x00\x02", "not a Git stream"),
        (MAGIC + b"\x02" + encode_varint(MAX_FRAME + 1), "over the limit"),
        (MAGIC + b"\x0c" + encode_varint(2**62 - 1), "over the limit"),
    ],
)
def test_a_bad_frame_is_named_as_soon_as_it_shows_and_after_those_before_it(bad, reason):
    frames = FrameDecoder().feed(GOOD.encode() + bad)
    assert next(frames) == GOOD
    with pytest.raises(WireError, match=reason):
        next(frames)


def test_the_largest_frame_arrives_in_small_pieces():
    frame = GitFrame(12, bytes(MAX_FRAME))
    data, decoder = frame.encode(), FrameDecoder()
    pieces = (data[start : start + 100] for start in range(0, len(data), 100))
    assert [whole for piece in pieces for whole in decoder.feed(piece)] == [frame]


def test_frames_that_were_not_taken_come_again():
    decoder = FrameDecoder()
    later = GitFrame(12, b"later")
    assert next(decoder.feed(GOOD.encode() + later.encode())) == GOOD
    assert list(decoder.feed(b"")) == [later]


@pytest.mark.parametrize("frame", [GitFrame(12, b""), GossipFrame(2, b"")])
def test_an_empty_frame_cannot_be_sent(frame):
    with pytest.raises(WireError, match="empty"):
        frame.encode()


def outcome(*pieces):
    decoder, seen = FrameDecoder(), []
    try:
        for piece in pieces:
            for frame in decoder.feed(piece):
                seen.append(frame)
    except WireError:
        seen.append("refused")
    return seen


@settings(derandomize=True, deadline=None, max_examples=300)
@given(damaged([SHORT_FRAMES]), st.integers(0, len(SHORT_FRAMES)))
def test_bad_input_gives_only_a_wire_error_wherever_it_is_split(data, cut):
    assert outcome(data[:cut], data[cut:]) == outcome(data)
