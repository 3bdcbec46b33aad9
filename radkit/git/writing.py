"""Making the small commits that Radicle itself writes: signed refs and identity changes."""

import time
from collections.abc import Mapping, Sequence

from dulwich.objects import Blob, Commit, RawObjectID, ShaFile, Tree, sha_to_hex

from radkit.git.pack.objects import Objects
from radkit.protocol.ids import Oid

Files = Mapping[bytes, "bytes | Files"]
"""What a tree holds: for each name, a file's content or another tree's."""

_FILE_MODE, _TREE_MODE = 0o100644, 0o040000


class CommitDraft:
    """A commit in the making. Its tree's id is known from the start, so that it can be signed."""

    def __init__(self, files: Files) -> None:
        self._parts: list[ShaFile] = []
        self._tree = self._add_tree(files)
        self.tree = Oid.parse(self._tree.id.decode())

    def write(
        self,
        objects: Objects,
        *,
        author: str,
        message: str,
        parents: Sequence[Oid],
        when: int | None = None,
        gpgsig: bytes | None = None,
    ) -> Oid:
        commit = Commit()
        commit.tree = self._tree.id
        commit.parents = [sha_to_hex(RawObjectID(parent)) for parent in parents]
        commit.author = commit.committer = author.encode()
        commit.author_time = commit.commit_time = int(time.time()) if when is None else when
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = f"{message}\n".encode()
        commit.gpgsig = gpgsig
        return objects.add([*self._parts, commit])[-1]

    def _add_tree(self, files: Files) -> Tree:
        tree = Tree()
        for name, content in files.items():
            if isinstance(content, bytes):
                self._parts.append(blob := Blob.from_string(content))
                tree.add(name, _FILE_MODE, blob.id)
            else:
                tree.add(name, _TREE_MODE, self._add_tree(content).id)
        self._parts.append(tree)
        return tree
