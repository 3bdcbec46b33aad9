"""What a caller can ask: the reference's 23 commands, and radkit's `trace`.

A request is one line of JSON, and a connection carries one request. Ids are held as text, as they are in
the trace. Unknown keys are ignored.
"""

from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from radkit.control.errors import BadRequestError
from radkit.protocol.policy import Scope
from radkit.protocol.worker import FeatureLevel

LONGEST_REQUEST = 1 << 20
"""In bytes: room for 20,000 namespaces."""

LONGEST_WAIT = 365 * 24 * 3600  # `rad` spells "for ever" as 2^64 - 1 seconds, which no timer accepts.


class Duration(Struct, frozen=True):
    secs: Annotated[int, Meta(ge=0)]
    nanos: Annotated[int, Meta(ge=0, lt=1 << 32)]

    @classmethod
    def of(cls, seconds: float) -> Self:
        return cls(*divmod(round(min(seconds, LONGEST_WAIT) * 1e9), 10**9))

    @property
    def seconds(self) -> float:
        return min(self.secs, LONGEST_WAIT) + self.nanos / 1e9


class Request(Struct, frozen=True, tag_field="command", rename="camel", omit_defaults=True):
    @property
    def command(self) -> str:
        return str(self.__struct_config__.tag)


class Status(Request, frozen=True, tag="status"):
    """Is anybody there?"""


class OwnId(Request, frozen=True, tag="nodeId"):
    pass


class ListenAddrs(Request, frozen=True, tag="listenAddrs"):
    pass


class Config(Request, frozen=True, tag="config"):
    """The `node` object of the configuration, with defaults filled in."""


class Sessions(Request, frozen=True, tag="sessions"):
    with_alias: bool = False
    """radkit's addition, which the reference passes over: have each session give its peer's alias."""


class Session(Request, frozen=True, tag="session"):
    nid: str


class Debug(Request, frozen=True, tag="debug"):
    """Active markers, queues and counters."""


class ConnectOptions(Struct, frozen=True):
    persistent: bool
    timeout: Duration


class Connect(Request, frozen=True, tag="connect"):
    addr: str
    """`NID@HOST:PORT`."""
    opts: ConnectOptions


class Disconnect(Request, frozen=True, tag="disconnect"):
    nid: str


class Fetch(Request, frozen=True, tag="fetch"):
    rid: str
    nid: str
    timeout: Duration
    """Limits silence on the stream: neither the whole fetch, nor its time in the queue."""
    signed_references_minimum_feature_level: FeatureLevel | None = None
    with_kind: bool = False
    """radkit's addition, which the reference passes over: have a failure say of which kind it is."""


class Seed(Request, frozen=True, tag="seed"):
    rid: str
    scope: Scope


class Unseed(Request, frozen=True, tag="unseed"):
    rid: str


class Follow(Request, frozen=True, tag="follow"):
    nid: str
    alias: str | None = None


class Unfollow(Request, frozen=True, tag="unfollow"):
    nid: str


class Block(Request, frozen=True, tag="block"):
    nid: str


class AddInventory(Request, frozen=True, tag="addInventory"):
    rid: str


class AnnounceInventory(Request, frozen=True, tag="announceInventory"):
    pass


class AnnounceRefsFor(Request, frozen=True, tag="announceRefsFor"):
    rid: str
    namespaces: tuple[str, ...]


class AnnounceRefs(Request, frozen=True, tag="announceRefs"):
    """The older spelling of `announceRefsFor` with the node's own namespace."""

    rid: str


class SeedsFor(Request, frozen=True, tag="seedsFor"):
    rid: str
    namespaces: tuple[str, ...]


class Seeds(Request, frozen=True, tag="seeds"):
    """The older spelling of `seedsFor` with the node's own namespace."""

    rid: str


class Subscribe(Request, frozen=True, tag="subscribe"):
    """Stream the events of `radkit.control.events`, with no acknowledgement and no replay."""


class Shutdown(Request, frozen=True, tag="shutdown"):
    pass


class Trace(Request, frozen=True, tag="trace"):
    """Stream the lines of a trace file. Only radkit knows this command."""

    past: bool = True
    """Whether to begin with the events that are still in the ring."""


REQUESTS: dict[str, type[Request]] = {
    str(kind.__struct_config__.tag): kind for kind in Request.__subclasses__()
}
"""Each type by its command."""


class _Envelope(Struct):
    command: str


def encode_request(request: Request) -> bytes:
    return msgspec.json.encode(request) + b"\n"


def decode_request(line: bytes) -> Request:
    try:
        command = msgspec.json.decode(line, type=_Envelope).command
        if command not in REQUESTS:
            known = ", ".join(f"`{name}`" for name in REQUESTS)
            raise BadRequestError(f"unknown variant `{command[:80]}`, expected one of {known}")
        return msgspec.json.decode(line, type=REQUESTS[command])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadRequestError(str(error)[:400]) from error
