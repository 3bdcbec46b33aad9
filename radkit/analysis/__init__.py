"""Making sense of traces: where events come from, what they prove, and why a repository is behind.

To use it, start with `Trace`, or with `open_source` and `History` to follow a node. To read it, follow the
events:

sources/    where they come from; `reference/` has the sources for Radicle's own node
history/    keeping them, and the state at any point
checks/     what is wrong with that state; `diagnosis` sums it up for `radkit doctor`
explain     why a repository is behind, in the words of `reasons`
causes      what led to an event
trace       all of the above for one recording
views/      data for the inspector and the notebooks
export/     the formats of other tools

`filter/` chooses events and rows, `lookup` finds what a user names, and `spans` lays a fetch out in time.
"""

from typing import TYPE_CHECKING

from radkit.lazy import lazy_names

if TYPE_CHECKING:
    from radkit.analysis.causes import why
    from radkit.analysis.checks import Finding, findings
    from radkit.analysis.history import History
    from radkit.analysis.sources import Source, SourceError, open_source
    from radkit.analysis.trace import Trace

__all__ = ["Finding", "History", "Source", "SourceError", "Trace", "findings", "open_source", "why"]

_MODULES = {
    "Finding": ".checks",
    "History": ".history",
    "Source": ".sources",
    "SourceError": ".sources",
    "Trace": ".trace",
    "findings": ".checks",
    "open_source": ".sources",
    "why": ".causes",
}


__getattr__ = lazy_names(__name__, _MODULES)
