"""A thing has the same colour in every view."""

from radkit.notebook.picture import Tone

LAYERS: dict[str, Tone] = {"FetcherState": "blue", "Service": "blue", "Wire": "teal", "Worker": "violet"}

HOLDERS: dict[str, Tone] = {
    "queued": "grey",
    "active": "blue",
    "outbox": "blue",
    "channel": "teal",
    "worker": "violet",
    "result": "green",
    "teardown": "amber",
    "nobody": "red",
}

STATES: dict[str, Tone] = {
    "success": "green",
    "running": "violet",
    "waiting": "blue",
    "leaked": "red",
    "stranded": "red",
    "queued": "grey",
    "skipped": "grey",
    "ended": "grey",
    "left": "grey",
}
"""Of a fetch or a caller. Any other is some kind of failure, and amber."""

EVENTS: dict[str, Tone] = {
    "service": "blue",
    "fetcher": "blue",
    "marker": "amber",
    "wire": "teal",
    "worker": "violet",
    "lab": "red",
}
"""By the first word of an event's name."""
