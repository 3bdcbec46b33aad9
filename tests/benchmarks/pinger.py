"""A peer that measures how soon a node answers, and does as little as it can while it does."""

import threading
import time
from contextlib import contextmanager

from radkit.protocol.wire.messages import Ping, Pong
from tests.benchmarks.inputs.gossip import framed
from tests.benchmarks.model import OutcomeError
from tests.support.peer import Peer

_PING, _PONG = framed([Ping(7)]), framed([Pong(7)], "inbound")


class Pinger:
    def __init__(self, stage, host):
        peer = stage.enter_context(Peer.dial(host.address, timeout=120))
        peer.sync()
        self._socket = peer.socket

    def ping(self, after=b""):
        """Send some frames and then a ping, and wait for the pong. A node reads a connection in order."""
        self._socket.sendall(after + _PING)
        received = b""
        while _PONG not in received:
            if not (data := self._socket.recv(1 << 16)):
                raise OutcomeError("the node closed the connection instead of answering a ping")
            received += data

    def timed_ping(self):
        began = time.perf_counter()
        self.ping()
        return time.perf_counter() - began

    @contextmanager
    def meanwhile(self, pause):
        """Ping over and over for the length of a block. Gives the list of round trips."""
        times, failures, done = [], [], threading.Event()

        def run():
            try:
                times.append(self.timed_ping())
                while not done.wait(pause):
                    times.append(self.timed_ping())
            except (OSError, OutcomeError) as error:
                failures.append(error)

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield times
        finally:
            done.set()
            thread.join()
        if failures:
            raise failures[0]
