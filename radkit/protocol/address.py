"""Where a node can be reached: a host and a port, and for dialling also the node id to expect there."""

import re
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Literal, Self

from msgspec import Struct

from radkit.protocol import overlay
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId

DEFAULT_PORT = 8776
MAX_HOST_BYTES = 255

AddressKind = Literal["ipv4", "ipv6", "dns", "onion", "i2p"]
_Reach = Literal["local", "reserved", "routable"]

# Radicle's own ranges, which are narrower than those of `ipaddress`: fc00::/7 and 100.64/10 are routable.
_LOCAL_RANGES = (
    *("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "0.0.0.0/32"),
    *("::1/128", "fe80::/10", "::/128"),
)
_RESERVED_RANGES = ("0.0.0.0/8", "255.255.255.255/32", "192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")
_network = lru_cache(ip_network)

_HOST_AND_PORT = re.compile(r"(.+):([0-9]{1,5})")
_INTERFACE = re.compile(r"[A-Za-z0-9_.-]{0,32}")
_HOST_NAME = re.compile(r"[\w.-]+")


class Address(Struct, frozen=True, order=True):
    """A host and a port. An IPv6 host is kept without its brackets."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `host:port`. An IPv6 host needs no brackets, since the last colon starts the port."""
        match = _HOST_AND_PORT.fullmatch(text)
        if match is None:
            raise InvalidValueError(
                f"{text[:80]!r} is not an address: write host:port, as in 127.0.0.1:{DEFAULT_PORT}"
            )
        port = int(match[2])
        if port > 0xFFFF:
            raise InvalidValueError(f"the port of {text[:80]!r} is above 65535")
        return cls(_parse_host(match[1]), port)

    @property
    def kind(self) -> AddressKind:
        return _kind_of(self.host)

    @property
    def is_ip(self) -> bool:
        return self.kind in ("ipv4", "ipv6")

    @property
    def is_well_formed(self) -> bool:
        """Whether this means the same on any machine. On the wire, any text can pass for a host name."""
        try:
            return "%" not in self.host and bool(_parse_host(self.host))
        except InvalidValueError:
            return False

    @property
    def is_loopback(self) -> bool:
        return self.host == "::1" or (self.kind == "ipv4" and self.host.startswith("127."))

    @property
    def is_routable(self) -> bool:
        """Whether a stranger on the internet could use this address."""
        return _reach_of(self.host) == "routable"

    @property
    def is_local(self) -> bool:
        """Whether this address is on our own machine or network."""
        return _reach_of(self.host) == "local"

    def __str__(self) -> str:
        if self.kind == "ipv6":
            return f"[{self.host}]:{self.port}"
        return f"{self.host}:{self.port}"


class PeerAddress(Struct, frozen=True, order=True):
    """A peer to dial, written `<node id>@<address>`."""

    nid: NodeId
    address: Address

    @classmethod
    def parse(cls, text: str) -> Self:
        nid, separator, address = text.partition("@")
        if not separator:
            raise InvalidValueError(f"{text[:80]!r} is not a peer address: write <node id>@<host>:<port>")
        return cls(NodeId.parse(nid), Address.parse(address))

    def __str__(self) -> str:
        return f"{self.nid}@{self.address}"


def ip_host(ip: IPv4Address | IPv6Address) -> str:
    """The shortest text of an IP address, the same in every version of Python."""
    if isinstance(ip, IPv6Address) and ip.ipv4_mapped is not None:
        return f"::ffff:{ip.ipv4_mapped}"
    return str(ip)


def _as_ip(host: str) -> IPv4Address | IPv6Address | None:
    # After a `%`, `ipaddress` takes any text for the name of an interface. A socket does not.
    if not _INTERFACE.fullmatch(host.partition("%")[2]):
        return None
    try:
        return ip_address(host)
    except ValueError:
        return None


def _parse_host(host: str) -> str:
    """Check a host and give it its one spelling."""
    if host.startswith("[") and host.endswith("]"):
        ip = _as_ip(host[1:-1])
        if not isinstance(ip, IPv6Address):
            raise InvalidValueError(f"{host[:80]!r} does not have an IPv6 address between its brackets")
        return ip_host(ip)
    if (ip := _as_ip(host)) is not None:
        return ip_host(ip)
    if not _HOST_NAME.fullmatch(host) or len(host.encode()) > MAX_HOST_BYTES:
        raise InvalidValueError(f"{host[:80]!r} is neither an IP address nor a host name")
    match _kind_of(host):
        case "onion":
            return overlay.onion_host(overlay.onion_bytes(host))
        case "i2p":
            return overlay.i2p_host(host)
        case _:
            return host


@lru_cache(maxsize=1 << 13)
def _kind_of(host: str) -> AddressKind:
    if (ip := _as_ip(host)) is not None:
        return "ipv4" if ip.version == 4 else "ipv6"
    if host.endswith(overlay.ONION_SUFFIX):
        return "onion"
    if host.endswith(overlay.I2P_SUFFIXES):
        return "i2p"
    return "dns"


@lru_cache(maxsize=1 << 13)
def _reach_of(host: str) -> _Reach:
    ip = _as_ip(host)
    if ip is None:
        last_label = host.removesuffix(".").rpartition(".")[2]
        return "local" if last_label.lower() == "localhost" else "routable"
    if any(ip in _network(addresses) for addresses in _LOCAL_RANGES):
        return "local"
    if any(ip in _network(addresses) for addresses in _RESERVED_RANGES):
        return "reserved"
    return "routable"
