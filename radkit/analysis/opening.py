"""From whatever a user names to the source that reads it."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol, runtime_checkable

from radkit.analysis.merged import MergedSource
from radkit.analysis.recorded import FileSource
from radkit.analysis.source import BusSource, MemorySource, NoNodeError, Source, SourceError
from radkit.control.paths import default_home, radicle_home
from radkit.trace.bus import Bus
from radkit.trace.events import Event

__all__ = ["NoNodeError", "Target", "open_source"]

_HEAD_BYTES = 1 << 16


@runtime_checkable
class HasBus(Protocol):
    """A node in this process."""

    @property
    def bus(self) -> Bus: ...


Target = str | os.PathLike[str] | Source | Bus | HasBus | Iterable[Event]


def open_source(*targets: Target, follow: bool = False, home: Path | None = None) -> Source:
    """A source for a home, a trace file, a log of the reference, a node or bus in this process, or events.

    Several targets are merged. With none it is the radkit node running in `home` or the default home, or
    else the running reference node. `follow` keeps reading files as they grow.
    """
    if not targets:
        return _open_default(home)
    with ExitStack() as opened:
        sources = [opened.enter_context(_open(target, follow)) for target in targets]
        opened.pop_all()
    return sources[0] if len(sources) == 1 else MergedSource(sources)


def _open(target: Target, follow: bool) -> Source:
    if isinstance(target, Source):
        return target
    if isinstance(target, Bus):
        return BusSource(target)
    if isinstance(target, str | os.PathLike):
        return _open_path(Path(target).expanduser(), follow)
    if isinstance(target, HasBus):
        return BusSource(target.bus, checkpoint=getattr(target, "checkpoint", None))
    return MemorySource(target, getattr(target, "header", None))


def _open_default(home: Path | None) -> Source:
    # A home that was chosen on purpose must not be swapped for another node's.
    homes = [default_home(), radicle_home()] if home in (None, default_home()) else [home or default_home()]
    for candidate in homes:
        try:
            return _open_home(candidate)
        except NoNodeError:
            continue
    places = " or ".join(str(candidate) for candidate in homes)
    raise NoNodeError(f"no node is running in {places}: start one with `radkit node`, or name a trace file")


def _open_path(path: Path, follow: bool) -> Source:
    if path.is_dir():
        return _open_home(path)
    try:
        return FileSource(path, follow)
    except SourceError:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise
        from radkit.analysis.reference import LogSource, looks_like_log

        with path.open("rb") as file:
            if not looks_like_log(file.read(_HEAD_BYTES)):
                raise
    return LogSource(path, follow=follow)


def _open_home(home: Path) -> Source:
    from radkit.analysis.live import NodeSource
    from radkit.control.errors import RefusedError

    try:
        return NodeSource(home)
    except RefusedError:  # Only radkit knows the `trace` command.
        from radkit.analysis.reference import ReferenceSource

        return ReferenceSource(home)
