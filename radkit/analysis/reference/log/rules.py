"""How a method says which log messages it understands."""

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from radkit.trace.words import NODE_ID_PATTERN, REPO_ID_PATTERN

_HOLES = {
    "NID": f"({NODE_ID_PATTERN})",
    "RID": f"({REPO_ID_PATTERN})",
    "NUM": r"([0-9]{1,20}+)",
    "REAL": r"([0-9]{1,20}+(?:\.[0-9]{1,20}+)?)",
    "WORD": r"([^\s(),]++)",
    "TEXT": r"(.*)",
}

Handler = Callable[..., None]
_H = TypeVar("_H", bound=Handler)
_TEMPLATES: dict[Handler, tuple[str, ...]] = {}


def on(*templates: str) -> Callable[[_H], _H]:
    """Call the method for a message that starts like this, with the text of each `{HOLE}`."""

    def register(method: _H) -> _H:
        _TEMPLATES[method] = templates
        return method

    return register


def rules_of(owner: Any) -> Iterator[tuple[str, re.Pattern[str], Handler]]:
    """For each template of the object's methods: its first word, its pattern and the bound method."""
    for name, method in vars(type(owner)).items():
        for template in _TEMPLATES.get(method, ()) if callable(method) else ():
            parts = re.split(r"\{([A-Z]+)\}", template)
            parts[::2] = map(re.escape, parts[::2])
            parts[1::2] = (_HOLES[hole] for hole in parts[1::2])
            yield template.partition(" ")[0], re.compile("".join(parts)), getattr(owner, name)
