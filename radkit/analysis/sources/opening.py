"""From whatever a user names to the source that reads it."""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol, runtime_checkable

from radkit.analysis.sources.blocks import SPOOL_LIMIT
from radkit.analysis.sources.file import FileSource
from radkit.analysis.sources.memory import BusSource, MemorySource
from radkit.analysis.sources.merged import MergedSource
from radkit.analysis.sources.source import NoNodeError, Source, SourceError
from radkit.control.paths import default_home, expand_user, radicle_home
from radkit.trace.bus import Bus
from radkit.trace.events import EVENT_TYPES, Event
from radkit.trace.reading import CHUNK_SIZE

_HEAD_BYTES = 1 << 16
_LOGGED_EVENT = re.compile(rb'^(?:\S+Z [A-Z]+ +|\{"event":")([a-z]+\.[a-z-]+)[ "]', re.MULTILINE)
"""Where a line of radkit's own log, human or JSON, has the name of its event."""


@runtime_checkable
class HasBus(Protocol):
    """A node in this process."""

    @property
    def bus(self) -> Bus: ...


Target = str | os.PathLike[str] | Source | Bus | HasBus | Iterable[Event]


def open_source(
    *targets: Target, follow: bool = False, home: Path | None = None, log: Path | None = None
) -> Source:
    """A source for a home, a trace file, a log of the reference, a node or bus in this process, or events.

    Several targets are merged. With none it is the radkit node running in `home` or the default home, or
    else the running reference node. `follow` keeps reading files as they grow. `log` is where a running
    reference node writes, if not into its home.
    """
    if not targets:
        return _open_default(home or default_home(), log)
    with ExitStack() as opened:
        sources = [opened.enter_context(_open(target, follow, log)) for target in _distinct(targets)]
        opened.pop_all()
    return sources[0] if len(sources) == 1 else MergedSource(sources)


def _distinct(targets: Iterable[Target]) -> Iterable[Target]:
    """A path that is named twice, as by two patterns of a shell, would tell every event twice."""
    distinct: dict[object, Target] = {}
    for target in targets:
        key = os.path.realpath(expand_user(target)) if isinstance(target, str | os.PathLike) else id(target)
        distinct.setdefault(key, target)
    return distinct.values()


def _open(target: Target, follow: bool, log: Path | None) -> Source:
    if isinstance(target, Source):
        return target
    if isinstance(target, Bus):
        return BusSource(target)
    if isinstance(target, str | os.PathLike):
        path = Path("/dev/stdin") if target == "-" else expand_user(target)
        if path.is_dir():
            return _open_folder(path, follow, log)
        return _open_pipe(path) if path.is_fifo() and not follow else _open_file(path, follow)
    if isinstance(target, HasBus):
        return BusSource(target.bus, checkpoint=getattr(target, "checkpoint", None))
    return MemorySource(target, getattr(target, "header", None))


def _open_default(home: Path, log: Path | None) -> Source:
    # A home that was chosen on purpose must not be swapped for another node's.
    homes = [home, radicle_home()] if home == default_home() else [home]
    for candidate in homes:
        with suppress(NoNodeError):
            return _open_running(candidate, log)
    places = " or ".join(str(candidate) for candidate in homes)
    raise NoNodeError(f"no node is running in {places}: start one with `radkit node`, or name a trace file")


def _open_folder(folder: Path, follow: bool, log: Path | None) -> Source:
    """A running node's home, or else a folder of what somebody saved from the reference."""
    for name in ("node.log", "debug.json"):
        if (folder / name).is_file() and not (folder / "node").is_dir():
            return _open_file(folder / name, follow)
    try:
        return _open_running(folder, log)
    except NoNodeError as error:
        old_log = folder / "node" / "node.log"
        if old_log.is_file():
            raise NoNodeError(f"{error}; to look at its last run, name {old_log}") from None
        if not (folder / "config.json").exists():
            raise NoNodeError(f"{error}, which is not a node's home") from None
        raise


def _open_pipe(pipe: Path) -> Source:
    """A pipe can be read only once, and it takes a look at the start to tell a log from a trace."""
    with tempfile.TemporaryDirectory(prefix="radkit-") as folder:  # The source keeps its file open.
        copy = Path(folder, "pipe")
        with pipe.open("rb") as source, copy.open("wb") as target:
            while data := source.read(CHUNK_SIZE):
                if target.tell() > SPOOL_LIMIT:
                    raise SourceError(f"{pipe} has more than {SPOOL_LIMIT >> 30} GiB: send a slice of it")
                target.write(data)
        try:
            return _open_file(copy, follow=False)
        except SourceError as error:
            raise SourceError(str(error).replace(str(copy), str(pipe))) from None


def _open_file(path: Path, follow: bool) -> Source:
    try:
        return FileSource(path, follow)
    except SourceError:
        if not (path.is_file() and os.access(path, os.R_OK)):
            raise
        from radkit.analysis import reference

        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
        if reference.looks_like_log(head):
            if any(name.decode() in EVENT_TYPES for name in _LOGGED_EVENT.findall(head)):
                raise SourceError(
                    f"{path} is a log of radkit, which has too little in it to inspect: "
                    "name the running node's home, or a file from `radkit node --trace`"
                ) from None
            return reference.LogSource(path, follow=follow)
        if reference.looks_like_debug_reply(head):
            return reference.ReplySource(path)
        raise


def _open_running(home: Path, log: Path | None) -> Source:
    from radkit.analysis.sources.node import NodeSource
    from radkit.control.errors import RefusedError

    try:
        return NodeSource(home)
    except RefusedError:  # Only radkit knows the `trace` command.
        from radkit.analysis.reference import ReferenceSource

        return ReferenceSource(home, log)
