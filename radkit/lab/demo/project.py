"""The Git repository that the demo publishes. It is written with dulwich, so no `git` program is needed."""

import time
from pathlib import Path
from random import Random

from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree
from dulwich.refs import HEADREF, Ref
from dulwich.repo import Repo

AUTHOR = b"radkit demo <demo@localhost>"
BRANCH = Ref(b"refs/heads/main")
FILE_MODE = 0o100644
PAGES_PER_COMMIT = 24
PAGE_SIZE = 80_000
"""Pages are random digits, which compress badly, so a pack is large enough to be watched on its way."""


class Project:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.files: dict[str, bytes] = {}
        """What the newest commit holds."""
        self.commits = 0
        self._parents: list[ObjectID] = []
        with Repo.init(str(path), mkdir=True) as repo:
            repo.refs.set_symbolic_ref(HEADREF, BRANCH)

    def commit(self) -> str:
        """Write all the pages anew, and return the commit's id."""
        self.commits += 1
        digits = Random(self.commits)
        self.files["README.md"] = f"# Notes\n\nEdition {self.commits}.\n".encode()
        for page in range(1, PAGES_PER_COMMIT + 1):
            self.files[f"page-{page:02}.txt"] = digits.randbytes(PAGE_SIZE // 2).hex("\n", 32).encode()

        tree = Tree()
        objects: list[ShaFile] = [tree]
        for name, content in self.files.items():
            objects.append(Blob.from_string(content))
            tree.add(name.encode(), FILE_MODE, objects[-1].id)
        commit = self._commit_of(tree)
        with Repo(str(self.path)) as repo:
            for one in (*objects, commit):
                repo.object_store.add_object(one)
            repo.refs[BRANCH] = commit.id
        self._parents = [commit.id]
        return commit.id.decode()

    def _commit_of(self, tree: Tree) -> Commit:
        commit = Commit()
        commit.tree, commit.parents = tree.id, self._parents
        commit.author = commit.committer = AUTHOR
        commit.author_time = commit.commit_time = int(time.time())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"Write edition {self.commits}\n".encode()
        return commit
