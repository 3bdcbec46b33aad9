"""What `config.json` can say. Fields are its keys in snake case, and durations are whole seconds.

A key that is left out means what it means to Radicle, and that is the public network: one file must not be
read two ways. radkit's own caution lies in `Config.new`, which writes the safe values out.
"""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self, get_args

from msgspec import Struct
from msgspec.structs import asdict

from radkit.protocol.address import DEFAULT_PORT, Address, PeerAddress
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.names import ANONYMOUS_AGENT, check_agent, check_alias
from radkit.protocol.network import Network, public_seeds
from radkit.protocol.policy import Scope, Seeding, Verdict
from radkit.protocol.settings import SettingsReader, Spelling, choose, load_json, number, text, to_json
from radkit.protocol.sizes import format_size, parse_size
from radkit.protocol.wire.messages import MAX_ADDRESSES
from radkit.protocol.worker import DEFAULT_OPTIONS, FeatureLevel
from radkit.version import __version__

USER_AGENT = f"/radkit:{__version__}/"
DEFAULT_LISTEN = (Address("127.0.0.1", DEFAULT_PORT),)
MAX_WORKERS = 1024
_DAY = 24 * 60 * 60

LogLevel = Literal["ERROR", "WARN", "INFO", "DEBUG", "TRACE"]
Relay = Literal["auto", "always", "never"]


class ConfigError(RadkitError):
    """The configuration cannot be used. The message names the file, and the setting or the line."""


def parse_socket_address(written: str) -> Address:
    """An address that needs no DNS, as listening and proxies do."""
    address = Address.parse(written)
    if not address.is_ip:
        raise InvalidValueError(f"{written!r} must be an IP address, such as 127.0.0.1:{address.port}")
    return address


_Count = Annotated[int, number()]
_Positive = Annotated[int, number(least=1)]
_SocketAddress = Annotated[Address, text(parse_socket_address)]
_PeerAddress = Annotated[PeerAddress, text(PeerAddress.parse)]


class Peers(Struct, frozen=True):
    type: Literal["static", "dynamic"]
    """`static` dials only what is configured or commanded; `dynamic` also dials from the address book."""


class Overlay(Struct, frozen=True):
    """How to reach onion or I2P addresses: not at all, like any other name, or by a proxy of their own."""

    mode: Literal["drop", "forward", "proxy"]
    address: _SocketAddress | None = None

    def __post_init__(self) -> None:
        if self.mode == "proxy" and self.address is None:
            raise InvalidValueError('the mode "proxy" needs an "address"')


class RateLimit(Struct, frozen=True):
    fill_rate: Annotated[float, number(whole=False)]
    """Tokens a second."""
    capacity: _Count


class RateLimits(Struct, frozen=True):
    inbound: RateLimit = RateLimit(5.0, 1024)
    outbound: RateLimit = RateLimit(10.0, 2048)


class ConnectionLimits(Struct, frozen=True):
    inbound: _Count = 128
    outbound: _Count = 16


class Limits(Struct, frozen=True):
    routing_max_size: _Count = 1000
    routing_max_age: _Count = 7 * _DAY
    gossip_max_age: _Count = 14 * _DAY
    fetch_concurrency: _Positive = 1
    max_open_files: _Positive = 4096
    rate: RateLimits = RateLimits()
    connection: ConnectionLimits = ConnectionLimits()
    fetch_pack_receive: Annotated[int, text(parse_size, format_size)] = DEFAULT_OPTIONS.max_bytes
    """In bytes."""
    fetch_timeout: _Positive = round(DEFAULT_OPTIONS.timeout)


class _DefaultPolicy(Struct, frozen=True):
    """A `Seeding`, under the keys that the file gives it."""

    default: Verdict
    scope: Scope | None = None

    @classmethod
    def of(cls, seeding: Seeding) -> Self:
        return cls(seeding.policy, seeding.scope if seeding.policy == "allow" else None)

    def seeding(self) -> Seeding:
        return Seeding(self.default, self.scope or "all")


_SEEDING = Spelling(_DefaultPolicy.seeding, _DefaultPolicy.of, _DefaultPolicy)


class Pragmas(Struct, frozen=True):
    journal_mode: Literal["WAL", "DELETE", "TRUNCATE", "PERSIST", "MEMORY", "OFF"] = "WAL"
    synchronous: Literal["NORMAL", "EXTRA", "FULL", "OFF"] = "NORMAL"


class Sqlite(Struct, frozen=True):
    pragma: Pragmas = Pragmas()


class Database(Struct, frozen=True):
    sqlite: Sqlite = Sqlite()


class FeatureLevels(Struct, frozen=True):
    minimum: FeatureLevel = DEFAULT_OPTIONS.minimum_level


class SignedReferences(Struct, frozen=True):
    feature_level: FeatureLevels = FeatureLevels()


class Fetch(Struct, frozen=True):
    signed_references: SignedReferences = SignedReferences()


class NodeConfig(Struct, frozen=True):
    """The `node` object."""

    alias: Annotated[str, text(check_alias)]
    user_agent: Annotated[str, text(check_agent)] = USER_AGENT
    listen: tuple[_SocketAddress, ...] = ()
    peers: Peers = Peers("dynamic")
    connect: tuple[_PeerAddress, ...] = ()
    external_addresses: tuple[Annotated[Address, text(Address.parse)], ...] = ()
    proxy: _SocketAddress | None = None
    onion: Overlay = Overlay("drop")
    i2p: Overlay = Overlay("drop")
    network: Network = "main"
    log: Annotated[LogLevel, text(lambda level: choose(level.upper(), get_args(LogLevel)))] = "INFO"
    relay: Relay = "auto"
    limits: Limits = Limits()
    workers: Annotated[int, number(least=1, most=MAX_WORKERS)] = 8
    seeding_policy: Annotated[Seeding, _SEEDING] = Seeding("block")
    database: Database = Database()
    fetch: Fetch = Fetch()
    secret: str | None = None
    """The path of the private key, if it is not `keys/radicle` in the home."""

    def __post_init__(self) -> None:
        if len(self.external_addresses) > MAX_ADDRESSES:
            raise InvalidValueError(f"externalAddresses has more than {MAX_ADDRESSES} entries")

    @property
    def minimum_feature_level(self) -> FeatureLevel:
        return self.fetch.signed_references.feature_level.minimum

    @property
    def is_relay(self) -> bool:
        """Whether to pass on other nodes' announcements."""
        return self.relay == "always" or (self.relay == "auto" and bool(self.external_addresses))

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(NodeConfig, self))


class _File(Struct, frozen=True):
    node: NodeConfig
    preferred_seeds: tuple[_PeerAddress, ...] = ()
    # The node has no use for these three. They belong to `rad` and to the web interface.
    public_explorer: str = "https://radicle.network/nodes/$host/$rid$path"
    cli: dict[str, Any] | None = None
    web: dict[str, Any] | None = None


class Config(_File, frozen=True):
    """The whole file."""

    warnings: tuple[str, ...] = ()
    """What was ignored in reading it."""

    @classmethod
    def new(cls, alias: str, *, join: bool = False, listen: Iterable[Address] = DEFAULT_LISTEN) -> Self:
        """The configuration of a new home. It dials nobody, unless it is to `join` the public network."""
        network: Network = "main" if join else "test"
        peers = Peers("dynamic" if join else "static")
        node = NodeConfig(check_alias(alias), listen=tuple(listen), peers=peers, network=network)
        return cls(node, public_seeds(network), cli={"hints": True})

    @property
    def persistent_peers(self) -> tuple[PeerAddress, ...]:
        """The peers to stay connected to. One node id may come with several addresses."""
        return tuple(dict.fromkeys(self.node.connect + self.preferred_seeds))

    def to_json(self) -> dict[str, Any]:
        """The shape of `config.json`, with every default filled in."""
        return dict(to_json(_File, self))


def parse_config(data: bytes | str, source: str = "config.json") -> Config:
    """Read the content of a `config.json`. Errors and warnings start with `source`."""
    reader = SettingsReader()
    try:
        document = load_json(data)
        if isinstance(document, dict) and isinstance(document.get("node"), dict):
            document.pop("$schema", None)  # For editors.
            reader.warnings.extend(_modernise(document["node"]))
        file = reader.struct(_File, document)
    except InvalidValueError as error:
        raise ConfigError(f"{source}: {error}") from None
    return Config(**asdict(file), warnings=tuple(f"{source}: {warning}" for warning in reader.warnings))


def _modernise(node: dict[str, Any]) -> list[str]:
    """Rewrite the spellings of earlier Radicle releases in place, and warn of those that may surprise."""
    warnings = []
    node.pop("db", None)
    if isinstance(node.get("peers"), dict):
        node["peers"].pop("target", None)
    for overlay in ("onion", "i2p"):
        if node.get(overlay) is None:
            node.pop(overlay, None)
    if node.get("userAgent", USER_AGENT) is None:
        node["userAgent"] = ANONYMOUS_AGENT
    if node.get("relay", "auto") not in get_args(Relay):
        del node["relay"]
        warnings.append('node.relay is not "auto", "always" or "never", so it is read as "auto"')

    policy, scope = node.pop("policy", None), node.pop("scope", None)
    if policy in get_args(Verdict) and scope in get_args(Scope):
        node["seedingPolicy"] = {"default": policy, "scope": scope}
        warnings.append("node.policy and node.scope are obsolete, and override node.seedingPolicy")
    elif policy is not None or scope is not None:
        warnings.append("node.policy and node.scope count only as a valid pair; use node.seedingPolicy")
    if isinstance(node.get("seedingPolicy"), dict) and node["seedingPolicy"].get("default") == "block":
        node["seedingPolicy"].pop("scope", None)
    return warnings
