"""Making sense of traces: where events come from, what they prove, and why a repository is behind.

Start with `Trace`. A view that follows a node wants `open_source` and `History`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from radkit.analysis.causes import why
    from radkit.analysis.checks import Finding, findings
    from radkit.analysis.history import History
    from radkit.analysis.opening import open_source
    from radkit.analysis.source import Source, SourceError
    from radkit.analysis.trace import Trace

__all__ = ["Finding", "History", "Source", "SourceError", "Trace", "findings", "open_source", "why"]

_MODULES = {
    "Finding": "checks",
    "History": "history",
    "Source": "source",
    "SourceError": "source",
    "Trace": "trace",
    "findings": "checks",
    "open_source": "opening",
    "why": "causes",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that asking for one module of this package does not load them all."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
