"""From what a user types to the repository or node that is meant."""

from radkit.protocol.errors import InvalidValueError
from radkit.protocol.ids import RepoId
from radkit.trace.state import Model, NodeState
from radkit.trace.words import NAME_LIMIT, Names, harmless, short_repo

_CHOICES_SHOWN = 8


def repositories_of(node: NodeState) -> list[str]:
    return list(dict.fromkeys([*node.repositories, *(fetch.rid for fetch in node.unfinished())]))


def find_repository(model: Model, text: str) -> str:
    """The id that is meant by an id, the start of one, or a name."""
    text = text.strip()
    try:
        return str(RepoId.parse(text))
    except InvalidValueError:
        prefix = "rad:" + text.removeprefix("rad://").removeprefix("rad:")
    names, rids = (
        Names(model).by_id(),
        (rid for node in model.nodes.values() for rid in repositories_of(node)),
    )
    titles = {rid: names.get(rid) or short_repo(rid) for rid in rids}
    return _choose("repository", text, prefix, titles)


def find_node(model: Model, text: str) -> NodeState:
    """The node, among those whose events the model has, that is meant by an id, its start, or an alias."""
    names = Names(model)
    prefix = text.removeprefix("did:key:")
    return model.nodes[_choose("node", text, prefix, {nid: names.alias(nid) for nid in model.nodes})]


def _choose(what: str, text: str, prefix: str, names: dict[str, str]) -> str:
    matches = (
        [key for key, name in names.items() if name == text]
        or [key for key, name in names.items() if name.casefold() == text.casefold()]
        or [key for key in names if text and key.startswith(prefix)]
    )
    if len(matches) == 1:
        return matches[0]
    choices = matches or list(names)
    shown = choices[:_CHOICES_SHOWN]
    listed = ", ".join(f"{harmless(names[key], NAME_LIMIT)} ({harmless(key)})" for key in shown)
    listed += ", …" if len(choices) > _CHOICES_SHOWN else ""
    if matches:
        raise InvalidValueError(f"{harmless(text, 80)!r} could be more than one {what}: {listed}")
    raise InvalidValueError(f"no {what} is known as {harmless(text, 80)!r}; known: {listed or 'none'}")
