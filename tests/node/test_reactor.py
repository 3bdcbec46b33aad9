import socket
import struct
import threading
from contextlib import closing

import pytest

from radkit.node.reactor import (
    Accepted,
    Controller,
    Drained,
    Ended,
    ReactionHandler,
    Reactor,
    Received,
    RegisterListener,
    RegisterTransport,
    Runtime,
    SelectorPoller,
    Send,
    SetTimer,
    TcpListener,
    TcpTransport,
    UnregisterListener,
    UnregisterTransport,
)
from radkit.trace.bus import Bus


class Echo(ReactionHandler):
    def listener_reacted(self, token, reaction):
        if isinstance(reaction, Accepted):
            self.actions.append(RegisterTransport(reaction.port, reaction.transport))

    def transport_reacted(self, token, reaction):
        if isinstance(reaction, Received):
            self.actions.append(Send(token, reaction.data))
        elif isinstance(reaction, Ended):
            self.actions.append(UnregisterTransport(token))


class Diary(ReactionHandler):
    """Notes every call, and closes nothing."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def tick(self, now_ms):
        self.calls.append("tick")

    def timer_reacted(self):
        self.calls.append("timer")

    def transport_reacted(self, token, reaction):
        self.calls.append(reaction)

    def handle_command(self, command):
        self.calls.append(command() if callable(command) else command)

    def handover_transport(self, token, transport):
        self.calls.append(transport)

    handover_listener = handover_transport


class Loop:
    """A runtime that the test turns by hand, on a clock that the test sets, with one connection."""

    def __init__(self):
        self.now_ns = 0
        self.bus = Bus()
        self.handler = Diary()
        self.poller = SelectorPoller()
        self.controller = Controller(self.poller.wake)
        self.runtime = Runtime(
            self.handler, self.poller, self.controller, self.bus.tracer("reactor"), lambda: self.now_ns
        )
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.far = socket.create_connection(server.getsockname())
            self.transport = TcpTransport(server.accept()[0])
        self.do(RegisterTransport(7, self.transport))

    def do(self, *actions):
        self.handler.actions.extend(actions)
        return self.turn(wait=False)

    def turn(self, wait=True):
        self.handler.calls.clear()
        self.runtime.turn(wait)
        return self.handler.calls[1:]

    def events(self, name):
        return [event for event in self.bus.since() if event.name == name]

    def close(self):
        for resource in (self.far, self.transport, self.poller):
            resource.close()


@pytest.fixture
def loop():
    with closing(Loop()) as loop:
        yield loop


def test_an_echo_server_runs_on_it_and_leaves_no_thread():
    before = set(threading.enumerate())
    echo, listener = Echo(), TcpListener()
    echo.actions.append(RegisterListener(0, listener))
    with Reactor().start(echo), socket.create_connection((listener.host, listener.port)) as client:
        client.sendall(b"hello")
        assert client.recv(5) == b"hello"
    assert listener.fileno() == -1
    assert set(threading.enumerate()) <= before


def test_a_turn_takes_its_steps_in_order(loop):
    loop.do(SetTimer(5))
    loop.now_ns += 5_000_000
    loop.far.sendall(b"data")
    loop.controller.send("command")
    loop.handler.actions.append(UnregisterTransport(7))
    loop.turn()
    assert loop.handler.calls == ["tick", "timer", Received(b"data"), "command", loop.transport]
    assert loop.events("reactor.turn")[-1].woken == "io+wake+timer"
    ended = loop.events("reactor.turn-ended")[-1]
    assert (ended.reactions, ended.commands, ended.actions) == (1, 1, 1)


def test_a_timer_fires_once_and_not_early(loop):
    loop.do(SetTimer(10))
    loop.now_ns = 9_999_999
    assert loop.do() == []
    loop.now_ns += 1
    assert loop.do() == ["timer"]
    assert loop.do() == []


def test_resources_are_handed_back_open(loop):
    with closing(TcpListener()) as listener:
        handed = loop.do(RegisterListener(1, listener), UnregisterListener(1), UnregisterTransport(7))
        assert handed == [listener, loop.transport]
        assert listener.fileno() >= 0
    loop.transport.write(b"still open")
    assert loop.far.recv(10) == b"still open"
    assert loop.do(Send(7, b"to nobody"), UnregisterTransport(7)) == []


@pytest.mark.parametrize(("busy_ms", "warnings"), [(100, []), (101, [101])])
def test_a_slow_turn_is_reported(loop, busy_ms, warnings):
    loop.controller.send(lambda: setattr(loop, "now_ns", busy_ms * 1_000_000))
    loop.turn()
    assert [event.busy_ms for event in loop.events("reactor.lag")] == warnings


def test_what_the_socket_cannot_take_waits_and_arrives_in_order(loop):
    data = bytes(range(256)) * 100_000
    loop.do(Send(7, data), Send(7, b"end"))
    assert loop.transport.backlog > 0
    received, reactions = bytearray(), []
    while len(received) < len(data) + 3:
        received += loop.far.recv(1 << 22)
        reactions += loop.do()
    assert received == data + b"end"
    assert reactions == [Drained()]


def test_a_paused_transport_is_not_read_until_it_is_registered_again(loop):
    loop.transport.paused = True
    loop.do(RegisterTransport(7, loop.transport))
    loop.far.sendall(b"later")
    assert loop.do() == []
    loop.transport.paused = False
    loop.do(RegisterTransport(7, loop.transport))
    assert loop.turn() == [Received(b"later")]


def test_a_half_close_is_reported_once_and_does_not_spin(loop):
    loop.far.shutdown(socket.SHUT_WR)
    assert loop.turn() == [Ended(None)]
    assert loop.poller.poll(0) == []


def test_data_and_a_reset_in_one_poll_give_one_end(loop):
    loop.far.sendall(b"last words")
    loop.far.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    loop.far.close()
    reactions = loop.do(Send(7, b"too late")) + loop.do() + loop.do()
    assert [type(reaction) for reaction in reactions].count(Ended) == 1
    assert loop.poller.poll(0) == []


def test_a_command_keeps_its_cause_across_threads(loop):
    sender = threading.Thread(target=loop.controller.send, args=("command", 42))
    sender.start()
    assert loop.turn() == ["command"]
    sender.join()
    assert loop.events("reactor.command")[0].cause == 42


def test_a_handler_that_raises_ends_the_loop_and_is_heard_of():
    ended = threading.Event()
    reactor = Reactor().start(Diary(), on_exit=ended.set)
    reactor.controller.send(lambda: 1 / 0)
    assert ended.wait(10)
    with pytest.raises(ZeroDivisionError):
        reactor.stop()
