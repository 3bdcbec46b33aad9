"""The basic encodings from which messages are built. All integers are unsigned and big-endian.

A message lists its fields once, as a `Layout`; reading, writing and annotating all follow that list.
Codecs check in both directions, so radkit cannot send what it would refuse to receive.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from ipaddress import ip_address
from itertools import starmap
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from radkit.protocol import overlay
from radkit.protocol.address import Address, AddressKind, ip_host
from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import NodeId, Oid, RefsAt, RepoId
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.filter import Filter

T = TypeVar("T")
Raw = TypeVar("Raw", bound=bytes)


class Span(NamedTuple):
    """A run of bytes, and what it means."""

    offset: int
    length: int
    label: str
    value: str


def take(data: bytes, offset: int, count: int) -> bytes:
    piece = data[offset : offset + count]
    if len(piece) < count:
        raise WireError("the message is cut short")
    return piece


class Codec(Generic[T]):
    """One encoding of one type of value."""

    def read(self, data: bytes, offset: int) -> tuple[T, int]:
        """The value at `offset`, and the offset after it."""
        raise NotImplementedError

    def write(self, value: T) -> bytes:
        raise NotImplementedError

    def show(self, value: T) -> str:
        return str(value)

    def spans(self, data: bytes, offset: int, label: str) -> Iterator[Span]:
        value, end = self.read(data, offset)
        yield Span(offset, end - offset, label, self.show(value))


class Integer(Codec[int]):
    def __init__(self, size: int, *, least: int = 0, most: int | None = None) -> None:
        self._size = size
        self._least = least
        self._most = 256**size - 1 if most is None else most

    def read(self, data: bytes, offset: int) -> tuple[int, int]:
        return self._checked(int.from_bytes(take(data, offset, self._size))), offset + self._size

    def write(self, value: int) -> bytes:
        return self._checked(value).to_bytes(self._size)

    def _checked(self, value: int) -> int:
        if self._least <= value <= self._most:
            return value
        if self._least == self._most:
            raise WireError(f"{value} is not {self._most}")
        raise WireError(f"{value} is not between {self._least} and {self._most}")


U8 = Integer(1)
U16 = Integer(2)
U64 = Integer(8)


class Fixed(Codec[Raw]):
    """Bytes of a known size, with no prefix."""

    def __init__(self, size: int, make: Callable[[bytes], Raw]) -> None:
        self._size = size
        self._make = make

    def read(self, data: bytes, offset: int) -> tuple[Raw, int]:
        return self._make(take(data, offset, self._size)), offset + self._size

    def write(self, value: Raw) -> bytes:
        if len(value) != self._size:
            raise WireError(f"{len(value)} bytes where {self._size} belong")
        return bytes(value)

    def show(self, value: Raw) -> str:
        return value.hex() if type(value) is bytes else str(value)


class GitId(Fixed[Raw]):
    """An object id or a repository id, after a length that is always 20."""

    PREFIX = U16.write(Oid.SIZE)

    def __init__(self, make: Callable[[bytes], Raw]) -> None:
        super().__init__(Oid.SIZE, make)

    def read(self, data: bytes, offset: int) -> tuple[Raw, int]:
        if not data.startswith(self.PREFIX, offset):
            raise WireError(f"an id has 20 bytes, not {U16.read(data, offset)[0]}")
        start = offset + len(self.PREFIX)
        return self._make(take(data, start, self._size)), start + self._size

    def write(self, value: Raw) -> bytes:
        return self.PREFIX + super().write(value)


KEY = Fixed(NodeId.SIZE, NodeId)
OID = GitId(Oid)
RID = GitId(RepoId)


class Text(Codec[str]):
    """UTF-8 after a one-byte length. `check` may turn the text down."""

    def __init__(self, check: Callable[[str], str] = str) -> None:
        self._check = check

    def read(self, data: bytes, offset: int) -> tuple[str, int]:
        size, offset = U8.read(data, offset)
        try:
            return self._check(take(data, offset, size).decode()), offset + size
        except UnicodeDecodeError:
            raise WireError("the text is not UTF-8") from None

    def write(self, value: str) -> bytes:
        encoded = self._check(value).encode()
        return U8.write(len(encoded)) + encoded


class Padding(Codec[int]):
    """A count, and that many bytes whose values don't matter. `most` is what still fits in a message."""

    def __init__(self, most: int) -> None:
        self._sendable = Integer(2, most=most)

    def read(self, data: bytes, offset: int) -> tuple[int, int]:
        count, offset = U16.read(data, offset)
        take(data, offset, count)
        return count, offset + count

    def write(self, value: int) -> bytes:
        return self._sendable.write(value) + bytes(value)


class FilterCodec(Codec[Filter]):
    def read(self, data: bytes, offset: int) -> tuple[Filter, int]:
        size, offset = U16.read(data, offset)
        return Filter(take(data, offset, size)), offset + size

    def write(self, value: Filter) -> bytes:
        return U16.write(len(value.bits)) + value.bits


class RefsAtCodec(Codec[RefsAt]):
    def read(self, data: bytes, offset: int) -> tuple[RefsAt, int]:
        remote, offset = KEY.read(data, offset)
        at, offset = OID.read(data, offset)
        return RefsAt(remote, at), offset

    def write(self, value: RefsAt) -> bytes:
        return KEY.write(value.remote) + OID.write(value.at)

    def show(self, value: RefsAt) -> str:
        return f"{value.remote} at {value.at}"


def _canonical_i2p_host(host: str) -> str:
    # Radicle checks a signature against its own spelling of the name, so any other spelling is a forgery.
    if overlay.i2p_host(host) != host:
        raise WireError(f"the I2P name {host!r} is not in its canonical, lower-case form")
    return host


class AddressCodec(Codec[Address]):
    """A type byte, a host in that type's encoding, and a port."""

    KINDS: ClassVar[dict[int, AddressKind]] = {1: "ipv4", 2: "ipv6", 3: "dns", 4: "onion", 5: "i2p"}
    _TYPES: ClassVar = {kind: code for code, kind in KINDS.items()}
    _NAMES: ClassVar = {"dns": Text(), "i2p": Text(_canonical_i2p_host)}

    def read(self, data: bytes, offset: int) -> tuple[Address, int]:
        code, offset = U8.read(data, offset)
        if code not in self.KINDS:
            raise WireError(f"unknown address type {code}")
        host, offset = self._read_host(self.KINDS[code], data, offset)
        port, offset = U16.read(data, offset)
        return Address(host, port), offset

    def write(self, value: Address) -> bytes:
        return U8.write(self._TYPES[value.kind]) + self._write_host(value) + U16.write(value.port)

    def _read_host(self, kind: AddressKind, data: bytes, offset: int) -> tuple[str, int]:
        if kind in self._NAMES:
            return self._NAMES[kind].read(data, offset)
        if kind == "onion":
            return overlay.onion_host(take(data, offset, overlay.ONION_SIZE)), offset + overlay.ONION_SIZE
        size = 4 if kind == "ipv4" else 16
        return ip_host(ip_address(take(data, offset, size))), offset + size

    def _write_host(self, address: Address) -> bytes:
        if address.kind in self._NAMES:
            return self._NAMES[address.kind].write(address.host)
        if address.kind == "onion":
            return overlay.onion_bytes(address.host)
        return ip_address(address.host).packed


class Many(Codec[Sequence[T]]):
    """A two-byte count, and that many items."""

    def __init__(self, item: Codec[T], most: int) -> None:
        self._item = item
        self._count = Integer(2, most=most)

    def read(self, data: bytes, offset: int) -> tuple[Sequence[T], int]:
        count, offset = self._count.read(data, offset)
        items = []
        for _ in range(count):
            item, offset = self._item.read(data, offset)
            items.append(item)
        return tuple(items), offset

    def write(self, value: Sequence[T]) -> bytes:
        return self._count.write(len(value)) + b"".join(map(self._item.write, value))

    def spans(self, data: bytes, offset: int, label: str) -> Iterator[Span]:
        yield from self._count.spans(data, offset, f"{label} count")
        count, offset = self._count.read(data, offset)
        for index in range(count):
            yield from self._item.spans(data, offset, f"{label}[{index}]")
            _, offset = self._item.read(data, offset)


class ManyRepoIds(Many[RepoId]):
    """The same bytes as `Many(RID)`, cut up in one go, because an inventory has thousands of them."""

    _ITEM = struct.Struct("2x20s")

    def __init__(self, most: int) -> None:
        super().__init__(RID, most)

    def read(self, data: bytes, offset: int) -> tuple[Sequence[RepoId], int]:
        count, start = self._count.read(data, offset)
        step = self._ITEM.size
        items = take(data, start, count * step)
        if items[0::step].count(0) != count or items[1::step].count(RepoId.SIZE) != count:
            return super().read(data, offset)  # The slow way names the bad length.
        return tuple(starmap(RepoId, self._ITEM.iter_unpack(items))), start + len(items)


class Layout:
    """Named fields, in their order on the wire. An error says which field it is about."""

    def __init__(self, **fields: Codec[Any]) -> None:
        self._fields = fields

    def read(self, data: bytes, offset: int) -> tuple[dict[str, Any], int]:
        values = {}
        for name, codec in self._fields.items():
            try:
                values[name], offset = codec.read(data, offset)
            except (WireError, InvalidValueError) as error:
                raise WireError(f"{name}: {error}") from None
        return values, offset

    def write(self, values: Mapping[str, Any]) -> bytes:
        pieces = []
        for name, codec in self._fields.items():
            try:
                pieces.append(codec.write(values[name]))
            except (WireError, InvalidValueError) as error:
                raise WireError(f"cannot send this {name}: {error}") from None
        return b"".join(pieces)

    def spans(self, data: bytes, offset: int) -> Iterator[Span]:
        for name, codec in self._fields.items():
            yield from codec.spans(data, offset, name)
            _, offset = codec.read(data, offset)
