"""Waiting for the disk, and knowing a file that a power cut caught before it got there."""

import os
from contextlib import suppress
from pathlib import Path


def flush(path: Path | bytes) -> None:
    """Wait until a file's content, or the names in a folder, are on the disk."""
    with suppress(FileNotFoundError, NotADirectoryError):  # Git may have packed it, and flushes its own work.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def is_blank(content: bytes) -> bool:
    """A small file whose name reached the disk before its content did comes back empty, or as zeros."""
    return not content.strip(b"\0")
