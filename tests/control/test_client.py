"""The client, against a stand-in that replays the reference's recorded answers."""

import json
import socket
import threading
from pathlib import Path

import pytest

from radkit.control import replies
from radkit.control.client import Client
from radkit.control.errors import ControlError, ControlTimeoutError, NotRunningError, RefusedError
from radkit.control.events import decode_event
from radkit.control.paths import default_home, radicle_home, socket_path
from radkit.control.streams import EventStream, LineStream
from tests.support.control import EVENT_LINES, EXCHANGES, NOTES, A, B


def recorded_reply(line):
    """The last answer that the reference gave to this request; to any other, that it knows no such thing."""
    answers = [row["reply"] for row in EXCHANGES if row["request"].encode() == line and row["reply"]]
    return (answers or [row["reply"] for row in EXCHANGES if "nope" in row["request"]])[-1].encode()


@pytest.fixture
def answering(tmp_path):
    """A client whose one call is answered by `reply(line)`."""
    path = tmp_path / "s"
    threads = []

    def serve(reply):
        with listener.accept()[0] as connection, connection.makefile("rb") as lines:
            connection.sendall(reply(lines.readline()))

    def make(reply=recorded_reply):
        threads.append(threading.Thread(target=serve, args=[reply]))
        threads[-1].start()
        return Client(path)

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        yield make
        for thread in threads:
            thread.join()


def test_calls_are_spelt_as_the_reference_expects(answering):
    assert answering().node_id() == B
    assert answering().listen_addrs() == ["127.0.0.1:8777"]
    assert answering().config()["alias"] == "node-b"
    assert [session.phase for session in answering().sessions()] == ["attempted", "connected"]
    assert answering().session(A).times.since == 1799052576
    assert answering().session(B) is None
    assert answering().debug().metrics.peers[A].streams_opened == 4
    assert "blocked" in answering().connect(f"{A}@127.0.0.1:8776", timeout=2).reason
    assert answering().disconnect(A) is None
    assert answering().follow(A, "node-a") is True
    assert answering().seed(NOTES) is False
    assert answering().block(A) is False
    assert answering().add_inventory(NOTES) is True
    assert answering().announce_refs(NOTES, [A]).remote == A
    assert isinstance(answering().seeds(NOTES, [A])[0].sync, replies.OutOfSync)
    assert answering().seeds(NOTES)[0].addrs[0].source == "peer"
    assert answering().shutdown() is None


def test_a_fetch_reply_needs_no_newline(answering):
    assert answering().fetch(NOTES, A, timeout=9, minimum_level="parent").clone


def test_an_error_is_raised_without_its_prefixes(answering):
    with pytest.raises(RefusedError, match=r"^failed to find `refs/namespaces"):
        answering().announce_refs(NOTES)


def test_the_reference_is_known_by_not_knowing_trace(answering):
    assert answering().implementation() == "reference"


@pytest.mark.parametrize(("reply", "words"), [(b"", "hung up"), (b"[1\n", "no sense"), (b"7\n", "no sense")])
def test_a_broken_reply_is_named(answering, reply, words):
    with pytest.raises(ControlError, match=words):
        answering(lambda _: reply).node_id()


def test_silence_times_out(tmp_path):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(tmp_path / "s"))
        listener.listen()
        client = Client(tmp_path / "s", timeout=0.01)
        assert client.is_running()
        with pytest.raises(ControlTimeoutError, match="`status`"):
            client.status()


def test_no_socket_and_a_stale_one_both_mean_not_running(tmp_path):
    client = Client(tmp_path / "s")
    with pytest.raises(NotRunningError):
        client.status()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(client.path))
    assert not client.is_running()


def test_a_path_too_long_for_a_socket_is_named(tmp_path):
    with pytest.raises(ControlError, match="too long for a socket"):
        Client.for_home(tmp_path / ("x" * 120)).status()


def test_events_survive_any_split_and_a_cut_off_end():
    ours, theirs = socket.socketpair()
    data = b"\n".join(EVENT_LINES[:5]) + b"\n" + json.dumps({"type": "new"}).encode() + b'\n{"type":"peerCo'
    events = []
    with EventStream(LineStream(ours)) as stream:
        for byte in data:
            theirs.send(bytes([byte]))
            events += stream.read(timeout=0)
        assert not stream.ended
        theirs.close()
        events += stream
    assert events == [decode_event(line) for line in EVENT_LINES[:5]]


def test_closing_a_stream_ends_another_threads_wait():
    ours, theirs = socket.socketpair()
    stream = LineStream(ours)
    reader = threading.Thread(target=stream.read)
    reader.start()
    stream.close()
    reader.join()
    theirs.close()
    assert stream.ended


def test_homes_and_sockets_follow_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RADKIT_HOME", "")
    monkeypatch.delenv("RAD_HOME", raising=False)
    assert (default_home(), radicle_home()) == (tmp_path / ".radkit", tmp_path / ".radicle")
    monkeypatch.setenv("RADKIT_HOME", "~/other")
    assert default_home() == tmp_path / "other"

    monkeypatch.setenv("RAD_SOCKET", "/run/moved.sock")
    assert socket_path(radicle_home()) == Path("/run/moved.sock")
    assert socket_path(default_home()) == tmp_path / "other/node/control.sock"
