import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.protocol.address import Address
from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.signing import Signer
from radkit.protocol.wire.annotate import annotate_frames, annotate_message
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.frames import FrameDecoder, GossipFrame
from radkit.protocol.wire.messages import (
    MAX_ADDRESSES,
    MAX_INVENTORY,
    MAX_MESSAGE,
    MAX_PING,
    MAX_PONG,
    MAX_REFS,
    TIMESTAMP_MAX,
    Announcement,
    Info,
    InventoryAnnouncement,
    NodeAnnouncement,
    Ping,
    Pong,
    RefsAnnouncement,
    Subscribe,
    decode_message,
)
from tests.support.damage import damaged
from tests.support.vectors import FRAMES, vector

SIGNER = Signer(bytes(range(32)))
RID = RepoId(bytes(range(20)))
AT = RefsAt(SIGNER.nid, Oid(b"o" * 20))
ADDRESS = Address("192.0.2.1", 8776)
ONION, I2P = map(Address.parse, vector("addresses")["configured"][3:5])

CAPTURED_FRAMES = [bytes.fromhex(frame["hex"]) for frame in FRAMES]
CAPTURED = [
    frame.data for frame in FrameDecoder().feed(b"".join(CAPTURED_FRAMES)) if isinstance(frame, GossipFrame)
]


def node(**fields):
    return NodeAnnouncement.signed(SIGNER, **({"timestamp": 1, "alias": "seed"} | fields))


def inventory(count):
    return InventoryAnnouncement.signed(SIGNER, timestamp=1, inventory=[RID] * count)


def refs(count):
    return RefsAnnouncement.signed(SIGNER, timestamp=1, rid=RID, refs=[AT] * count)


def altered(message, label, replacement, skip=0):
    """The encoded message, with `replacement` written over the field `label` from `skip` bytes into it."""
    data = message.encode()
    [start] = [span.offset + skip for span in annotate_message(data) if span.label == label]
    return data[:start] + replacement + data[start + len(replacement) :]


SUBSCRIBE = Subscribe(Filter.everything(), 5, 6)
BAD = {
    "cut short": b"",
    "unknown message type 16": b"\0\x10",
    "subtype: 2 is not 1": altered(Info(RID, AT.at), "subtype", b"\0\2"),
    "unknown address type 6": altered(node(addresses=[ADDRESS]), "addresses[0]", b"\6"),
    "rid: an id has 20 bytes, not 32": altered(refs(1), "rid", b"\0\x20"),
    "inventory: an id has 20 bytes, not 276": altered(inventory(3), "inventory[2]", b"\1"),
    "a filter has .* not 512": altered(SUBSCRIBE, "filter", b"\2\0"),
    "after its end": altered(SUBSCRIBE, "since", (7).to_bytes(8)),
    "until: 9223372036854775808 is not": altered(SUBSCRIBE, "until", (2**63).to_bytes(8)),
    "timestamp: 0 is not": altered(refs(1), "timestamp", bytes(8)),
    "timestamp: 18446744073709551615 is not": altered(node(), "timestamp", b"\xff" * 8),
    "inventory: 2974 is not": altered(inventory(1), "inventory count", (2974).to_bytes(2)),
    "refs: 1025 is not": altered(refs(1), "refs count", (1025).to_bytes(2)),
    "addresses: 17 is not": altered(node(), "addresses count", (17).to_bytes(2)),
    "alias: the text is not UTF-8": altered(node(), "alias", b"\xff", skip=1),
    "alias: .* has a space": altered(node(), "alias", b" ", skip=2),
    "agent: .* not of the form": altered(node(), "agent", b"x", skip=1),
    "agent: the message is cut short": node(agent="/a/").encode()[:-4],
    "checksum is wrong": altered(node(addresses=[ONION]), "addresses[0]", b"\0", skip=1),
    "lower-case": altered(node(addresses=[I2P]), "addresses[0]", b"D", skip=3),
    "not an I2P name": altered(node(addresses=[I2P]), "addresses[0]", b"1", skip=3),
}


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_message_is_refused_with_its_reason(reason):
    with pytest.raises(WireError, match=reason):
        decode_message(BAD[reason])


def test_no_part_of_a_message_passes_for_the_whole():
    for data in CAPTURED:
        for size in range(len(data)):
            with pytest.raises(WireError, match="cut short"):
                decode_message(data[:size])


@pytest.mark.parametrize(
    "build",
    [
        lambda: node(timestamp=0),
        lambda: node(timestamp=TIMESTAMP_MAX + 1),
        lambda: node(alias="two words"),
        lambda: node(agent="radkit"),
        lambda: node(addresses=[ADDRESS] * (MAX_ADDRESSES + 1)),
        lambda: inventory(MAX_INVENTORY + 1),
        lambda: refs(MAX_REFS + 1),
        lambda: Subscribe(Filter.everything(), 2, 1),
        lambda: Ping(0, MAX_PING + 1),
        lambda: Pong(MAX_PONG + 1),
    ],
)
def test_what_a_peer_would_refuse_cannot_be_sent(build):
    with pytest.raises(WireError):
        build().encode()


def test_the_largest_messages_fit_and_read_back():
    largest = inventory(MAX_INVENTORY), refs(MAX_REFS), Ping(MAX_PONG, MAX_PING), Pong(MAX_PONG)
    for message in largest:
        assert len(message.encode()) <= MAX_MESSAGE
        assert decode_message(message.encode()) == message


def test_unsigned_bytes_after_a_message_are_ignored_and_not_relayed():
    assert decode_message(refs(1).encode() + b"more").encode() == refs(1).encode()


def test_signed_bytes_after_the_last_field_fail_as_a_forgery():
    body = refs(1).body + b"more"
    assert not decode_message(b"\0\6" + SIGNER.nid + SIGNER.sign(body) + body).is_authentic()


def test_a_changed_announcement_is_not_authentic():
    assert not decode_message(altered(node(), "alias", b"w", skip=1)).is_authentic()


def test_what_radicle_tolerates_is_relayed_unchanged():
    odd = node(version=9, features=2**63 + 1, agent="/a b/c:d e/", addresses=[Address("not a name", 1)])
    assert decode_message(odd.encode()) == odd


@pytest.mark.parametrize(
    ("count", "size"), [(0, 1024), (855, 1024), (856, 4096), (3419, 4096), (3420, 16384)]
)
def test_a_filter_grows_and_misses_nothing(count, size):
    rids = [RepoId(number.to_bytes(20)) for number in range(count + 500)]
    filter = Filter.of(rids[:count])
    assert len(filter.bits) == size
    assert all(rid in filter for rid in rids[:count])
    assert sum(rid in filter for rid in rids[count:]) < 15
    assert rids[-1] in Filter.everything()


def covers(spans, data):
    return b"".join(data[span.offset : span.offset + span.length] for span in spans) == data


def test_annotations_name_every_byte_of_the_captured_frames():
    stream = b"".join(CAPTURED_FRAMES)
    spans = annotate_frames(stream)
    assert covers(spans, stream)
    assert not {"undecoded", "ignored"} & {span.label for span in spans}


def test_annotations_of_a_ping():
    assert annotate_frames(GossipFrame(3, Ping(8, 2).encode()).encode()) == [
        (0, 4, "magic", '"rad", version 1'),
        (4, 1, "stream", "3 (the listener's gossip stream)"),
        (5, 1, "length", "8"),
        (6, 2, "type", "10 (ping)"),
        (8, 2, "ponglen", "8"),
        (10, 4, "zeroes", "2"),
    ]


def test_annotations_go_as_far_as_the_bytes_do():
    *_, last_good, rest = annotate_message(inventory(100).encode()[:150])
    assert (last_good.label, last_good.value) == ("inventory[1]", str(RID))
    assert (rest.label, rest.value) == ("undecoded", "the message is cut short")


@settings(derandomize=True, deadline=None, max_examples=500)
@given(damaged(CAPTURED) | st.binary(max_size=40))
def test_bad_input_gives_only_a_wire_error(data):
    assert covers(annotate_message(data), data)
    try:
        message = decode_message(data)
    except WireError:
        return
    assert decode_message(message.encode()) == message
    assert not isinstance(message, Announcement) or data.startswith(message.encode())


@settings(derandomize=True, deadline=None, max_examples=200)
@given(damaged(CAPTURED_FRAMES))
def test_bad_frames_are_annotated_too(data):
    assert covers(annotate_frames(data), data)
