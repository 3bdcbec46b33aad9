"""The control server by itself: reading lines, limits, and that every caller is answered."""

import json
import queue
import socket
import stat
import threading
from contextlib import ExitStack

import pytest

from radkit.control.requests import LONGEST_REQUEST
from radkit.node.control.caller import CallerLeftError
from radkit.node.control.claim import listen
from radkit.node.control.server import ControlServer
from radkit.protocol.errors import RadkitError
from radkit.trace.tracer import Tracer
from tests.support.control import answer, call, exchange


def echo(request, caller):
    return lambda: caller.reply(request.command)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "s"


@pytest.fixture
def serve(path):
    with ExitStack() as stack:

        def start(prepare=echo, **limits):
            server = ControlServer(stack.enter_context(listen(path)), prepare, Tracer(), **limits)
            server.start()
            stack.callback(server.stop)
            return stack.close

        yield start


def test_only_the_owner_can_reach_the_socket_and_it_goes_with_the_server(serve, path):
    stop = serve()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    stop()
    assert not path.exists()


def test_a_file_that_is_no_socket_is_left_alone(serve, path):
    path.write_text("notes")
    with pytest.raises(RadkitError, match="no socket"):
        serve()
    assert path.read_text() == "notes"


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"", b'\n{"command":"shutdown"}\n'])
def test_a_line_may_come_in_pieces_and_end_in_any_way(serve, path, ending):
    serve()
    connection = call(path, b'{"command":')
    assert exchange(path, {"command": "debug"}) == "debug"
    connection.sendall(b'"status"}' + ending)
    connection.shutdown(socket.SHUT_WR)
    assert answer(connection) == "status"


@pytest.mark.parametrize("line", [b"hello\n", b"\n", b"\xff\xfe\n", b'{"command":"nope"}\n', b"[]\n"])
def test_nonsense_gets_an_error(serve, path, line):
    serve()
    assert exchange(path, line)["error"].startswith("(de)serialization failed: ")


def test_an_endless_line_is_refused(serve, path):
    serve()
    assert "longer than" in exchange(path, b" " * (LONGEST_REQUEST + 1))["error"]


def test_a_silent_caller_is_told_of_the_deadline(serve, path):
    serve(read_deadline=0.01)
    assert "no whole line" in answer(call(path))["error"]


def test_one_caller_too_many_is_told_so(serve, path):
    serve(most_callers=2)
    first, second = call(path), call(path)
    assert "already has 2 callers" in answer(call(path))["error"]
    for connection in (first, second):
        connection.sendall(b'{"command":"status"}\n')
        assert answer(connection) == "status"


def test_requests_are_taken_in_the_order_they_were_sent(serve, path):
    taken = []
    serve(lambda request, caller: taken.append(request.nid) or echo(request, caller))
    connections = [call(path, {"command": "session", "nid": str(number)}) for number in range(50)]
    assert [answer(connection) for connection in connections] == ["session"] * 50
    assert taken == [str(number) for number in range(50)]


def test_a_bug_is_still_an_answer(serve, path):
    serve(lambda request, caller: lambda: 1 / 0)
    assert "ZeroDivisionError" in exchange(path, {"command": "status"})["error"]


def test_a_caller_for_whom_there_is_no_thread_is_told_and_the_server_goes_on(serve, path, monkeypatch):
    def out_of_threads(thread):
        raise RuntimeError("can't start new thread")

    serve()
    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", out_of_threads)
        assert "can't start new thread" in exchange(path, {"command": "status"})["error"]
    assert exchange(path, {"command": "status"}) == "status"


def test_a_half_closed_caller_is_present_and_a_closed_one_is_not(serve, path):
    callers, done = queue.Queue(), threading.Event()
    serve(lambda request, caller: lambda: (callers.put(caller), done.wait()))
    connection = call(path, {"command": "status"})
    caller = callers.get()
    try:
        connection.shutdown(socket.SHUT_WR)
        caller.check_presence()
        connection.close()
        with pytest.raises(CallerLeftError):
            caller.check_presence()
    finally:
        done.set()


def test_stopping_answers_the_silent_and_cuts_off_those_who_never_read(serve, path):
    threads = threading.active_count()
    stop = serve(lambda request, caller: lambda: caller.send(b"x" * (8 << 20), deadline=None))
    silent = call(path)
    with call(path, {"command": "trace"}) as deaf:
        deaf.recv(1)
        stop()
    assert json.loads(silent.recv(200)) == {"error": "runtime error: the node is stopping"}
    silent.close()
    assert threading.active_count() == threads
