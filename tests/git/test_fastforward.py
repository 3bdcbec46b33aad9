"""Updating a working copy from storage. Git itself judges the outcome."""

import os
import random
import shutil

import pytest
from dulwich.index import Index

from radkit.git.checkout import Entry, checkout, index_entry
from radkit.git.errors import WorkingCopyError
from radkit.git.fastforward import fast_forward
from radkit.git.identity.document import CANONICAL_REFS
from radkit.git.publish import publish
from radkit.protocol.ids import Oid
from tests.support.repos import MAIN, Source, fsck, git

FILES = {"README": "first", "docs/guide": "text", "docs/old/notes": "text", "same": "text"}


class Project:
    """A repository that is published, and a working copy of it."""

    def __init__(self, folder, peer):
        self.peer = peer
        self.source = Source(folder / "notes")
        self.source.commit(FILES)
        self.rid = publish(peer.storage, self.source.path).rid
        self.copy = checkout(peer.storage, self.rid, folder / "copy").path

    def publish(self, files, remove=()):
        for name in remove:
            self.source.git("rm", "-r", name)
        head = self.source.commit(files)
        publish(self.peer.storage, self.source.path)
        return head

    def pull(self):
        return fast_forward(self.peer.storage, self.copy)

    def git(self, *arguments):
        return git(self.copy, *arguments)

    def write(self, name, text="mine"):
        (self.copy / name).parent.mkdir(parents=True, exist_ok=True)
        (self.copy / name).write_text(text)

    def status(self):
        return self.git("status", "--short", "--branch", "--ignored").splitlines()

    def refuses(self, complaint):
        before = contents(self.copy), (self.copy / ".git/index").read_bytes(), self.git("rev-parse", "HEAD")
        with pytest.raises(WorkingCopyError, match=complaint):
            self.pull()
        after = contents(self.copy), (self.copy / ".git/index").read_bytes(), self.git("rev-parse", "HEAD")
        assert after == before


def contents(folder):
    def content(path):
        if path.is_symlink():
            return path.readlink()
        return (path.read_bytes(), os.access(path, os.X_OK)) if path.is_file() else None

    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    return {name: content(path) for name, path in paths.items() if name.parts[0] != ".git"}


@pytest.fixture
def project(tmp_path, laptop):
    return Project(tmp_path, laptop)


def test_an_update_needs_no_git_and_is_what_git_would_have_made(project, monkeypatch):
    (project.source.path / "link").symlink_to("docs/")
    (project.source.path / "same").chmod(0o755)
    first = project.git("rev-parse", "HEAD")
    head = project.publish(
        {"README/inside": "a folder", "docs/old": "a file", "caf\udce9": ""}, FILES.keys() - {"same"}
    )

    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        result = project.pull()

    assert (result.branch, result.head, result.moved) == ("main", head, True)
    assert project.git("diff-files") == ""
    assert project.status() == ["## main...rad/main"]
    assert contents(project.copy) == contents(project.source.path)
    assert project.git("rev-parse", "main@{1}") == first
    assert fsck(project.copy) == []
    assert not project.pull().moved


def test_any_tree_can_follow_any_other(project):
    chance = random.Random(1)

    def fill(folder, depth):
        for path in (folder / name for name in ("a", "a.b", "c")):
            match chance.randrange(5 if depth else 4):
                case 1 | 2:
                    path.write_text(chance.choice("xy"))
                    path.chmod(chance.choice([0o644, 0o755]))
                case 3:
                    path.symlink_to(chance.choice(["a", "c", "nowhere"]))
                case 4:
                    path.mkdir()
                    (path / "keep").touch()
                    fill(path, depth - 1)

    top = project.source.path / "docs"
    for _ in range(15):
        shutil.rmtree(top)
        top.mkdir()
        fill(top, 2)
        project.publish({"docs/keep": ""})
        project.pull()
        assert contents(project.copy) == contents(project.source.path)
        assert project.status() == ["## main...rad/main"]


def test_a_folder_gives_way_to_a_new_file_only_once_it_is_empty(project):
    project.write("new/mine")
    project.publish({"new": "theirs"})
    project.refuses("new/mine")
    (project.copy / "new/mine").unlink()
    project.pull()
    assert (project.copy / "new").read_text() == "theirs"


def test_work_that_is_not_in_the_way_stays(project):
    project.write("same")
    project.write("staged")
    project.git("add", "staged")
    project.write("planned")
    project.git("add", "--intent-to-add", "planned")
    project.write("docs/old/untracked")
    before = project.status()
    project.publish({"README": "second"}, remove=["docs/old"])
    project.pull()
    assert (project.copy / "README").read_text() == "second"
    assert project.status() == [*before[:-1], "?? docs/old/"]


def edit(name):
    return lambda project: project.write(name)


def stage_only(name):
    """The user's version is in the index alone."""

    def prepare(project):
        project.write(name)
        project.git("add", name)
        (project.copy / name).unlink()

    return prepare


def ignore(project):
    project.write("new")
    project.write(".git/info/exclude", "new")


def link_a_folder(project):
    (project.copy / "docs").rename(project.copy / "elsewhere")
    (project.copy / "docs").symlink_to("elsewhere")


@pytest.mark.parametrize(
    ("prepare", "name"),
    [
        (edit("README"), "README"),
        (edit("docs/old/notes"), "docs/old/notes"),
        (edit("new"), "new"),
        (edit("new/inside"), "new/inside"),
        (edit("folder"), "folder"),
        (edit("docs/old/deep/untracked"), "docs/old/deep"),
        (ignore, "new"),
        (stage_only("README"), "README"),
        (stage_only("folder"), "folder"),
        (stage_only("docs/old/staged"), "docs/old/staged"),
        (link_a_folder, "docs"),
        (lambda project: os.mkfifo(project.copy / "new"), "new"),
        (lambda project: (project.copy / "README").chmod(0o755), "README"),
        (lambda project: project.git("rm", "README"), "README"),
        (lambda project: project.git("update-index", "--skip-worktree", "README"), "README"),
    ],
)
def test_work_that_is_in_the_way_stops_everything(project, prepare, name):
    prepare(project)
    head = project.publish({"README": "second", "new": "", "folder/file": "", "docs/old": ""}, ["docs/old"])
    project.refuses(f"your changes to '{name}'\\. .* as rad/main")
    assert project.git("rev-parse", "rad/main") == str(head)


def test_an_edit_in_the_instant_of_the_index_is_still_seen_afterwards(project):
    project.git("config", "core.trustctime", "false")
    instant = (1_700_000_000, 1_700_000_000)
    os.utime(project.copy / "same", instant)
    project.git("update-index", "--refresh")
    project.write("same", "mine")
    for name in ("same", ".git/index"):
        os.utime(project.copy / name, instant)
    project.publish({"README": "second"})
    project.pull()
    assert project.status()[1:] == [" M same"]


def conflict(project):
    project.write("same", "stashed")
    project.git("stash")
    project.write("same", "staged")
    project.git("add", "same")
    with pytest.raises(RuntimeError, match="CONFLICT"):
        project.git("stash", "pop")


@pytest.mark.parametrize(
    ("prepare", "complaint"),
    [
        (lambda project: project.git("commit", "--allow-empty", "--message=Mine"), "main has commits"),
        (lambda project: project.git("checkout", "--detach"), "detached HEAD"),
        (lambda project: project.git("checkout", "-b", "side"), "'side' is not a canonical branch"),
        (lambda project: project.git("update-ref", "MERGE_HEAD", "HEAD"), "is unfinished"),
        (conflict, "unresolved conflicts"),
        (lambda project: project.git("update-index", "--split-index"), "its index is"),
        (lambda project: project.git("sparse-checkout", "set", "--sparse-index"), "its index is"),
        (lambda project: os.truncate(project.copy / ".git/index", 40), "its index is"),
        (lambda project: project.git("update-index", "--index-version=4"), "its index is"),
        (edit(".git/index.lock"), "index is locked"),
    ],
)
def test_a_state_that_is_for_git_to_resolve_is_explained(project, prepare, complaint):
    prepare(project)
    project.publish({"README": "second"})
    project.refuses(complaint)


def test_a_branch_that_is_ahead_is_left_alone(project):
    project.git("commit", "--allow-empty", "--message=Mine")
    assert not project.pull().moved
    assert project.status() == ["## main...rad/main [ahead 1]"]


def test_an_unsafe_name_is_refused(project, laptop):
    files = {b"README": b"second", b".GIT": {b"config": b"text"}}
    commit = laptop.commit(project.rid, "unsafe", laptop.ref(project.rid, MAIN), files=files)
    laptop.push(project.rid, {MAIN: commit})
    project.refuses("not safe to write")


def test_an_interrupted_update_can_be_run_again(project):
    project.publish({"README": "second", "new": ""}, remove=["docs"])
    project.write(".git/refs/heads/main.lock")
    with pytest.raises(WorkingCopyError, match="main is locked"):
        project.pull()
    (project.copy / ".git/refs/heads/main.lock").unlink()
    (project.copy / "new").unlink()
    assert project.pull().moved
    assert project.status() == ["## main...rad/main"]


def test_a_submodule_keeps_its_files(project):
    def point_at(commit):
        project.source.git("update-index", "--add", "--cacheinfo", f"160000,{commit},module")
        (project.source.path / "module").mkdir(exist_ok=True)
        project.publish({})
        project.pull()
        assert project.git("rev-parse", ":module") == commit

    point_at("ab" * 20)
    project.write("module/code")
    point_at("cd" * 20)
    project.publish({"module": "a file"}, remove=["module"])
    project.refuses("'module/code'")
    project.publish({}, remove=["module"])
    project.pull()
    assert project.status()[1:] == ["?? module/"]


@pytest.mark.parametrize("spelling", ["false", "Off"])
def test_the_executable_bit_is_ignored_where_git_ignores_it(project, spelling):
    project.git("config", "core.filemode", spelling)
    (project.copy / "README").chmod(0o755)
    project.publish({"README": "second"})
    assert project.pull().moved


@pytest.mark.parametrize("kind", ["worktree", "no commits", "shallow"])
def test_other_layouts_of_working_copy(tmp_path, project, kind):
    project.publish({"same": "so that a shallow clone lacks something"})
    project.pull()
    url, other = project.git("remote", "get-url", "rad"), tmp_path / "other"
    if kind == "worktree":
        project.git("worktree", "add", "--track", "-b", "side", other, "rad/main")
    elif kind == "shallow":
        project.git("clone", "--depth=1", project.copy.as_uri(), other)
    else:
        Source(other)
    if kind != "worktree":
        git(other, "remote", "add", "rad", url)
    project.copy = other

    head = project.publish({"README": "second"})
    project.pull()
    assert project.git("rev-parse", "HEAD") == str(head)
    assert project.status()[1:] == []
    assert contents(project.copy) == contents(project.source.path)


def test_a_linked_work_tree_is_not_taken_for_the_main_one(tmp_path, project):
    main, linked = project.copy, tmp_path / "linked"
    project.git("config", "core.worktree", main)  # As in any submodule.
    project.git("worktree", "add", "--track", "-b", "side", linked, "rad/main")
    project.publish({"README": "second"})
    fast_forward(project.peer.storage, linked / "docs")
    assert [(folder / "README").read_text() for folder in (main, linked)] == ["first", "second"]


def test_a_folder_that_poses_as_a_repository_cannot_send_files_elsewhere(tmp_path, project):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    config = f'[core]\nworktree = {elsewhere}\n[remote "rad"]\nurl = rad://{project.rid.bare}\n'
    posing = {"config": config, "HEAD": f"ref: {MAIN}\n", "objects/keep": "", "refs/heads/.keep": ""}
    project.publish({f"docs/{name}": text for name, text in posing.items()})
    project.pull()
    with pytest.raises(WorkingCopyError, match="bare repository"):
        fast_forward(project.peer.storage, project.copy / "docs")
    assert contents(elsewhere) == {}


def test_a_shallow_clone_that_lacks_what_a_merge_needs_is_told_so(tmp_path, project):
    project.source.git("branch", "old")
    project.publish({"same": "second"})
    project.pull()
    url, shallow = project.git("remote", "get-url", "rad"), tmp_path / "shallow"
    project.git("clone", "--depth=1", project.copy.as_uri(), shallow)
    git(shallow, "remote", "add", "rad", url)
    project.copy = shallow
    project.source.git("checkout", "old")
    project.source.commit({"side": ""})
    project.source.git("checkout", "main")
    project.source.git("merge", "old")
    project.publish({"README": "second"})
    project.refuses("git fetch --unshallow")


def test_a_file_of_four_gibibytes_fits_in_the_index(project):
    os.truncate(project.copy / "same", 4 << 30)
    index = Index(project.copy / ".git/index")
    index[b"same"] = index_entry(project.copy / "same", Entry(0o100644, Oid(b"\1" * 20)))
    index.write()
    assert project.git("ls-files", "--stage", "same").split()[1] == "01" * 20


def test_new_tags_arrive_and_none_is_moved(project, laptop):
    rules = {"rules": {"refs/tags/*": {"allow": "delegates", "threshold": 1}}}
    laptop.revise(
        project.rid, payload=laptop.identity(project.rid).current.document.payload | {CANONICAL_REFS: rules}
    )
    project.git("tag", "v1")
    ours, theirs = project.git("rev-parse", "v1"), project.publish({"README": "second"})
    laptop.push(project.rid, {"refs/tags/v1": theirs, "refs/tags/v2": theirs})
    project.pull()
    assert project.git("rev-parse", "v1", "rad/tags/v1", "v2").split() == [ours, str(theirs), str(theirs)]
