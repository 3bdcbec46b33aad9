"""Events, ids and quantities in words.

Aliases, names and reasons come from peers. Whatever passes through here is one line with no control
character in it, and all but `printable` bound its length. It may still look like markup, so show it as plain
text.
"""

import re
from collections.abc import Callable
from functools import cache
from string import Formatter

from radkit.trace.events import Event
from radkit.trace.state import Model

TEXT_LIMIT = 400
NAME_LIMIT = 32

NODE_ID_PATTERN = r"z6Mk[1-9A-HJ-NP-Za-km-z]{44}"
REPO_ID_PATTERN = r"rad:z[1-9A-HJ-NP-Za-km-z]{20,30}+"

_IDS = re.compile(f"(?P<node>{NODE_ID_PATTERN})|{REPO_ID_PATTERN}")
_COMMIT_FIELDS = ("at", "old", "new")
_WHEN_EMPTY = {"peer": "any peer", "rid": "(default)", "changed": "an unknown number of"}
_EMPTY_ASIDE = re.compile(r" \((?:\w+ )?\)$")
"""What is left of ` ({reason})` or ` (scope {scope})` when that field is empty."""


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelt out, as in a Python string."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def harmless(text: str, limit: int = TEXT_LIMIT) -> str:
    """`text` made printable, and cut to `limit` characters."""
    text = printable(text[: limit + 1])
    return text if len(text) <= limit else text[: limit - 1] + "…"


def complaint(error: Exception) -> str:
    """An expected failure in words, without the number that an `OSError` has."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


def short_node(nid: str) -> str:
    """All node ids start alike, so the short form has both ends."""
    return harmless(f"{nid[:7]}…{nid[-7:]}" if len(nid) > 15 else nid)


def short_repo(rid: str) -> str:
    return harmless(rid.removeprefix("rad:")[:7])


def duration(nanoseconds: float) -> str:
    seconds = nanoseconds / 1e9
    if seconds < 0.001:
        return f"{max(seconds, 0) * 1e6:.0f} µs"
    if seconds < 1:
        return f"{seconds * 1e3:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds} s"


def amount(size: float) -> str:
    """A number of bytes."""
    if size < 1024:
        return f"{size:.0f} B"
    for unit in ("KiB", "MiB"):
        size /= 1024
        if size < 1024:
            return f"{size:.1f} {unit}"
    return f"{size / 1024:.1f} GiB"


def counted(count: int, one: str, many: str = "") -> str:
    """`1 caller`, `2 callers`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def say(event: Event) -> str:
    """An event in words, with its ids in full, as a log wants them."""
    return _fill(event, lambda _name, text: text)


class Names:
    """What people call the nodes and repositories of a model. It follows the model as that moves on.

    A peer chooses its own alias, so a name never stands in for an id where the difference matters: `node` and
    `repo` give both.
    """

    def __init__(self, model: Model | None = None) -> None:
        self._model = Model() if model is None else model

    def alias(self, nid: str) -> str:
        """A node's alias, or its short id if it has none."""
        return self._alias(nid) or short_node(nid)

    def title(self, rid: str) -> str:
        """A repository's name, or its short id if that is not known."""
        return self._title(rid) or short_repo(rid)

    def node(self, nid: str) -> str:
        alias = self._alias(nid)
        return f"{alias} ({short_node(nid)})" if alias and nid else alias or short_node(nid)

    def repo(self, rid: str) -> str:
        title = self._title(rid)
        return f"{title} ({short_repo(rid)})" if title else short_repo(rid)

    def by_id(self) -> dict[str, str]:
        """Every name that is known now. These are for finding things, so they are not cut to `NAME_LIMIT`."""
        nodes = self._model.nodes.values()
        aliases = {nid: self._alias(nid, TEXT_LIMIT) for node in nodes for nid in (node.id, *node.aliases)}
        titles = {rid: self._title(rid, TEXT_LIMIT) for node in nodes for rid in node.repositories}
        return {key: name for key, name in (aliases | titles).items() if name}

    def shorten(self, text: str) -> str:
        """`text` with a name, or else a short id, for each full id in it."""
        return _IDS.sub(lambda found: (self.alias if found["node"] else self.title)(found[0]), text)

    def say(self, event: Event) -> str:
        """An event in words, with names for its ids."""
        return _fill(event, self._named)

    def _named(self, name: str, text: str) -> str:
        if name == "peer":
            return self.alias(text)
        if name == "rid":
            return self.title(text)
        if name in _COMMIT_FIELDS:
            return text[:7] or "none"
        return self.shorten(text) if len(text) > 24 else text

    def _alias(self, nid: str, limit: int = NAME_LIMIT) -> str:
        nodes = self._model.nodes
        if nid in nodes and nodes[nid].alias:
            return harmless(nodes[nid].alias, limit)
        for node in nodes.values():
            if nid in node.aliases:
                return harmless(node.aliases[nid], limit)
        return ""

    def _title(self, rid: str, limit: int = NAME_LIMIT) -> str:
        for node in self._model.nodes.values():
            repository = node.repositories.get(rid)
            if repository and repository.title:
                return harmless(repository.title, limit)
        return ""


def _fill(event: Event, spell: Callable[[str, str], str]) -> str:
    """The event's template, with each field as `spell(name, text)` has it."""
    values = {}
    for name in _template_fields(event.says):
        text = _field_text(getattr(event, name))
        values[name] = _WHEN_EMPTY[name] if not text and name in _WHEN_EMPTY else spell(name, text)
    return _EMPTY_ASIDE.sub("", event.says.format_map(values)).strip()


@cache
def _template_fields(template: str) -> tuple[str, ...]:
    return tuple(name for _, name, _, _ in Formatter().parse(template) if name)


def _field_text(value: object) -> str:
    if isinstance(value, str):
        return harmless(value)
    return "" if value is None else str(value)
