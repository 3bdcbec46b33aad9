"""The sign and the colour of each state, holder and layer, and the short forms of numbers."""

from radkit.trace.words import amount, duration
from radkit.tui.drawing.text import Span

LEVELS = {"trace": "dim", "debug": "", "info": "", "warn": "warn", "error": "bad strong"}
LAYERS = {
    "reactor": "dim",
    "wire": "teal",
    "service": "accent",
    "fetcher": "violet",
    "marker": "violet",
    "worker": "good",
    "lab": "warn",
    "trace": "warn",
}
HOLDERS: dict[str, Span] = {
    "reactor": ("▒", "dim"),
    "outbox": ("▒", "accent"),
    "channel": ("░", "violet"),
    "worker": ("■", "good"),
    "result": ("▓", "teal"),
    "teardown": ("▓", "warn"),
    "nobody": ("✗", "bad strong"),
    "unknown": ("?", "dim"),
    "failed": ("▲", "warn strong"),
}

_GOOD = ("success", "healthy", "connected", "established", "up-to-date")
_BUSY = ("running", "waiting", "in-progress", "queued", "fetch", "serve", "attempted", "opening", "initial")
_BAD = ("leaked", "leaked-marker", "stranded", "spinning")
_QUIET = ("idle", "skipped", "left", "ended", "unknown", "stopped", "not-seeded", "blocked", "private")
_STATES = {
    **dict.fromkeys(_GOOD, ("✓", "good")),
    **dict.fromkeys(_BUSY, ("●", "accent")),
    **dict.fromkeys(_BAD, ("✗", "bad strong")),
    **dict.fromkeys(_QUIET, ("○", "dim")),
}


def state(word: str) -> Span:
    """A state with its sign. Any word that is not known to be harmless is some kind of trouble."""
    sign, style = _STATES.get(word, ("▲", "warn"))
    return (f"{sign} {word}", style) if word else ("", "")


def holder(word: str) -> Span:
    return word, HOLDERS.get(word, ("", ""))[1]


def layer(event_name: str) -> Span:
    return event_name, LAYERS.get(event_name.partition(".")[0], "")


def instant(time: int, digits: int = 3) -> str:
    """A time on the trace's clock, as `[h:]mm:ss.fff`."""
    seconds, fraction = divmod(abs(time), 1_000_000_000)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    whole = f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"
    return f"{'-' if time < 0 else ''}{whole}.{f'{fraction:09}'[:digits]}"


def lapse(nanoseconds: int | None) -> str:
    return "" if nanoseconds is None else duration(nanoseconds)


def size(count: float) -> str:
    return amount(count) if count else ""


def rate(bytes_per_second: float) -> str:
    return f"{amount(bytes_per_second)}/s" if bytes_per_second else ""


def number(count: int) -> str:
    return f"{count:,}" if count else ""
