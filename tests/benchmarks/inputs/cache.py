"""Generated inputs are made once, and kept outside the checkout. It is safe to delete the folder."""

import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

VERSION = 1
"""Raise this when a generator changes."""

FOLDER = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / f"radkit/benchmarks-{VERSION}"


def cached(name, fill):
    """The folder of this name. If there is none yet, `fill` is given an empty one to make it from."""
    path = FOLDER / name
    if not path.exists():
        print(f"generating {name}", file=sys.stderr)
        draft = FOLDER / f"{name}.tmp"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        with patch("os.fsync", lambda descriptor: None):  # One sync at the end does for all.
            fill(draft)
        os.sync()
        draft.rename(path)
    return path
