"""The two names that a node gives itself: its alias and its user agent.

A node that relays an announcement with a bad name is disconnected, so these rules match Radicle's exactly.
"""

import re

from radkit.protocol.errors import InvalidValueError

MAX_ALIAS_BYTES = 32
MAX_AGENT_BYTES = 64
ANONYMOUS_AGENT = "/radicle/"

_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]")
_CLIENT_AND_VERSION = re.compile(r"[!-9;-~]+:.+", re.DOTALL)


def check_alias(alias: str) -> str:
    """Return `alias` if other nodes would accept it."""
    if not alias:
        raise InvalidValueError("an alias cannot be empty")
    if _SPACE_OR_CONTROL.search(alias):
        raise InvalidValueError(f"the alias {alias[:80]!r} has a space or a control character")
    if _encoded_size(alias) > MAX_ALIAS_BYTES:
        raise InvalidValueError(f"the alias {alias[:80]!r} is longer than {MAX_ALIAS_BYTES} bytes")
    return alias


def check_agent(agent: str) -> str:
    """Return `agent` if other nodes would accept it."""
    if _encoded_size(agent) > MAX_AGENT_BYTES:
        raise InvalidValueError(f"the user agent {agent[:80]!r} is longer than {MAX_AGENT_BYTES} bytes")
    enclosed = len(agent) > 2 and agent.startswith("/") and agent.endswith("/")
    versioned_parts = [part for part in agent.split("/") if ":" in part]
    if not enclosed or not all(map(_CLIENT_AND_VERSION.fullmatch, versioned_parts)):
        raise InvalidValueError(f"the user agent {agent!r} is not of the form /name:version/")
    return agent


def _encoded_size(text: str) -> int:
    try:
        return len(text.encode())
    except UnicodeEncodeError:
        raise InvalidValueError(f"{text[:80]!r} is not valid Unicode") from None
