"""What some tips are known to reach, and the file in which that outlasts a restart.

Ids fix what they reach. So a closure never goes stale, whatever happens to the refs or the packs, and its
file may be deleted at any time.
"""

from contextlib import suppress
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

import msgspec

from radkit.git.pack.files import Spool
from radkit.git.pack.format import CHECKSUM_SIZE

_BYTES_PER_OBJECT = 23


class Closure(NamedTuple):
    """`objects` are reached by `tips`, and are all that they reach apart from what `edge` does."""

    tips: frozenset[bytes]
    edge: frozenset[bytes]
    objects: dict[bytes, int]
    """Kinds by id."""


class ClosureFile:
    """One closure as MessagePack, and its checksum. Losing it costs only time, so no failure is reported."""

    def __init__(self, objects_directory: Path) -> None:
        self.path = objects_directory / "info" / "radkit-closure"
        self._scratch = objects_directory / "pack"

    def load(self) -> Closure | None:
        with suppress(OSError, msgspec.DecodeError):
            data = self.path.read_bytes()
            body = data[:-CHECKSUM_SIZE]
            if sha1(body).digest() == data[-CHECKSUM_SIZE:]:
                return msgspec.msgpack.decode(body, type=Closure)
        return None

    def size(self) -> int:
        """About how many objects the saved closure has."""
        try:
            return self.path.stat().st_size // _BYTES_PER_OBJECT
        except OSError:
            return 0

    def save(self, closure: Closure) -> None:
        body = msgspec.msgpack.encode(closure, enc_hook=bytes)  # The hook is for `Oid`.
        with suppress(OSError), Spool(self._scratch) as spool:
            self.path.parent.mkdir(exist_ok=True)
            spool.write(body + sha1(body).digest())
            spool.save_as(self.path, durably=False)
