"""Carrying out the control socket's commands. Each runs in its caller's thread, and may wait."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from radkit.control import replies, requests
from radkit.node.control import shapes
from radkit.node.control.caller import Caller
from radkit.node.control.debug import describe
from radkit.node.control.server import Conversation
from radkit.node.handle import CHECK_INTERVAL
from radkit.protocol.address import PeerAddress
from radkit.protocol.errors import RadkitError
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.names import check_alias
from radkit.protocol.policy import Following, Seeding
from radkit.protocol.service import commands
from radkit.protocol.service.commands import ConnectError, SeedInfo
from radkit.protocol.service.records import KnownAddress, SyncedAt
from radkit.protocol.worker import FetchError
from radkit.trace.bus import Subscription
from radkit.trace.events.base import Gap

if TYPE_CHECKING:
    from radkit.node.node import Node

SUBSCRIBER_BACKLOG = 8192
"""How many events a subscriber may fall behind before it is told so and cut off."""


class Answers:
    def __init__(self, node: "Node", shut_down: Callable[[], None]) -> None:
        self._node = node
        self._shut_down = shut_down
        self._subscriptions: set[Subscription] = set()

    def prepare(self, request: requests.Request, caller: Caller) -> Conversation:
        match request:
            case requests.Subscribe():
                # This cannot wait for the caller's thread: the very next request may cause events.
                return partial(self._stream_events, self._subscribe(caller), caller)
            case requests.Trace():
                return partial(self._stream_trace, request, caller)
            case requests.Fetch():
                return partial(self._fetch, request, caller)
            case requests.Shutdown():
                return partial(self._stop, caller)
            case _:
                return lambda: caller.reply(self._answer(request, caller))

    def _answer(self, request: requests.Request, caller: Caller) -> object:
        node, ask = self._node, partial(self._ask, caller)
        match request:
            case requests.Status():
                # The reference answers this without its reactor. Ours shows that the loop is turning.
                return node.engine.handle.query(lambda _: {})
            case requests.OwnId():
                return str(node.nid)
            case requests.ListenAddrs():
                return [str(address) for address in node.listen_addresses]
            case requests.Config():
                return node.config.node.to_json()
            case requests.Debug():
                return node.engine.handle.query(partial(describe, subscribers=len(self._subscriptions)))
            case requests.Sessions(with_alias):
                return [shapes.session(session, with_alias) for session in ask(commands.ListSessions())]
            case requests.Session(nid):
                wanted = NodeId.parse(nid)
                return next(
                    (shapes.session(s) for s in ask(commands.ListSessions()) if s.nid == wanted), None
                )
            case requests.Connect():
                return self._connect(request, caller)
            case requests.Disconnect(nid):
                ask(commands.Disconnect(NodeId.parse(nid)))
                return {}
            case requests.Seed(rid, scope):
                return self._change(caller, commands.SetSeeding(RepoId.parse(rid), Seeding("allow", scope)))
            case requests.Unseed(rid):
                return self._change(caller, commands.SetSeeding(RepoId.parse(rid), None))
            case requests.Follow(nid, alias):
                following = Following("allow", "" if alias is None else check_alias(alias))
                return self._change(caller, commands.SetFollowing(NodeId.parse(nid), following))
            case requests.Unfollow(nid):
                return self._change(caller, commands.SetFollowing(NodeId.parse(nid), None))
            case requests.Block(nid):
                return self._change(caller, commands.SetFollowing(NodeId.parse(nid), Following("block")))
            case requests.AddInventory(rid):
                return self._change(caller, commands.AddInventory(RepoId.parse(rid)))
            case requests.AnnounceInventory():
                self._change(caller, commands.AnnounceInventory())
                return {}
            case requests.AnnounceRefsFor(rid, namespaces):
                return self._announce(caller, RepoId.parse(rid), tuple(map(NodeId.parse, namespaces)))
            case requests.AnnounceRefs(rid):
                return self._announce(caller, RepoId.parse(rid), (node.nid,))
            case requests.SeedsFor(rid, namespaces):
                return self._seeds(caller, RepoId.parse(rid), tuple(map(NodeId.parse, namespaces)))
            case requests.Seeds(rid):
                return self._seeds(caller, RepoId.parse(rid), (node.nid,))
        raise NotImplementedError(request.command)

    def _connect(self, request: requests.Connect, caller: Caller) -> replies.ConnectReply | replies.Failure:
        command = commands.Connect(PeerAddress.parse(request.addr), request.opts.persistent)
        try:
            self._ask(caller, command, request.opts.timeout.seconds)
        except ConnectError as error:
            return replies.Disconnected(str(error))
        except TimeoutError:
            return replies.Failure(replies.FAILED + "the operation timed out")
        return replies.Connected()

    def _fetch(self, request: requests.Fetch, caller: Caller) -> None:
        rid, nid = RepoId.parse(request.rid), NodeId.parse(request.nid)
        level = request.signed_references_minimum_feature_level
        try:
            fetched = self._ask(caller, commands.Fetch(rid, nid, request.timeout.seconds, level))
        except FetchError as error:
            caller.reply(replies.FetchFailed(error.reason, error.kind if request.with_kind else "unknown"))
            return
        caller.reply(shapes.fetched(fetched))
        if fetched.clone:
            # A clone adds to the inventory in node.db. `rad` reads that only after we have hung up, so this
            # need not delay the reply.
            self._flush()

    def _flush(self) -> None:
        """A failure is in the log and is tried again. It is no failure of the caller's command."""
        with suppress(RadkitError):
            self._node.engine.handle.flush()

    def _change(self, caller: Caller, command: commands.Command) -> replies.Changed:
        changed = self._ask(caller, command)
        self._flush()  # `rad` goes on to read routes and the inventory from node.db.
        return replies.Changed(bool(changed))

    def _announce(self, caller: Caller, rid: RepoId, namespaces: tuple[NodeId, ...]) -> replies.RefsAt:
        announced = self._ask(caller, commands.AnnounceRefs(rid, namespaces))
        # The reply has room for one. `rad` waits for seeds to report this commit, which they do for ours.
        return shapes.refs_at(min(announced, key=lambda refs: refs.remote != self._node.nid))

    def _seeds(self, caller: Caller, rid: RepoId, namespaces: tuple[NodeId, ...]) -> list[replies.Seed]:
        others = self._ask(caller, commands.ListSeeds(rid, namespaces))
        self._flush()  # `rad` goes on to read their aliases from node.db.
        return [shapes.seed(seed) for seed in (*others, *self._own_seed(rid))]

    def _own_seed(self, rid: RepoId) -> Iterator[SeedInfo]:
        """`rad sync status` expects the node to list itself, if it is a seed."""
        node = self._node
        repo = node.storage.inspect(rid)
        if repo and node.policies().is_seeded(rid):
            tip = repo.sigrefs.get(node.nid)
            signed = SyncedAt(tip, repo.signed_at) if tip else None
            addresses = tuple(KnownAddress(own, "imported", 0) for own in node.config.node.external_addresses)
            yield SeedInfo(node.nid, addresses, None, signed, signed)

    def _ask(self, caller: Caller, command: commands.Command, timeout: float | None = None) -> Any:
        return self._node.engine.handle.ask(command, timeout, caller.check_presence)

    def _subscribe(self, caller: Caller) -> Subscription:
        from radkit.node.control.events import SOURCES

        subscription = self._node.bus.subscribe(SOURCES, SUBSCRIBER_BACKLOG)
        self._subscriptions.add(subscription)
        caller.on_dismissal(partial(self._unsubscribe, subscription))
        return subscription

    def _unsubscribe(self, subscription: Subscription) -> None:
        subscription.close()
        self._subscriptions.discard(subscription)

    def _stream_events(self, subscription: Subscription, caller: Caller) -> None:
        from radkit.node.control.events import derive

        encoder = msgspec.json.Encoder()
        try:
            while (events := subscription.take(CHECK_INTERVAL)) or not subscription.closed:
                if not events:
                    caller.check_presence()
                for event in events:
                    if isinstance(event, Gap):
                        raise RadkitError(f"this subscriber fell behind, and missed {event.lost} events")
                    if lines := encoder.encode_lines(derive(event)):
                        caller.send(lines)
        finally:
            self._unsubscribe(subscription)

    def _stream_trace(self, request: requests.Trace, caller: Caller) -> None:
        with self._node.trace(past=request.past) as feed:
            caller.on_dismissal(feed.close)
            while not feed.ended:
                caller.check_presence()
                # A viewer may be suspended for hours. It holds one batch meanwhile, and then finds a gap.
                caller.send(feed.read_lines(CHECK_INTERVAL), deadline=None)

    def _stop(self, caller: Caller) -> None:
        try:
            caller.reply({})
        finally:
            self._shut_down()
