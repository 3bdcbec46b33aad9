"""From a user's Git repository into storage, and out again as a working copy."""

import pytest

from radkit.git import checkout as checkout_module
from radkit.git.checkout import checkout
from radkit.git.errors import StorageError, WorkingCopyError
from radkit.git.pack.format import BLOB, COMMIT, TREE
from radkit.git.publish import publish
from radkit.git.refnames import SIGREFS, branches, namespace
from radkit.protocol.errors import RadkitError
from tests.support.packs import commit_of
from tests.support.repos import MAIN, Source, fixture_record, fsck, git, git_refs, load_fixture


@pytest.fixture
def source(tmp_path):
    source = Source(tmp_path / "notes")
    source.commit({"README": "first", "docs/guide": "text"})
    return source


def test_a_first_publication_can_be_cloned_and_is_remembered(laptop, mirror, source):
    source.git("branch", "unfinished")
    config = source.path / ".git" / "config"
    config.write_text(config.read_text() + "# a comment without a newline")

    published = publish(laptop.storage, source.path, description="Café")

    rid = published.rid
    assert published.created
    assert (published.repo.name, published.repo.delegates) == ("notes", (laptop.nid,))
    assert published.sigrefs == (laptop.nid, laptop.ref(rid, SIGREFS, laptop))
    assert mirror.fetch(rid, laptop, minimum_level="parent").repo.sigrefs == published.repo.sigrefs
    assert set(branches(mirror.signed_list(rid, laptop))) == {"main"}
    assert str(mirror.ref(rid, MAIN)) == source.git("rev-parse", "@{upstream}")
    assert source.git("remote", "get-url", "--push", "rad") == f"rad://{rid.bare}/{laptop.nid}"
    assert "# a comment" in config.read_text()
    assert fsck(laptop.path(rid)) == []


def test_later_calls_publish_what_is_new_and_only_that(laptop, source):
    first = publish(laptop.storage, source.path)
    again = publish(laptop.storage, source.path, name="notes")
    assert (again.rid, again.created, again.updates, again.sigrefs) == (first.rid, False, (), first.sigrefs)

    commit = source.commit({"README": "second"})
    later = publish(laptop.storage, source.path)
    assert laptop.ref(first.rid, MAIN) == commit
    assert laptop.repository(first.rid).objects.parents(later.sigrefs.at) == [first.sigrefs.at]
    assert fsck(laptop.path(first.rid)) == []


def test_named_branches_and_tags_are_published(laptop, source):
    source.git("branch", 'odd"name')
    source.git("tag", "--annotate", "--message=v1", "v1")
    published = publish(laptop.storage, source.path, refs=['odd"name', "v1"])
    expected = {name: oid for name, oid in git_refs(source.path).items() if "remotes" not in name}
    assert {name: str(laptop.ref(published.rid, name, laptop)) for name in expected} == expected
    assert source.git("config", 'branch.odd"name.remote') == "rad"


def test_rewritten_history_needs_force(laptop, source):
    rid = publish(laptop.storage, source.path).rid
    source.git("commit", "--amend", "--message=Rewritten")
    with pytest.raises(WorkingCopyError, match="does not build on that"):
        publish(laptop.storage, source.path)
    publish(laptop.storage, source.path, force=True)
    assert str(laptop.ref(rid, MAIN)) == source.git("rev-parse", "HEAD")


def test_another_project_of_the_same_name_does_not_replace_the_first(tmp_path, laptop, source):
    publish(laptop.storage, source.path)
    other = Source(tmp_path / "elsewhere" / "notes")
    other.commit({"other": "text"})
    with pytest.raises(WorkingCopyError, match="another name or description"):
        publish(laptop.storage, other.path, force=True)


def test_new_details_revise_the_identity(laptop, mirror, source):
    rid = publish(laptop.storage, source.path).rid
    source.git("branch", "next")
    publish(laptop.storage, source.path, name="renamed", default_branch="next")
    assert mirror.fetch(rid, laptop).repo.name == "renamed"
    assert git(mirror.path(rid), "symbolic-ref", "HEAD") == "refs/heads/next"


def test_new_details_wait_for_the_other_delegates(laptop, a, source):
    rid = publish(laptop.storage, source.path).rid
    laptop.revise(rid, delegates=(laptop.nid, a.nid))
    assert "needs the votes" in publish(laptop.storage, source.path, name="renamed").warnings[0]
    assert "still waiting" in publish(laptop.storage, source.path, name="renamed").warnings[0]
    laptop.accept(rid, list(laptop.identity(rid).revisions)[-1], a)
    assert laptop.storage.inspect(rid).name == "renamed"


def test_a_contributor_publishes_from_a_checkout(tmp_path, laptop, a, source):
    rid = publish(laptop.storage, source.path).rid
    a.fetch(rid, laptop)
    copy = checkout(a.storage, rid, tmp_path / "copy").path
    git(copy, "commit", "--allow-empty", "--message=A contribution")
    with pytest.raises(WorkingCopyError, match="only a delegate"):
        publish(a.storage, copy, name="mine")

    publish(a.storage, copy)
    laptop.fetch(rid, a, [a], minimum_level="parent")

    assert str(laptop.ref(rid, MAIN, a)) == git(copy, "rev-parse", "HEAD")
    assert str(laptop.ref(rid, MAIN)) == source.git("rev-parse", "HEAD")


@pytest.mark.parametrize("kind", ["bare", "shared", "worktree", "packed"])
def test_other_layouts_of_git_repository(tmp_path, laptop, source, kind):
    path = tmp_path / "other.git"
    if kind == "worktree":
        source.git("worktree", "add", "-b", "side", path)
    else:
        source.git("clone", "--bare" if kind == "bare" else "--shared", ".", path)
    if kind == "packed":
        git(path, "repack", "-a")
        git(path, "gc")
    published = publish(laptop.storage, path)
    assert published.repo.name == "other"
    assert git(laptop.path(published.rid), "rev-parse", "HEAD") == source.git("rev-parse", "HEAD")
    assert git(path, "rev-parse", "@{upstream}") == source.git("rev-parse", "HEAD")


def test_a_config_saved_on_windows_is_understood(laptop, source):
    rid = publish(laptop.storage, source.path).rid
    config = source.path / ".git" / "config"
    config.write_bytes(b"\xef\xbb\xbf" + config.read_bytes().replace(b"\n", b"\r\n"))
    assert publish(laptop.storage, source.path, description="new").rid == rid


@pytest.mark.parametrize("content", ["", "junk\n"])
def test_a_bad_packed_refs_costs_only_the_tracking_branch(laptop, source, content):
    head = source.git("rev-parse", "HEAD")
    (source.path / ".git" / "packed-refs").write_text(content)
    assert str(laptop.ref(publish(laptop.storage, source.path).rid, MAIN)) == head


def test_a_work_tree_that_is_elsewhere_is_not_taken_for_the_repository(tmp_path, laptop, source):
    other = Source(tmp_path / "other")
    source.git("config", "core.worktree", other.path)
    publish(laptop.storage, source.path, rid=laptop.found(), force=True)
    assert list(git_refs(source.path)) == [MAIN, "refs/remotes/rad/main"]
    assert git_refs(other.path) == {}


def lose_a_blob(source):
    blob = source.git("rev-parse", "HEAD:README")
    (source.path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()


@pytest.mark.parametrize(
    ("prepare", "options", "complaint"),
    [
        (lambda source: source.git("checkout", "--detach"), {}, "detached HEAD"),
        (lambda source: source.git("update-ref", "-d", MAIN), {}, "no commits yet"),
        (lambda source: source.git("remote", "add", "rad", "https://example.invalid"), {}, "no Radicle"),
        (
            lambda source: source.git("remote", "add", "rad", fixture_record("single")["rid"]),
            {},
            "Fetch that",
        ),
        (lambda source: (source.path / ".git/config").write_text("[core"), {}, "cannot read"),
        (lambda source: (source.path / ".git/info/grafts").write_text("junk"), {}, "cannot read"),
        (lose_a_blob, {}, "incomplete or damaged"),
        (None, {"default_branch": "trunk"}, "has no refs/heads/trunk"),
        (None, {"default_branch": "a..b"}, "not a valid name"),
        (None, {"refs": ["v2"]}, "has no refs/heads/v2 or refs/tags/v2"),
        (lambda source: source.git("tag", "main"), {"refs": ["main"]}, "both a branch and a tag"),
        (None, {"name": "my notes"}, "cannot be a repository's name"),
        (None, {"name": "é" * 128}, "the name has 256 bytes"),
        (None, {"description": "x" * 256}, "the description has 256 bytes"),
        (None, {"description": "\udcff"}, "not valid"),
    ],
)
def test_what_cannot_be_published_is_explained_and_leaves_nothing(
    laptop, source, prepare, options, complaint
):
    if prepare:
        prepare(source)
    with pytest.raises(WorkingCopyError, match=complaint):
        publish(laptop.storage, source.path, **options)
    assert list(laptop.storage.path.glob("*")) == []


def test_places_that_cannot_be_published(tmp_path, laptop, source):
    source.commit({"README": "second"})
    git(tmp_path, "clone", "--depth=1", source.path.as_uri(), "shallow")
    git(tmp_path, "init", "--object-format=sha256", "sha256")
    source.git("config", "uploadpack.allowFilter", "true")
    for name in "partial", "extended":
        git(tmp_path, "clone", "--filter=blob:none", source.path.as_uri(), name)
    git(tmp_path / "extended", "config", "extensions.partialclone", "origin")
    complaints = {
        "shallow": "shallow clone",
        "partial": "is a partial clone",
        "extended": "extensions.partialclone, which radkit cannot work with",
        "sha256": "sha256",
        "absent": "not a folder",
        ".": "not in a Git",
    }
    for name, complaint in complaints.items():
        with pytest.raises(WorkingCopyError, match=complaint):
            publish(laptop.storage, tmp_path / name)


def test_a_folder_does_not_publish_the_repository_around_it_unasked(laptop, source):
    with pytest.raises(WorkingCopyError, match="only a part of the Git repository"):
        publish(laptop.storage, source.path / "docs")
    assert list(laptop.storage.path.glob("*")) == []
    rid = publish(laptop.storage, source.path).rid
    assert publish(laptop.storage, source.path / "docs").rid == rid


def test_files_in_lfs_are_warned_of(laptop, source):
    assert publish(laptop.storage, source.path).warnings == ()
    (source.path / ".git" / "lfs" / "objects" / "4d").mkdir(parents=True)
    assert "LFS" in publish(laptop.storage, source.path).warnings[0]


def test_submodules_and_names_that_are_not_utf8_make_the_round_trip(tmp_path, laptop, mirror, source):
    library = Source(tmp_path / "library")
    library.commit({"code": "text"})
    source.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "inner")
    head = source.commit({"caf\udce9": "Latin-1"})
    rid = publish(laptop.storage, source.path).rid
    mirror.fetch(rid, laptop)
    assert checkout(mirror.storage, rid, tmp_path / "copy").head == head
    assert git(tmp_path / "copy", "status", "--porcelain") == ""
    assert (tmp_path / "copy" / "caf\udce9").read_text() == "Latin-1"
    assert publish(laptop.storage, source.path / "inner").repo.name == "inner"


def test_damaged_signed_refs_are_not_forked(laptop, source):
    rid = publish(laptop.storage, source.path).rid
    source.commit({"README": "second"})
    publish(laptop.storage, source.path)
    (laptop.path(rid) / (namespace(laptop.nid) + SIGREFS)).write_text("")
    with pytest.raises(StorageError, match="damaged"):
        publish(laptop.storage, source.path)


def test_a_checkout_is_what_git_would_have_made(tmp_path, laptop, source):
    (source.path / "link").symlink_to("docs/guide")
    (source.path / "run").touch(0o755)
    source.commit({"größe": "x", "back\\slash": "x", "a:b": "x", "large": bytes(17 << 20)})
    source.git("update-index", "--add", "--cacheinfo", f"160000,{'ab' * 20},module")
    source.git("commit", "--message=Add a submodule")
    rid = publish(laptop.storage, source.path).rid

    made = checkout(laptop.storage, rid, tmp_path / "deep" / "copy")

    assert (made.branch, str(made.head)) == ("main", source.git("rev-parse", "HEAD"))
    assert git(made.path, "diff-files") == ""
    assert git(made.path, "status", "--short", "--branch") == "## main...rad/main"
    assert (made.path / "link").read_text() == "text"
    assert fsck(made.path) == []


def test_a_checkout_has_the_canonical_tags(tmp_path, laptop):
    checkout(laptop.storage, load_fixture(laptop.storage, "rules"), tmp_path / "copy")
    assert git(tmp_path / "copy", "tag").split() == ["light", "qa/1", "v1.0"]


def test_a_checkout_overwrites_nothing(tmp_path, laptop, source):
    rid = laptop.found()
    (tmp_path / "dangling").symlink_to("nowhere")
    for target in (source.path, source.path / "README", tmp_path / "dangling"):
        with pytest.raises(WorkingCopyError, match="already exists"):
            checkout(laptop.storage, rid, target)
    (tmp_path / "empty").mkdir()
    assert (checkout(laptop.storage, rid, tmp_path / "empty").path / "README").read_text() == "first"


def test_there_is_nothing_to_check_out_without_a_quorum(tmp_path, laptop, mirror):
    rid = load_fixture(laptop.storage, "diverged")
    with pytest.raises(StorageError, match="not in storage"):
        checkout(mirror.storage, rid, tmp_path / "copy")
    mirror.fetch(rid, laptop)
    with pytest.raises(WorkingCopyError, match="no quorum for refs/heads/main"):
        checkout(mirror.storage, rid, tmp_path / "copy")


def refuses(tmp_path, peer, rid, tree, complaint):
    """Make `tree` the canonical one, and see that checking it out writes nothing anywhere."""
    peer.push(rid, {MAIN: peer.repository(rid).objects.add([(COMMIT, commit_of(tree))])[0]})
    before = set(tmp_path.rglob("*"))
    with pytest.raises(RadkitError, match=complaint):
        checkout(peer.storage, rid, tmp_path / "copy")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    "name", [".git", ".GIT", ".git. ", "git~1", ".git::$INDEX_ALLOCATION", ".g\u200cit", "a\\.git", "..", "."]
)
def test_a_tree_cannot_write_into_git_or_above_itself(tmp_path, laptop, name):
    rid = laptop.found()
    commit = laptop.commit(rid, "hostile", files={b"inner": {name.encode(): {b"config": b"evil"}}})
    refuses(tmp_path, laptop, rid, laptop.repository(rid).objects.root(commit), "not safe to write")


def test_a_link_cannot_lead_a_file_astray(tmp_path, laptop):
    rid = laptop.found()
    objects = laptop.repository(rid).objects
    (blob,) = objects.add([(BLOB, b"..")])
    (tree,) = objects.add([(TREE, b"120000 a\0" + blob + b"100644 a/escaped\0" + blob)])
    refuses(tmp_path, laptop, rid, tree, "not safe to write|malformed")


def test_a_checkout_that_fails_half_way_is_removed(tmp_path, laptop):
    rid = laptop.found()
    commit = laptop.commit(rid, "long", files={b"a": b"fine", b"x" * 300: b"too long a name"})
    refuses(tmp_path, laptop, rid, laptop.repository(rid).objects.root(commit), "File name too long")


@pytest.mark.parametrize(
    ("limit", "value", "complaint"),
    [
        ("MAX_FILES", 1000, "more than 1000 files"),
        ("MAX_TOTAL_PATH_BYTES", 1000, "more than 1,000 bytes"),
        ("MAX_DEPTH", 30, "not safe to write"),
    ],
)
def test_a_tree_that_unfolds_without_end_is_refused(tmp_path, laptop, monkeypatch, limit, value, complaint):
    monkeypatch.setattr(checkout_module, limit, value)
    rid = laptop.found()
    objects = laptop.repository(rid).objects
    tree = objects.root(laptop.ref(rid, MAIN))
    for _ in range(40):
        (tree,) = objects.add([(TREE, b"40000 a\0" + tree + b"40000 b\0" + tree)])
    refuses(tmp_path, laptop, rid, tree, complaint)
