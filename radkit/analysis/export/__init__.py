"""Traces in the formats of other tools.

`walk` goes through the events once and hands out a portion at a time, which a format writes and forgets. So
memory does not grow with the trace. What is said about a fetch comes from the model, so an export can never
disagree with `radkit doctor`. `perfetto` and `chrome` are two spellings of what `tracks` draws.
"""

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import BinaryIO

from radkit.analysis.export.walk import Walk
from radkit.analysis.filter import Selection
from radkit.protocol.errors import InvalidValueError
from radkit.trace.events import Event
from radkit.trace.file import Header

FORMATS = ("perfetto", "chrome", "otlp", "mermaid")
"""Each is a module of this package, with a function `write`."""


def export(
    batches: Iterable[Sequence[Event]],
    output: BinaryIO,
    format_name: str,
    *,
    header: Header | None = None,
    selection: Selection | None = None,
) -> None:
    """Write events, which come in batches as from `Source.batches()`, in one of `FORMATS`."""
    if format_name not in FORMATS:
        raise InvalidValueError(f"there is no format {format_name!r}; the formats are {', '.join(FORMATS)}")
    walk = Walk(batches, header or Header(), selection or Selection())
    import_module(f"{__name__}.{format_name}").write(walk, output)
