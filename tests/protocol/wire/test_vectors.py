"""Every captured frame decodes to what was recorded, and is built again byte for byte."""

import hashlib

import pytest

from radkit.protocol.address import Address
from radkit.protocol.ids import NodeId, Oid, RefsAt, RepoId
from radkit.protocol.signing import Signer
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.frames import ControlFrame, FrameDecoder, GitFrame, GossipFrame
from radkit.protocol.wire.messages import (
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
from tests.support.vectors import FRAMES, SEEDS, vector

each_frame = pytest.mark.parametrize("recorded", FRAMES, ids=lambda frame: frame["name"])
STREAM = b"".join(bytes.fromhex(frame["hex"]) for frame in FRAMES)


def announcement_from(fields):
    signer, timestamp = Signer(SEEDS[fields["announcer"]]), fields["timestamp"]
    if fields["type"] == "inventory":
        inventory = map(RepoId.parse, fields["inventory"])
        return InventoryAnnouncement.signed(signer, timestamp=timestamp, inventory=inventory)
    if fields["type"] == "refs":
        refs = [RefsAt(NodeId.parse(entry["remote"]), Oid.parse(entry["at"])) for entry in fields["refs"]]
        return RefsAnnouncement.signed(
            signer, timestamp=timestamp, rid=RepoId.parse(fields["rid"]), refs=refs
        )
    plain = {name: fields[name] for name in ("version", "features", "alias", "nonce", "agent")}
    addresses = [Address.parse(address["text"]) for address in fields["addresses"]]
    return NodeAnnouncement.signed(signer, timestamp=timestamp, addresses=addresses, **plain)


def message_from(fields):
    match fields["type"]:
        case "subscribe":
            bits = sum(1 << position for position in fields["filter_bits"])
            filter = Filter(bits.to_bytes(fields["filter_size"], "little"))
            return Subscribe(filter, fields["since"], fields["until"])
        case "ping":
            return Ping(fields["ponglen"], fields["zeroes"])
        case "pong":
            return Pong(fields["zeroes"])
        case "info":
            return Info(RepoId.parse(fields["rid"]), Oid.parse(fields["at"]))
    return announcement_from(fields)


def frame_from(fields):
    if "target" in fields:
        return ControlFrame(fields["stream"], fields["type"], fields["target"])
    if fields["type"] == "git":
        return GitFrame(fields["stream"], bytes.fromhex(fields["data_hex"]))
    return GossipFrame(fields["stream"], message_from(fields).encode())


@each_frame
def test_a_frame_built_from_its_fields_is_the_captured_one(recorded):
    assert frame_from(recorded["decoded"]).encode().hex() == recorded["hex"]


@each_frame
def test_a_captured_frame_decodes_to_its_fields(recorded):
    fields = recorded["decoded"]
    [frame] = FrameDecoder().feed(bytes.fromhex(recorded["hex"]))
    assert frame == frame_from(fields)
    if isinstance(frame, GossipFrame):
        message = decode_message(frame.data)
        assert (message.kind, message) == (fields["type"], message_from(fields))
        assert not isinstance(message, Announcement) or message.is_authentic()


@pytest.mark.parametrize("step", [1, 2, 7, 1000, len(STREAM)])
def test_any_split_gives_the_same_frames(step):
    decoder = FrameDecoder()
    pieces = (STREAM[start : start + step] for start in range(0, len(STREAM), step))
    frames = [frame for piece in pieces for frame in decoder.feed(piece)]
    assert frames == [frame_from(frame["decoded"]) for frame in FRAMES]
    assert decoder.buffered == 0


def test_the_filter_sets_the_recorded_bits():
    recorded = vector("filter")
    for entry in recorded["derived"]:
        bits = int.from_bytes(Filter.of([RepoId.parse(entry["rid"])]).bits, "little")
        assert bits == sum(1 << position for position in entry["bits"])
    subscribe = message_from(recorded["frames"][0]["decoded"])
    assert Filter.of(map(RepoId.parse, recorded["seeded"])) == subscribe.filter


def test_the_body_is_what_the_proof_of_work_is_taken_over():
    recorded = vector("work")
    body = announcement_from(recorded["frames"][0]["decoded"]).body
    work = hashlib.scrypt(body, salt=b"rad", n=32768, r=8, p=1, dklen=32, maxmem=64 << 20)
    assert (body.hex(), work.hex()) == (recorded["derived"]["body"], recorded["derived"]["scrypt"])
