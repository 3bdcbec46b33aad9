"""The tables of a node's state, for the inspector and `radkit trace show --pane`. Trouble comes first."""

from operator import attrgetter
from typing import Any

from radkit.analysis.checks import Finding, findings_in, scenes_of
from radkit.analysis.filter import parse
from radkit.analysis.views.fetcher import FetchRow, QueueRow, WaiterRow, fetch_rows, queue_rows, waiter_rows
from radkit.analysis.views.links import PeerRow, StreamRow, peer_rows, stream_rows
from radkit.analysis.views.markers import Timeline, timelines
from radkit.analysis.views.rows import Rows, entry_schema
from radkit.analysis.views.threads import ReactorHealth, WorkerRow, reactor_health, worker_rows
from radkit.trace.state import Model, NodeState, Repository, SlowTurn
from radkit.trace.words import Names


def _fetch_order(row: FetchRow, node: NodeState) -> tuple[int, ...]:
    """The active ones, then the latest to end. Those that had nothing to do come last."""
    if ended := node.ended.get(row.id):
        return 1, row.state == "skipped", -(ended.ended_at or 0)
    return 0, row.state != "leaked", row.state != "slow"


FINDINGS = Rows(
    Finding,
    lambda scene: findings_in([scene]),
    "check certainty summary",
    key=attrgetter("check", "rid", "peer", "fetch"),
    order=lambda row, _: (row.healed, row.certainty == "unknown", row.severity != "error"),
)
PEERS = Rows(
    PeerRow,
    peer_rows,
    "peer session session_link wire wire_link mismatch",
    key=lambda row: row.peer if row.session else row.conn,
    order=lambda row, _: (not row.mismatch, row.session != "connected"),
)
STREAMS = Rows(StreamRow, stream_rows, "id peer role rid received sent age_ns", key=attrgetter("conn", "id"))
FETCHES = Rows(FetchRow, fetch_rows, "id rid peer state holder stage size age_ns reason", order=_fetch_order)
QUEUE = Rows(QueueRow, queue_rows, "id rid peer reason behind behind_leaked age_ns")
WAITERS = Rows(
    WaiterRow,
    waiter_rows,
    "id fetch rid peer state age_ns",
    order=lambda row, _: (row.state != "stranded", row.state != "waiting"),
)
WORKERS = Rows(
    WorkerRow,
    worker_rows,
    "thread role rid peer stage size tasks age_ns",
    key=attrgetter("thread"),
    order=lambda row, _: row.role == "idle",
)
TIMELINES = Rows(
    Timeline, timelines, key=attrgetter("rid"), order=lambda row, _: (row.holder != "nobody", not row.holder)
)
SLOW_TURNS = Rows(SlowTurn, lambda scene: scene.node.reactor.slow[::-1], key=attrgetter("seq"))

PANES = {
    "findings": FINDINGS,
    "peers": PEERS,
    "streams": STREAMS,
    "fetches": FETCHES,
    "queue": QUEUE,
    "waiters": WAITERS,
    "workers": WORKERS,
    "repositories": Rows(
        Repository, lambda scene: list(scene.node.repositories.values()), "rid stored policy scope namespaces"
    ),
    "reactor": Rows(ReactorHealth, lambda scene: [reactor_health(scene)], "state turn turns_per_second busy"),
}
"""Those that the command prints, by name."""


def pane_rows(name: str, model: Model, now: int, names: Names, text: str = "") -> list[tuple[str, Any]]:
    """The rows that pass a filter, each with the id of its node."""
    rows = PANES[name]
    wanted = parse(text, entry_schema(rows.row_type), names=names.by_id())
    return [(entry.node, entry.row) for entry in rows.entries(scenes_of(model, now, names), wanted)]
