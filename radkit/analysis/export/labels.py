"""What every format says about a fetch: its title, its details, and why it did not end well."""

from functools import lru_cache

from radkit.analysis.checks.markers import words_for
from radkit.trace.state import Fetch
from radkit.trace.words import Names, harmless

Details = dict[str, str | int]

word = lru_cache(maxsize=1024)(harmless)
"""`harmless`, for texts that come up again and again."""


def title(fetch: Fetch, names: Names) -> str:
    return f"fetch {names.title(fetch.rid)} from {names.alias(fetch.peer)}"


def details(fetch: Fetch) -> Details:
    facts: Details = {
        "fetch": fetch.id,
        "rid": fetch.rid,
        "peer": fetch.peer,
        "trigger": fetch.trigger,
        "bytes": fetch.size,
        "ended_by": fetch.ended_by,
        "outcome": fetch.outcome,
        "reason": fetch.reason,
    }
    return known(facts)


def known(facts: Details) -> Details:
    """Those that are not empty, harmless to print."""
    return {key: word(fact) if isinstance(fact, str) else fact for key, fact in facts.items() if fact}


def leak_reason(fetch: Fetch) -> str:
    """Empty unless the marker leaked."""
    if fetch.leak is None:
        return ""
    return harmless(f"the marker leaked ({fetch.leak.certainty}): {words_for(fetch.leak).briefly}")


def unfinished_reason(fetch: Fetch) -> str:
    """Why the fetch is still there at the end; empty if it is not."""
    if fetch.ended_at is not None:
        return ""
    if fetch.started_at is None:
        return f"still queued behind fetch {fetch.behind} when the recording ends"
    return leak_reason(fetch) or f"still under way when the recording ends (holder: {harmless(fetch.holder)})"
