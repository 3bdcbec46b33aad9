"""What can go wrong in the lab itself. What goes wrong in a node is a finding."""

from collections.abc import Mapping
from typing import TypeVar

from radkit.protocol.errors import RadkitError

T = TypeVar("T")


class LabError(RadkitError):
    """A scenario, a schedule or a name makes no sense, or what it waits for never comes."""


def look_up(table: Mapping[str, T], name: str, what: str) -> T:
    if name not in table:
        raise LabError(f"there is no {what} named {name[:80]!r}; there are: {', '.join(table) or 'none'}")
    return table[name]
