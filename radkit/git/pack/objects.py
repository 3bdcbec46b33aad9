"""A repository's object database, which `git` and `rad` may add to and repack while we use it."""

import os
import threading
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from dulwich.objects import ShaFile

from radkit.git.pack.closure import ClosureFile
from radkit.git.pack.files import Spool
from radkit.git.pack.folder import PackFolder
from radkit.git.pack.format import TREE, Stream, object_id
from radkit.git.pack.limits import Limits
from radkit.git.pack.loose import LooseObjects
from radkit.git.pack.packfile import Pack
from radkit.git.pack.reach import Reach
from radkit.git.pack.reader import Reader
from radkit.git.pack.writer import PackWriter, Selection
from radkit.protocol.ids import Oid

_STORED_DEPTH = 50
"""Each pull adds a delta to the last, and reading the newest must not get slower for ever."""
_MAX_LOOSE_PER_FOLDER = 40
"""One of the 256 folders tells when there are about 10,000. Git, which packs them better, acts at 6,700."""
_MAX_BORROWING_DEPTH = 5


class Objects(Reader):
    """Safe to share between threads, and cheap to keep: files and caches are bounded for the whole process.

    That an object is here says nothing of what it points at, since other programs leave half-fetched
    history about. Only refs vouch for that. Nothing is ever deleted for being unreachable.
    """

    def __init__(self, directory: Path | str, *, _borrowing_depth: int = 0) -> None:
        self.reach = Reach(ClosureFile(Path(directory)))
        self._borrowing_depth = _borrowing_depth
        self._repacking = threading.Lock()
        self._settle_in(Path(directory))

    def packs(self) -> Sequence[Pack]:
        return self.folder.packs()

    def refresh(self) -> None:
        self.folder.refresh()

    def unpacked(self, oid: bytes) -> Stream | None:
        if (stream := self._loose.stream(oid)) is not None:
            return stream
        return next((lender.stream(oid) for lender in self._lenders() if oid in lender), None)

    def add(self, objects: Iterable[ShaFile | tuple[int, bytes]]) -> list[Oid]:
        """Store objects that were made here, as dulwich's models or as kinds with their content."""
        oids = []
        for item in objects:
            kind, data = (item.type_num, item.as_raw_string()) if isinstance(item, ShaFile) else item
            oids.append(object_id(kind, data))
            if oids[-1] not in self:
                self._loose.add(oids[-1], kind, data)
        return oids

    def copy_from(self, other: "Objects", tips: Iterable[bytes], haves: Iterable[bytes] = ()) -> None:
        """Bring in all that `tips` reach, checked as a fetch is. `haves` are tips that are complete here."""
        from radkit.git.pack.incoming import Incoming  # It is built on this module.

        wants, haves = set(tips), set(haves)
        if wants <= haves:
            return
        origin = _AsGitSeesIt(other.directory)
        with closing(origin), Incoming(self, trusted=haves, limits=Limits.lifted()) as incoming:
            selection = origin.reach.select(origin, wants - haves, [oid for oid in haves if oid in origin])
            incoming.receive(PackWriter(origin, selection).chunks())
            incoming.check(wants)
            incoming.accept()
        self.reach.save()

    def store(self, reader: Reader, objects: Collection[bytes], packs: Sequence[Pack] | None = None) -> Path:
        """Write `objects` as one new pack, unchecked, taking them from `packs` where it can."""
        writer = PackWriter(reader, Selection(objects), packs=packs, max_depth=_STORED_DEPTH)
        with Spool(self.folder.path) as spool:
            for chunk in writer.chunks(indexed=True):
                spool.write(chunk)
            return self.folder.install(spool, writer.checksum, writer.index())

    def maintain(self) -> bool:
        """Save what is known, and merge small packs and loose objects. Say whether they had piled up."""
        self.reach.save()
        with self._repacking:
            packs = self.folder.crowded()
            loose = []
            if len(self._loose.starting_with(0)) > _MAX_LOOSE_PER_FOLDER:
                loose = [oid for byte in range(256) for oid in self._loose.starting_with(byte)]
            if not packs and not loose:
                return False
            try:
                objects = set(loose).union(*(pack.listing().ids for pack in packs))
            except FileNotFoundError:
                return False  # Git is doing the same.
            merged = self.store(self, objects, packs)
            self.folder.remove([pack for pack in packs if pack.path != merged])
            for oid in loose:
                self._loose.remove(oid)
            return True

    def moved(self, directory: Path | str) -> None:
        """Carry on in the place that the folder has been renamed to."""
        self.folder.close()
        self._settle_in(Path(directory))
        self.reach.file = ClosureFile(self.directory)

    def close(self) -> None:
        """Let go of open files and cached knowledge. Using the database again is allowed."""
        self.folder.close()
        self.reach.forget()
        for lender in self._known_lenders or []:
            lender.close()

    def _settle_in(self, directory: Path) -> None:
        self.directory = directory
        self.folder = PackFolder(directory / "pack")
        self._loose = LooseObjects(directory)
        self._known_lenders: list[Objects] | None = None

    def _lenders(self) -> list["Objects"]:
        """The databases that a working copy made with `git clone --shared` or `--reference` borrows from."""
        if self._known_lenders is None:
            alternates = self.directory / "info" / "alternates"
            depth = self._borrowing_depth + 1
            borrows = depth <= _MAX_BORROWING_DEPTH and alternates.exists()
            self._known_lenders = [
                Objects(self.directory / os.fsdecode(line), _borrowing_depth=depth)
                for line in (alternates.read_bytes().splitlines() if borrows else [])
                if line and not line.startswith(b"#")
            ]
        return self._known_lenders


class _AsGitSeesIt(Objects):
    """Git knows the empty tree by heart, so a working copy may use it without holding it."""

    def unpacked(self, oid: bytes) -> Stream | None:
        return Stream(TREE, 0, iter(())) if oid == object_id(TREE, b"") else super().unpacked(oid)
