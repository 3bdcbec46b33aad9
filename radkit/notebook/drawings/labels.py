"""A thing has the same words in every view."""

from radkit.trace.words import Names


def of_node(title: str, names: Names, nid: str) -> str:
    """An empty trace has no node to name."""
    alias = names.alias(nid)
    return f"{title} of {alias}" if alias else title


def what_from_whom(names: Names, rid: str, peer: str) -> str:
    return f"{names.title(rid)} from {names.alias(peer)}"


def clock(time: int) -> str:
    return f"{time / 1e9:.3f} s"
