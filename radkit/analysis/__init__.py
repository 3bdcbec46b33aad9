"""Making sense of traces: where events come from, what they prove, and why a repository is behind.

Start with `Trace`. A view that follows a node wants `open_source` and `History`.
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
