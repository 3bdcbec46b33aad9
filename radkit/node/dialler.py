"""Turning an address into a transport without making the reactor wait.

An IP address is dialled on the spot, without blocking. A name or a proxy needs calls that block, so each
such dial gets a short-lived thread.
"""

import socket
import threading
from collections.abc import Callable
from typing import Protocol

from msgspec import Struct

from radkit.node.reactor import TcpTransport, Transport
from radkit.protocol.address import Address
from radkit.protocol.config import NodeConfig

CONNECT_TIMEOUT = 10.0
PROXY_TIMEOUT = 50.0
"""A circuit through Tor or I2P can take most of a minute."""

Done = Callable[[Transport | OSError], None]


class Dialled(Struct):
    """For the reactor: how the dial for a connection turned out."""

    conn: int
    outcome: Transport | OSError


class Dialler(Protocol):
    def dial(self, address: Address, done: Done) -> None:
        """Call `done` once, from any thread. The transport may still be connecting."""


class TcpDialler:
    def __init__(self, config: NodeConfig) -> None:
        self._config = config
        self._threads: list[threading.Thread] = []

    def dial(self, address: Address, done: Done) -> None:
        proxy = self._proxy_for(address)
        if proxy is None and address.is_ip:
            done(_attempt(lambda: TcpTransport.connect(address.host, address.port)))
            return
        thread = threading.Thread(
            target=lambda: done(_attempt(lambda: _connect_slowly(address, proxy))),
            name="dialler",
            daemon=True,
        )
        try:
            thread.start()
        except RuntimeError as error:  # The system allows no more threads.
            done(OSError(str(error)))
        else:
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def stop(self) -> None:
        """A lookup cannot be interrupted. One that hangs is left to end by itself, and closes its socket."""
        for thread in self._threads:
            thread.join(timeout=1 / len(self._threads))

    def _proxy_for(self, address: Address) -> Address | None:
        overlay = {"onion": self._config.onion, "i2p": self._config.i2p}.get(address.kind)
        return overlay.address if overlay and overlay.mode == "proxy" else self._config.proxy


def _attempt(connect: Callable[[], Transport]) -> Transport | OSError:
    try:
        return connect()
    except OSError as error:
        return error
    except ValueError as error:  # Names in gossip are unchecked, and some cannot even be looked up.
        return OSError(f"the host name is not valid: {error}")


def _connect_slowly(address: Address, proxy: Address | None) -> Transport:
    if proxy is None:
        return TcpTransport(socket.create_connection((address.host, address.port), CONNECT_TIMEOUT))

    from python_socks import ProxyError, ProxyType
    from python_socks.sync import Proxy

    # The proxy looks the name up. If we did, our resolver would learn whom we talk to.
    socks = Proxy(ProxyType.SOCKS5, proxy.host, proxy.port, rdns=True)
    try:
        return TcpTransport(socks.connect(address.host, address.port, timeout=PROXY_TIMEOUT))
    except (ProxyError, OSError) as error:
        raise OSError(f"the proxy at {proxy} failed: {error}") from error
