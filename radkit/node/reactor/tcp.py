"""TCP sockets as reactor resources."""

import errno
import os
import socket
import struct
from collections import deque
from contextlib import suppress
from typing import Self

from radkit.node.reactor.resources import (
    READ,
    WRITE,
    Accepted,
    AcceptFailed,
    Drained,
    Ended,
    Listener,
    ListenerReaction,
    Received,
    Transport,
    TransportReaction,
)

READ_SIZE = 120 << 10
"""The most that one socket is read in one turn, so that a busy peer cannot starve the others."""
ACCEPTS_PER_TURN = 64
_IPV4_IN_IPV6 = "::ffff:"
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


class TcpListener(Listener):
    def __init__(self, host: str = "127.0.0.1", port: int = 0, *, dual_stack: bool = False) -> None:
        """Listen at once. Port 0 takes any free one; `port` says which.

        With `dual_stack`, an IPv6 listener takes IPv4 connections too.
        """
        family = _family(host)
        dual_stack = dual_stack and family == socket.AF_INET6 and socket.has_dualstack_ipv6()
        self.socket = socket.create_server(
            (host, port), family=family, backlog=1024, dualstack_ipv6=dual_stack
        )
        self.socket.setblocking(False)
        self.host: str = host
        self.port: int = self.socket.getsockname()[1]

    def fileno(self) -> int:
        return self.socket.fileno()

    def handle(self, ready: int) -> list[ListenerReaction]:
        reactions: list[ListenerReaction] = []
        for _ in range(ACCEPTS_PER_TURN):
            try:
                accepted, address = self.socket.accept()
            except (BlockingIOError, ConnectionAbortedError):
                break
            except OSError as error:
                reactions.append(AcceptFailed(error))
                break
            host = address[0].removeprefix(_IPV4_IN_IPV6) if "." in address[0] else address[0]
            reactions.append(Accepted(TcpTransport(accepted), host, address[1]))
        return reactions

    def close(self) -> None:
        self.socket.close()


class TcpTransport(Transport):
    def __init__(self, sock: socket.socket, *, connecting: bool = False) -> None:
        self.socket = sock
        self._connecting = connecting
        self._unsent: deque[memoryview] = deque()
        self._error: OSError | None = None
        self._ended = False
        sock.setblocking(False)
        with suppress(OSError):  # The peer may be gone already. The first read will say so.
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in _KEEPALIVE.items():
                if hasattr(socket, option):
                    sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

    @classmethod
    def connect(cls, ip: str, port: int) -> Self:
        """Begin to connect, without waiting. What is written meanwhile is kept."""
        transport = cls(socket.socket(_family(ip)), connecting=True)
        code = transport.socket.connect_ex((ip, port))
        if code not in (0, errno.EINPROGRESS):
            transport.close()
            raise OSError(code, os.strerror(code))
        return transport

    def fileno(self) -> int:
        return self.socket.fileno()

    def interests(self) -> int:
        if self._ended:
            return 0
        if self._connecting:
            return WRITE
        return (0 if self.paused else READ) | (WRITE if self._unsent else 0)

    def write(self, data: bytes) -> None:
        self._unsent.append(memoryview(data))
        self.backlog += len(data)
        if len(self._unsent) == 1 and not self._connecting:
            self._flush()

    def handle(self, ready: int) -> list[TransportReaction]:
        reactions: list[TransportReaction] = []
        if self._connecting:
            self._connecting = False
            if code := self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
                self._error = OSError(code, os.strerror(code))
        if ready & WRITE and self._unsent and self._flush():
            reactions.append(Drained())
        if ready & READ and not self._error:
            reactions += self._read()
        if self._error:
            self._ended = True
            reactions.append(Ended(self._error))
        return reactions

    def _read(self) -> list[TransportReaction]:
        try:
            data = self.socket.recv(READ_SIZE)
        except BlockingIOError:
            return []
        except OSError as error:
            self._error = error
            return []
        self._ended = not data
        return [Received(data) if data else Ended()]

    def _flush(self) -> bool:
        """Write as much as the socket takes, and say whether that was all."""
        while self._unsent and not self._error:
            try:
                sent = self.socket.send(self._unsent[0])
            except BlockingIOError:
                break
            except OSError as error:
                self._error = error  # The unsent bytes keep us polled, so the next turn reports this.
                break
            self.backlog -= sent
            if rest := self._unsent.popleft()[sent:]:
                self._unsent.appendleft(rest)
                break
        return not self._unsent

    def close(self) -> None:
        self.socket.close()

    def abort(self) -> None:
        with suppress(OSError):
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()
