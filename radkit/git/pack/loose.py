"""Loose objects: one zlib file each, named by its id, which is how a small `git push` leaves them."""

import os
import re
import zlib
from itertools import chain
from pathlib import Path

from radkit.git.pack.compression import inflate
from radkit.git.pack.files import Source, Spool
from radkit.git.pack.format import KINDS, PREAMBLES, Stream
from radkit.protocol.worker import FetchError

_PREAMBLE = re.compile(rb"(commit|tree|blob|tag) (\d{1,19})\0")
_FILE_NAME = re.compile(r"[0-9a-f]{38}")


class LooseObjects:
    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def __contains__(self, oid: bytes) -> bool:
        return os.access(self._path(oid), os.F_OK)

    def stream(self, oid: bytes) -> Stream | None:
        try:
            source = Source.open(self._path(oid))
        except FileNotFoundError:
            return None
        chunks = inflate(source.chunks(0, source.size))
        try:
            first = next(chunks, b"")
        except FetchError:
            first = b""
        match = _PREAMBLE.match(first)
        if match is None:
            raise FetchError("storage", f"{self._path(oid)} is damaged")
        return Stream(KINDS[match[1]], int(match[2]), chain([first[match.end() :]], chunks))

    def add(self, oid: bytes, kind: int, data: bytes) -> None:
        path = Path(self._path(oid))
        path.parent.mkdir(exist_ok=True)
        compressed = zlib.compress(PREAMBLES[kind] % len(data) + data, zlib.Z_BEST_SPEED)
        with Spool(self._directory / "pack") as spool:
            spool.write(compressed)
            spool.save_as(path)

    def remove(self, oid: bytes) -> None:
        Path(self._path(oid)).unlink(missing_ok=True)

    def starting_with(self, byte: int) -> list[bytes]:
        try:
            names = os.listdir(f"{self._directory}/{byte:02x}")  # noqa: PTH208
        except FileNotFoundError:
            return []
        return [bytes([byte]) + bytes.fromhex(name) for name in names if _FILE_NAME.fullmatch(name)]

    def _path(self, oid: bytes) -> str:
        """As text, because building a `Path` takes longer than looking for the file."""
        name = oid.hex()
        return f"{self._directory}/{name[:2]}/{name[2:]}"
