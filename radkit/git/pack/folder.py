"""The `objects/pack` folder, which we share with Git.

A pack counts from the moment that its index has its name. So the index comes last and goes first, and a
crash at any point leaves only files that nobody reads and that `sweep` removes.
"""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from radkit.git.flushing import flush
from radkit.git.pack.files import TEMPORARY_PREFIX, Spool, remove_if_abandoned
from radkit.git.pack.packfile import StoredPack

_MAX_PACKS = 12
_ORPHAN_SECONDS = 3600
_HANDS_OFF = (".keep", ".promisor", ".mtimes")
"""Files with which Git marks a pack as special."""


class PackFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._packs: dict[str, StoredPack] = {}
        self._ordered: tuple[StoredPack, ...] | None = None
        self._names: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def packs(self) -> tuple[StoredPack, ...]:
        """Oldest first, as of the last `refresh`."""
        packs = self._ordered
        return self.refresh() if packs is None else packs

    def refresh(self) -> tuple[StoredPack, ...]:
        with self._lock:
            try:
                names = frozenset(os.listdir(self.path))  # noqa: PTH208
            except FileNotFoundError:
                names = frozenset()
            if self._ordered is not None and names == self._names:
                return self._ordered

            packs = {}
            for name in names:
                if name.endswith(".pack") and name[0] != "." and name.removesuffix("pack") + "idx" in names:
                    with suppress(FileNotFoundError):
                        packs[name] = self._packs.pop(name) if name in self._packs else self._open(name)
            for gone in self._packs.values():
                gone.close()
            self._names, self._packs = names, packs
            self._ordered = tuple(sorted(packs.values(), key=lambda pack: (pack.written_at, -pack.size)))
            return self._ordered

    def install(self, pack: Spool, checksum: bytes, index: bytes) -> Path:
        path = self.path / f"pack-{checksum.hex()}.pack"
        # Both are written before either is named, so that a full disk leaves neither.
        with Spool(self.path) as index_file:
            index_file.write(index)
            index_file.sync()
            pack.save_as(path)
            index_file.save_as(path.with_suffix(".idx"))
        self.refresh()
        return path

    def remove(self, packs: list[StoredPack]) -> None:
        """Delete packs whose objects are all in another."""
        flush(self.path)  # The other's name must reach the disk before these go.
        if any(name.startswith("multi-pack-index") for name in self._names):
            for overview in self.path.glob("multi-pack-index*"):  # It would name packs that are gone.
                if overview.is_file():
                    overview.unlink()
        for pack in packs:
            for suffix in (".idx", ".pack", ".rev", ".bitmap"):
                if pack.path.stem + suffix in self._names:
                    pack.path.with_suffix(suffix).unlink(missing_ok=True)
        self.refresh()

    def crowded(self) -> list[StoredPack]:
        """The packs to merge, if there are too many: the small ones, up to one that dwarfs their sum.

        Sizes then grow geometrically, so there are few packs and each byte is copied only a few times.
        """
        packs = self.refresh()
        if len(packs) <= _MAX_PACKS:
            return []
        ordinary = [pack for pack in packs if self._names.isdisjoint(pack.path.stem + s for s in _HANDS_OFF)]
        by_size = sorted(ordinary, key=lambda pack: pack.size)
        total = taken = 0
        for number, pack in enumerate(by_size):
            if pack.size < 2 * total:
                taken = number + 1
            total += pack.size
        return [pack for pack in ordinary if pack in by_size[:taken]]

    def sweep(self) -> None:
        """Remove what a process that died has left."""
        self.refresh()
        for name in self._names:
            if name.startswith(TEMPORARY_PREFIX):
                remove_if_abandoned(self.path / name)
            elif name.startswith("pack-") and name.endswith(".pack") and name not in self._packs:
                self._remove_if_orphaned(self.path / name)

    def close(self) -> None:
        with self._lock:
            for pack in self._packs.values():
                pack.close()
            self._packs, self._ordered = {}, None

    def _open(self, name: str) -> StoredPack:
        return StoredPack(self.path / name)

    def _remove_if_orphaned(self, pack: Path) -> None:
        """A young pack without an index may be one that Git is just installing."""
        with suppress(FileNotFoundError):
            if time.time() - pack.stat().st_ctime > _ORPHAN_SECONDS:
                pack.unlink()
