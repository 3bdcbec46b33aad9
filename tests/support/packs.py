"""Histories made by real `git`, and packs made by hand so that they can be as wrong as a test needs."""

import os
import random
import struct
import subprocess
import zlib
from hashlib import sha1

from dulwich.object_format import SHA1
from dulwich.pack import pack_object_header

from radkit.git.client import Conversation
from radkit.git.pack.format import BLOB, COMMIT, TREE, object_id
from radkit.git.pack.incoming import Incoming
from radkit.git.pack.objects import Objects
from radkit.git.pack.skimmer import Skimmer
from radkit.git.server import read_request, upload_pack
from radkit.protocol.ids import RepoId
from radkit.trace.tracer import Tracer
from tests.support.pipes import served_by

RID = RepoId(bytes(range(20)))
WHO = b"a <a@example.com> 1700000000 +0000"
_ENVIRONMENT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}


class Bare:
    """A bare repository, seen both through `git` and through `Objects`."""

    def __init__(self, path):
        self.path = path
        path.mkdir(exist_ok=True)
        self.git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        self.objects = Objects(path / "objects")
        self._commits = 0

    def git(self, *arguments, feed=b""):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "-C", self.path, *arguments]
        result = subprocess.run(command, input=feed, capture_output=True, env=os.environ | _ENVIRONMENT)
        assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
        return result.stdout

    def tip(self, name="main"):
        return bytes.fromhex(self.git("rev-parse", name).decode())

    def refs(self, prefixes=()):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").decode().splitlines()
        return {name: bytes.fromhex(oid) for name, oid in map(str.split, lines)}

    def reachable(self, *revisions):
        lines = self.git("rev-list", "--objects", *revisions).splitlines()
        return {bytes.fromhex(line[:40].decode()) for line in lines}

    def stored(self):
        lines = self.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
        return {bytes.fromhex(line.decode()) for line in lines}

    def files(self):
        return sorted(path.name for path in (self.path / "objects").rglob("*") if path.is_file())

    def pack(self, *revisions, options=("--delta-base-offset",)):
        feed = "".join(f"{revision}\n" for revision in revisions).encode()
        return self.git("pack-objects", "--revs", "--stdout", "--quiet", *options, feed=feed)

    def verify(self, *tips):
        """Have Git check every object, every pack with its index, and all that `tips` reach."""
        self.git("fsck", "--full", "--strict", *(tip.hex() for tip in tips))
        for index in self.path.glob("objects/pack/*.idx"):
            self.git("verify-pack", index)

    def commit(self, *changes, branch="main", start=None, merge=None, step=60):
        """One commit for each of `changes`, which map paths to their new content, or to `None` to delete."""
        if start is None and f"refs/heads/{branch}" in self.refs():
            start = branch
        script = []
        for files in changes:
            self._commits += 1
            when = 1_700_000_000 + self._commits * step
            script.append(f"commit refs/heads/{branch}\ncommitter a <a@example.com> {when} +0000\n".encode())
            script.append(b"data 6\n%06d\n" % self._commits)
            for keyword, name in (("from", start), ("merge", merge)):
                if name:
                    script.append(f"{keyword} {self.tip(name).hex()}\n".encode())
            start = merge = None
            for path, data in files.items():
                if data is None:
                    script.append(f"D {path}\n".encode())
                else:
                    script.append(f"M 644 inline {path}\ndata {len(data)}\n".encode() + data + b"\n")
        self.git("fast-import", "--quiet", "--force", feed=b"".join(script))
        return self.tip(branch)

    def receive(self, pack, tips, trusted=()):
        with Incoming(self.objects, trusted) as incoming:
            incoming.receive([pack])
            incoming.check(tips)
            incoming.accept()

    def fetch(self, channel, wants, haves=()):
        """Fetch and accept, and return the ids that were in the pack."""
        with Incoming(self.objects, haves) as incoming:
            conversation = Conversation(channel, RID, 1 << 32, Tracer())
            conversation.fetch(wants, haves, incoming)
            conversation.end()
            incoming.check(wants)
            sent = set(incoming.packs()[-1].listing().ids)
            incoming.accept()
        return sent

    def serve(self, channel):
        upload_pack(read_request(channel), self.refs, self.objects, Tracer())

    def served(self):
        return served_by(self.serve)


def spy_on_reads(monkeypatch):
    """A list that gets the id of each commit and tree that a walk reads from now on."""
    reads = []
    for reader in (Skimmer, Incoming):

        def content(self, oid, kind, original=reader.content):
            reads.append(oid)
            return original(self, oid, kind)

        monkeypatch.setattr(reader, "content", content)
    return reads


def edits(count, seed=0, files=12):
    """Changes that each add a line to a file or two, so that Git stores them as deltas."""
    generator = random.Random(seed)
    paths = [f"part{number % 3}/inner{number % 2}/file{number}" for number in range(files)]
    texts = {path: generator.randbytes(300).hex().encode() for path in paths}
    changes = [dict(texts)]
    while len(changes) < count:
        chosen = generator.sample(paths, generator.randint(1, 2))
        for path in chosen:
            texts[path] += b"\n" + generator.randbytes(10).hex().encode()
        changes.append({path: texts[path] for path in chosen})
    return changes


def entry(kind, data, base=None):
    """`base` is a distance for kind 6 and an id for kind 7."""
    return bytes(pack_object_header(kind, base, len(data), SHA1)) + zlib.compress(data, 1)


def sealed(body):
    return body + sha1(body).digest()


def pack_of(*entries, count=None):
    return sealed(
        struct.pack(">4sII", b"PACK", 2, len(entries) if count is None else count) + b"".join(entries)
    )


def size_field(size):
    return bytes([size]) if size < 128 else bytes([size & 127 | 128]) + size_field(size >> 7)


def delta(base_size, result_size, instructions):
    return size_field(base_size) + size_field(result_size) + instructions


def copy(start, length):
    return b"\xff" + start.to_bytes(4, "little") + length.to_bytes(3, "little")


def appending(base, extra):
    """A delta that turns `base` into `base + extra`."""
    step = 1 << 23
    copies = b"".join(copy(at, min(step, len(base) - at)) for at in range(0, len(base), step))
    return delta(len(base), len(base) + len(extra), copies + bytes([len(extra)]) + extra)


def commit_of(tree, *parents):
    lines = [b"tree " + tree.hex().encode(), *(b"parent " + parent.hex().encode() for parent in parents)]
    return b"\n".join([*lines, b"author " + WHO, b"committer " + WHO, b"", b"message\n"])


def snapshot(content, *parents):
    """A commit of one file: its id, and the kinds and contents of the commit, its tree and its blob."""
    tree = b"100644 file\0" + object_id(BLOB, content)
    commit = commit_of(object_id(TREE, tree), *parents)
    return object_id(COMMIT, commit), [(COMMIT, commit), (TREE, tree), (BLOB, content)]


def whole(objects):
    return [entry(kind, data) for kind, data in objects]
