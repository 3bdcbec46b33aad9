import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.protocol.ids import NodeId
from radkit.protocol.signing import Signer
from radkit.protocol.wire.errors import HandshakeError
from radkit.protocol.wire.handshake import Handshake
from tests.support.vectors import vector

DIALLER, LISTENER = Signer(b"d" * 32), Signer(b"l" * 32)
each_recording = pytest.mark.parametrize(
    "recorded", vector("handshake")["handshakes"], ids=lambda r: r["name"]
)

SMALL_ORDER_OR_NO_POINT = [
    (1).to_bytes(32, "little"),
    bytes(32),
    (2**255 - 20).to_bytes(32, "little"),
    bytes.fromhex("26e8958fc2b227b045c3f489f2ef98f0d5dfac05d3c63339b13802886d53fc05"),
    (2).to_bytes(32, "little"),
]


def side(keys, remote=None):
    return Handshake(
        Signer(bytes.fromhex(keys["static_seed"])), bytes.fromhex(keys["ephemeral_seed"]), remote
    )


def nid(keys):
    return NodeId(bytes.fromhex(keys["static_public"]))


def feed_bytewise(handshake, data):
    return b"".join(handshake.feed(data[index : index + 1]) for index in range(len(data)))


@each_recording
@pytest.mark.parametrize("feed", [Handshake.feed, feed_bytewise])
def test_both_sides_send_the_recorded_acts(recorded, feed):
    one, two, three = (bytes.fromhex(act["hex"]) for act in recorded["acts"])
    dialler = side(recorded["initiator"], nid(recorded["responder"]))
    listener = side(recorded["responder"])

    assert (dialler.start(), listener.start()) == (one, b"")
    assert feed(listener, one) == two
    assert not listener.done
    assert feed(dialler, two + b"rad") == three
    assert feed(listener, three + b"frames") == b""
    assert (dialler.done, dialler.remote, dialler.leftover) == (True, nid(recorded["responder"]), b"rad")
    assert (listener.done, listener.remote, listener.leftover) == (
        True,
        nid(recorded["initiator"]),
        b"frames",
    )


def test_a_dialler_that_expected_another_node_is_refused():
    dialler = Handshake(DIALLER, b"1" * 32, Signer(b"x" * 32).nid)
    listener = Handshake(LISTENER, b"2" * 32)
    with pytest.raises(HandshakeError, match="another node id"):
        listener.feed(dialler.feed(listener.feed(dialler.start())))
    assert (listener.done, listener.remote) == (False, None)


@pytest.mark.parametrize("point", SMALL_ORDER_OR_NO_POINT, ids=bytes.hex)
def test_a_weak_key_is_refused_in_every_place(point):
    with pytest.raises(HandshakeError, match="the node id is"):
        Handshake(DIALLER, b"1" * 32, NodeId(point)).start()
    with pytest.raises(HandshakeError, match="act 1"):
        Handshake(LISTENER, b"2" * 32).feed(point)

    dialler = Handshake(DIALLER, b"1" * 32, LISTENER.nid)
    dialler.start()
    with pytest.raises(HandshakeError, match="act 2"):
        dialler.feed(point)

    claimant = Signer(b"c" * 32)
    claimant.nid = NodeId(point)
    dialler, listener = Handshake(claimant, b"1" * 32, LISTENER.nid), Handshake(LISTENER, b"2" * 32)
    with pytest.raises(HandshakeError, match="node id in act 3"):
        listener.feed(dialler.feed(listener.feed(dialler.start())))


@settings(derandomize=True, deadline=None)
@given(st.binary(min_size=32, max_size=32) | st.just(bytes(DIALLER.nid)), st.binary(min_size=48, max_size=60))
def test_noise_never_completes_a_handshake(first, rest):
    with pytest.raises(HandshakeError):
        Handshake(LISTENER, b"2" * 32).feed(first + rest)
