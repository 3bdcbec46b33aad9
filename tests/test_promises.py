"""The changelog's promise that a home opens in every later release.

Each release leaves a home in tests/data/homes, with a throwaway key. Run this file to add one, and never
change an old one. tests/trace has the same for traces.
"""

import shutil
import tarfile
import tempfile
from pathlib import Path

import pytest

from radkit import Node, __version__

HOMES = Path(__file__).parent / "data" / "homes"
LAPTOP_KEY, SEED_KEY = bytes([1] * 32), bytes([2] * 32)


def test_this_release_has_left_a_home():
    assert (HOMES / f"{__version__}.tar.gz").exists(), "run: python -m tests.test_promises"


@pytest.mark.parametrize("archive", sorted(HOMES.glob("*.tar.gz")), ids=lambda archive: archive.name)
def test_an_old_home_keeps_its_key_policies_routes_and_repositories(archive, short_path, make_node):
    shutil.unpack_archive(archive, short_path)
    seed, laptop = make_node(short_path / "home"), make_node(key=LAPTOP_KEY)
    assert (seed.alias, seed.nid) == ("seed", make_node(key=SEED_KEY).nid)

    (repo,) = seed.repos()
    assert (repo.name, repo.scope) == ("notes", "all")
    assert seed.policies().following[laptop.nid].alias == "laptop"
    assert [known.nid for known in seed.seeds(repo.rid)] == [laptop.nid]
    copy = make_node().clone(repo.rid, short_path / "copy", seed)
    assert (copy.path / "README").read_text() == "hello\n"


def leave_a_home(folder):
    from tests.support.repos import Source

    source = Source(folder / "notes")
    source.commit({"README": "hello\n"})
    with (
        Node(alias="laptop", key=LAPTOP_KEY) as laptop,
        Node(folder / "home", alias="seed", key=SEED_KEY) as seed,
    ):
        seed.fetch(laptop.publish(source.path).rid, laptop)
        seed.follow(laptop, "laptop")
    with tarfile.open(HOMES / f"{__version__}.tar.gz", "x:gz") as archive:
        archive.add(folder / "home", "home", filter=without_owner)


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        leave_a_home(Path(scratch))
