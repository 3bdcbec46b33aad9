"""Bytes captured from radicle-node 0.21.1, with what they mean."""

import json
from pathlib import Path

DATA = Path(__file__).parent.parent / "data"


def vector(name):
    return json.loads((DATA / "vectors" / f"{name}.json").read_text())


FRAMES = [frame for name in ("frames", "addresses", "filter", "work") for frame in vector(name)["frames"]]
SEEDS = {
    nid: bytes.fromhex(seed)
    for name in ("frames", "addresses", "work")
    for nid, seed in vector(name)["seeds"].items()
}
