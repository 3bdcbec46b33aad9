"""Every repository of a node in one line, cheaply enough to ask again and again."""

from operator import attrgetter

from msgspec import Struct

from radkit.analysis.checks import Scene
from radkit.analysis.explain import explain_for
from radkit.analysis.lookup import repositories_of
from radkit.analysis.views.rows import Rows
from radkit.trace.state import Repository

_URGENCY = {"leaked-marker": 0, "in-progress": 2, "queued": 2, "not-seeded": 4, "blocked": 4, "private": 4}
"""Any other reason for being behind has 1, and being up to date has 3."""


class Standing(Struct):
    """The gist of an `Explanation`."""

    rid: str
    cause: str
    up_to_date: bool | None
    summary: str
    peer: str
    fetched_at: int | None
    seq: int


def standing_rows() -> Rows:
    """The table of standings, worst first. Keep it: it remembers its explanations."""
    return Rows(
        Standing,
        _Standings().of,
        key=attrgetter("rid"),
        order=lambda row, _: _URGENCY.get(row.cause, 3 if row.up_to_date else 1),
    )


class _Standings:
    """Explains a repository anew only when something that the explanation rests on has changed."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, tuple[object, Standing]]] = {}

    def of(self, scene: Scene) -> list[Standing]:
        node = scene.node
        busy = {fetch.rid for fetch in node.unfinished()}
        policies = node.started_at, node.default_seeding, hash(tuple(node.following.items()))
        before, after = self._known.get(node.id, {}), {}
        for rid in repositories_of(node):
            repository = node.repositories.get(rid) or Repository(rid)
            grounds = None if rid in busy else (policies, _grounds(scene, repository))
            known = before.get(rid)
            if known is None or grounds is None or known[0] != grounds:
                known = grounds, _standing(scene, repository)
            after[rid] = known
        self._known[node.id] = after
        return [standing for _, standing in after.values()]


def _grounds(scene: Scene, repository: Repository) -> object:
    aliases = scene.node.aliases
    news = [(news.seq, news.fate, aliases.get(peer)) for peer, news in repository.news.items()]
    return repository.policy, repository.stored, repository.public, repository.fetched_at, news


def _standing(scene: Scene, repository: Repository) -> Standing:
    why = explain_for(scene, repository.rid)
    return Standing(why.rid, why.cause, why.up_to_date, why.summary, why.peer, repository.fetched_at, why.seq)
