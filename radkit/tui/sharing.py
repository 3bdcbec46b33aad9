from collections.abc import Iterable, Iterator
from typing import Any

import msgspec


def json_array(rows: Iterable[Any]) -> Iterator[bytes]:
    """A row on each line, so that any number of them can be written without holding them all."""
    lead = b"[\n"
    for row in rows:
        yield lead + msgspec.json.encode(row)
        lead = b",\n"
    yield b"[]\n" if lead == b"[\n" else b"\n]\n"
