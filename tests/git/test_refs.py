"""Refs as Git, `rad` and radkit all read and write them."""

import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from radkit.git import journal, refnames
from radkit.git.errors import StorageError
from radkit.git.refnames import SIGREFS
from radkit.git.repository import MAX_LOOSE_NAMESPACES
from tests.support.repos import MAIN, Peer, fsck, git, git_refs


@pytest.fixture
def rid(laptop):
    rid = laptop.found()
    laptop.advance(rid, "so that some refs are files")
    return rid


def as_text(refs):
    return {name: str(oid) for name, oid in refs.items()}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"ab./@{ ~^:?*[\\\x7f\né", ".lock"]), min_size=1, max_size=5))
def test_names_are_valid_exactly_if_git_says_so(pieces):
    name = "refs/heads/" + "".join(pieces)
    try:
        verdict = git(".", "check-ref-format", name) == ""
    except RuntimeError:
        verdict = False
    assert refnames.is_valid(name) == verdict


def test_what_git_writes_and_packs_is_seen_at_once(laptop, rid):
    folder, tip = laptop.path(rid), laptop.ref(rid, MAIN)
    for command in [
        ("update-ref", "refs/tags/größe", tip),
        ("update-ref", "refs/tags/annotated", laptop.tag(rid, "annotated", tip)),
        ("symbolic-ref", "refs/heads/alias", MAIN),
        ("gc", "--quiet"),
        ("update-ref", MAIN, laptop.commit(rid, "loose over packed")),
        ("update-ref", "-d", "refs/tags/größe"),
    ]:
        git(folder, *command)
        assert as_text(laptop.refs(rid)) == git_refs(folder)


@pytest.mark.parametrize(
    "prefix", ["../", "/", "refs/../", "refs/heads/../../", "objects/", "HEAD", "refs/\0/"]
)
def test_a_prefix_lists_nothing_outside_the_refs(laptop, rid, prefix):
    assert laptop.repository(rid).refs.starting_with(prefix) == {}


def test_a_prefix_is_plain_text(laptop, rid):
    tip = laptop.ref(rid, MAIN)
    laptop.tamper(rid, dict.fromkeys(["refs/heads/ma/x", "refs/heads/other"], tip))
    assert set(laptop.repository(rid).refs.starting_with("refs/heads/ma")) == {MAIN, "refs/heads/ma/x"}


def test_a_symbolic_loop_and_a_senseless_file_are_passed_over(laptop, rid):
    before = laptop.refs(rid)
    (laptop.path(rid) / "refs/heads/loop").write_text("ref: refs/heads/loop\n")
    (laptop.path(rid) / "refs/heads/escape").write_text("ref: ../../config\n")
    (laptop.path(rid) / "refs/heads/empty").write_text("")
    assert laptop.refs(rid) == before


def test_a_lock_that_git_holds_is_waited_for(laptop, rid, monkeypatch):
    lock = laptop.path(rid) / f"{MAIN}.lock"
    lock.touch()
    monkeypatch.setattr(journal.time, "sleep", lambda seconds: lock.unlink())
    assert laptop.advance(rid, "second") == laptop.ref(rid, MAIN)
    assert not lock.exists()


def test_a_lock_that_stays_is_named_and_left_alone(laptop, rid, monkeypatch):
    before, lock = laptop.refs(rid), laptop.path(rid) / f"{refnames.namespace(laptop.nid)}{SIGREFS}.lock"
    lock.touch()
    monkeypatch.setattr(journal, "LOCK_PATIENCE_SECONDS", 0.02)
    with pytest.raises(StorageError, match=f"remove {lock}"):
        laptop.advance(rid, "second")
    assert laptop.refs(rid) == before
    assert list(laptop.path(rid).rglob("*.lock")) == [lock]


@pytest.mark.parametrize("meddling", [("update-ref", "refs/heads/x", MAIN), ("pack-refs", "--all")])
def test_a_plan_is_made_anew_if_git_changes_what_it_rests_on(laptop, rid, meddling):
    new, attempts = laptop.commit(rid, "new"), []
    laptop.tamper(rid, {"refs/heads/doomed": new, "refs/heads/kept": new})

    def plan(refs):
        attempts.append(refs.get("refs/heads/x"))
        refs.set("refs/heads/x", new)
        refs.set("refs/heads/doomed", None)
        if len(attempts) == 1:
            git(laptop.path(rid), *meddling)

    laptop.repository(rid).change(plan)
    heads = {name: oid for name, oid in git_refs(laptop.path(rid)).items() if name.startswith("refs/heads/")}
    assert heads == as_text({MAIN: laptop.ref(rid, MAIN), "refs/heads/kept": new, "refs/heads/x": new})
    assert attempts == ([None, laptop.ref(rid, MAIN)] if meddling[0] == "update-ref" else [None])


def test_an_empty_folder_does_not_stand_in_a_refs_way(laptop, rid):
    (laptop.path(rid) / "refs/heads/f/g").mkdir(parents=True)
    laptop.tamper(rid, {"refs/heads/f": laptop.ref(rid, MAIN)})
    assert "refs/heads/f" in git_refs(laptop.path(rid))


def test_no_update_is_lost_while_git_packs_the_refs(laptop, rid):
    done = threading.Event()

    def keep_packing():
        while not done.is_set():
            git(laptop.path(rid), "-c", "core.packedRefsTimeout=10000", "pack-refs", "--all")

    packer = threading.Thread(target=keep_packing)
    packer.start()
    try:
        for number in range(40):
            tip = laptop.advance(rid, str(number))
            laptop.push(rid, {f"refs/heads/{number - 1}": None, f"refs/heads/{number}": tip})
    finally:
        done.set()
        packer.join()
    heads = refnames.branches(laptop.signed_list(rid))
    assert heads == {"main": tip, "39": tip}


def test_maintenance_packs_the_refs_of_many_namespaces(tmp_path, laptop, rid):
    for number in range(MAX_LOOSE_NAMESPACES + 1):
        laptop.advance(rid, "work", Peer(tmp_path, str(number)))
    before = git_refs(laptop.path(rid)), laptop.storage.inspect(rid)

    laptop.storage.maintain(rid, laptop.tracer)

    assert (git_refs(laptop.path(rid)), laptop.storage.inspect(rid)) == before
    assert laptop.repository(rid).refs.loose_namespaces() == []
    assert fsck(laptop.path(rid)) == []
