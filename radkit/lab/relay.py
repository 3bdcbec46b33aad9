"""A TCP relay on loopback that plays a bad link: it can stall, trickle and reset."""

import math
import socket
import struct
import threading
import time
from contextlib import suppress
from typing import Self

_LOOPBACK = "127.0.0.1"
_CHUNK = 1 << 16
_NO_LINGER = struct.pack("ii", 1, 0)


class _Link:
    def __init__(self, near: socket.socket) -> None:
        self.near = near
        self.far = socket.socket()
        self.broken = False
        for end in (self.near, self.far):
            end.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _NO_LINGER)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class Relay:
    """Passes each connection to `port` on to `target_port`.

    When either end goes away, the relay resets the other, since the reference overlooks an orderly close.
    """

    def __init__(self, target_port: int) -> None:
        self.refusing = False
        """While set, new connections are reset at once."""
        self._target_port = target_port
        self._listener = socket.create_server((_LOOPBACK, 0))
        self.port: int = self._listener.getsockname()[1]
        self._changed = threading.Condition()
        self._links: set[_Link] = set()
        self._allowance = math.inf
        self._bytes_per_second: float | None = None
        self._held_up = False
        self._closing = False
        self._acceptor = threading.Thread(target=self._accept, name="relay", daemon=True)
        self._acceptor.start()

    def stall(self, after: int = 0) -> None:
        """Pass `after` more bytes, counting both directions, and then none."""
        with self._changed:
            self._allowance = after
            self._held_up = False

    def wait_stalled(self, timeout: float = 30) -> None:
        """Wait until the stall is holding bytes back."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._held_up, timeout):
                raise TimeoutError("too little was sent for the relay to stall")

    def trickle(self, bytes_per_second: float) -> None:
        self._bytes_per_second = bytes_per_second

    def resume(self) -> None:
        """Undo `stall` and `trickle`."""
        with self._changed:
            self._allowance = math.inf
            self._bytes_per_second = None
            self._changed.notify_all()

    def reset(self) -> None:
        """Reset every connection, and return once both ends have been sent the reset."""
        with self._changed:
            links = list(self._links)
            for link in links:
                self._break(link)
            self._changed.wait_for(lambda: self._links.isdisjoint(links), timeout=10)

    def close(self) -> None:
        self._closing = True
        with suppress(OSError):  # A visitor is the one portable way to end an `accept`.
            socket.create_connection((_LOOPBACK, self.port)).close()
        self._acceptor.join()
        self._listener.close()
        self.reset()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if self._closing:
                    near.close()
                    return
                link = _Link(near)
                with self._changed:
                    self._links.add(link)
                threading.Thread(target=self._carry, args=[link], name="relay", daemon=True).start()

    def _carry(self, link: _Link) -> None:
        with link.near, link.far, suppress(OSError):
            if not self.refusing:
                link.far.connect((_LOOPBACK, self._target_port))
                back = threading.Thread(target=self._pump, args=[link, link.far, link.near], daemon=True)
                back.start()
                self._pump(link, link.near, link.far)
                back.join()
        with self._changed:
            self._links.remove(link)
            self._changed.notify_all()

    def _pump(self, link: _Link, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(_CHUNK):
                while data and (count := self._grant(link, len(data))):
                    _send(link, sink, data[:count])
                    data = data[count:]
                if link.broken:
                    break
        with self._changed:
            self._break(link)

    def _grant(self, link: _Link, wanted: int) -> int:
        """Wait until some bytes may pass, and say how many: none, if the link has been broken."""
        if rate := self._bytes_per_second:
            wanted = min(wanted, math.ceil(rate / 20))
            time.sleep(wanted / rate)
        with self._changed:
            if not self._allowance:
                self._held_up = True
                self._changed.notify_all()
            self._changed.wait_for(lambda: self._allowance or link.broken)
            count = 0 if link.broken else int(min(wanted, self._allowance))
            self._allowance -= count
            return count

    def _break(self, link: _Link) -> None:
        link.broken = True
        for end in (link.near, link.far):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RD)  # Wakes the pump, and sends nothing to the peer.
        self._changed.notify_all()


def _send(link: _Link, sink: socket.socket, data: bytes) -> None:
    """Like `sendall`, but a peer that has stopped reading cannot hold up a reset."""
    while data and not link.broken:
        try:
            data = data[sink.send(data, socket.MSG_DONTWAIT) :]
        except BlockingIOError:
            time.sleep(0.005)
