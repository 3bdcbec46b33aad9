"""The inspector's tables by name, for those who want one as data."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct

from radkit.analysis import views
from radkit.analysis.checks import Finding, findings
from radkit.analysis.filter import Schema, parse
from radkit.trace.state import Model, NodeState, Repository
from radkit.trace.words import Names


class Pane(Struct, frozen=True):
    row_type: type
    rows: Callable[[Model, NodeState, int], Sequence[Any]]
    columns: str
    """The fields that fit in a plain table."""


def _of_node(
    view: Callable[[NodeState, int], Sequence[Any]],
) -> Callable[[Model, NodeState, int], Sequence[Any]]:
    return lambda _, node, now: view(node, now)


def _findings(model: Model, node: NodeState, now: int) -> list[Finding]:
    return [finding for finding in findings(model, now) if finding.node == node.id]


PANES = {
    "findings": Pane(Finding, _findings, "check certainty summary"),
    "peers": Pane(views.PeerRow, _of_node(views.peers), "peer session session_link wire wire_link mismatch"),
    "streams": Pane(views.StreamRow, _of_node(views.streams), "id peer role rid received sent age_ns"),
    "fetches": Pane(
        views.FetchRow, _of_node(views.fetches), "id rid peer state holder stage size age_ns reason"
    ),
    "queue": Pane(views.QueueRow, _of_node(views.queue), "id rid peer reason behind behind_leaked age_ns"),
    "waiters": Pane(views.WaiterRow, _of_node(views.waiters), "id fetch rid peer state age_ns"),
    "workers": Pane(views.WorkerRow, _of_node(views.workers), "thread role rid peer stage size tasks age_ns"),
    "repositories": Pane(
        Repository, lambda _, node, __: list(node.repositories.values()), "rid stored policy scope namespaces"
    ),
    "reactor": Pane(
        views.ReactorHealth,
        lambda _, node, now: [views.reactor(node, now)],
        "state turn turns_per_second busy",
    ),
}


def pane_rows(name: str, model: Model, now: int, text: str = "") -> list[tuple[str, Any]]:
    """The rows that pass a filter over their own fields, each with the id of its node."""
    pane = PANES[name]
    wanted = parse(text, Schema.of(pane.row_type), names=Names(model).by_id())
    return [
        (node.id, row) for node in model.nodes.values() for row in pane.rows(model, node, now) if wanted(row)
    ]
