"""Repositories for tests: the recorded fixtures, Git repositories to publish, and fetches without a network.

laptop, seed = Peer(tmp_path, "laptop"), Peer(tmp_path, "seed")
source = Source(tmp_path / "notes")
source.commit({"README": "hello"})
rid = publish(laptop.storage, source.path).rid
seed.fetch(rid, laptop)
"""

import hashlib
import json
import os
import queue
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

from radkit.git import refnames
from radkit.git.fetch import fetch
from radkit.git.identity.author import Author
from radkit.git.identity.change import Accept
from radkit.git.identity.document import PROJECT, Document, embedded_blob
from radkit.git.pack.format import BLOB, TAG, object_id
from radkit.git.serve import serve
from radkit.git.settle import evaluate_identity, settle
from radkit.git.signing import sign_namespace, write_sigrefs
from radkit.git.storage import Storage
from radkit.git.transaction import Transaction
from radkit.git.writing import CommitDraft
from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.policy import Following, Policies, Seeding
from radkit.protocol.signing import Signer
from radkit.protocol.worker import FetchError, FetchOptions, FetchRequest
from radkit.trace.bus import Bus
from radkit.trace.events.worker import NamespaceJudged, WorkerWarned

FIXTURES = Path(__file__).parents[1] / "data" / "repos"
PUBLIC_FIXTURES = ("single", "quorum", "diverged", "handover", "rules")
MAIN = "refs/heads/main"

_GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_AUTHOR_NAME": "laptop",
    "GIT_AUTHOR_EMAIL": "laptop@example.invalid",
    "GIT_COMMITTER_NAME": "laptop",
    "GIT_COMMITTER_EMAIL": "laptop@example.invalid",
}


def git(folder, *arguments):
    """Run Git without the user's settings, and return all that it prints."""
    command = ["git", "-C", folder, *map(str, arguments)]
    done = subprocess.run(command, env=_GIT_ENVIRONMENT, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise RuntimeError(f"{command} exited with status {done.returncode}:\n{done.stdout}{done.stderr}")
    return (done.stdout + done.stderr).strip()


def git_refs(folder):
    """Every ref as Git sees it, by name, with ids as text."""
    lines = git(folder, "for-each-ref", "--format=%(refname) %(objectname)").splitlines()
    return dict(line.split(" ") for line in lines)


def fsck(folder):
    """What `git fsck` complains of: nothing, for a sound repository."""
    lines = git(folder, "fsck", "--full", "--strict", "--no-dangling", "--no-progress").splitlines()
    return [line for line in lines if not line.startswith("notice:")]


def signer_named(name):
    return Signer(hashlib.sha256(name.encode()).digest())


def fixture_record(name):
    """What the reference made of a fixture."""
    return json.loads((FIXTURES / f"{name}.json").read_text())


def load_fixture(storage, name):
    """Put a fixture into a `Storage`, or into the storage folder at a path. Returns its id."""
    rid = RepoId.parse(fixture_record(name)["rid"])
    folder = (storage.path if isinstance(storage, Storage) else storage) / rid.bare
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--bare", "--template=", "--initial-branch=main")
    git(folder, "fetch", "--quiet", FIXTURES / f"{name}.bundle", "refs/*:refs/*")
    return rid


class Source:
    """A user's Git repository, made by Git itself."""

    def __init__(self, path, branch="main"):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", f"--initial-branch={branch}")

    def git(self, *arguments):
        return git(self.path, *arguments)

    def commit(self, files):
        """Commit text or bytes under each name, and return the commit's id."""
        for name, content in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", f"Change {len(files)} files")
        return Oid.parse(self.git("rev-parse", "HEAD"))


class MemoryChannel:
    """One end of a stream between two threads."""

    def __init__(self, inbox, outbox):
        self._inbox, self._outbox = inbox, outbox
        self.sent = []

    @property
    def is_readable(self):
        return not self._inbox.empty()

    def receive(self):
        try:
            data = self._inbox.get(timeout=30)
        except queue.Empty:
            raise FetchError("timeout", "the peer went silent") from None
        if not data:
            self._inbox.put(data)
        return data

    def send(self, data):
        self.sent.append(bytes(data))
        self._outbox.put(bytes(data))

    def send_eof(self):
        self._outbox.put(b"")


def channel_pair():
    there, back = queue.SimpleQueue(), queue.SimpleQueue()
    return MemoryChannel(back, there), MemoryChannel(there, back)


class Peer:
    """A node's storage and key, with everything above them left out."""

    def __init__(self, folder, name, signer=None):
        self.signer = signer or signer_named(name)
        self.nid = self.signer.nid
        self.storage = Storage(folder / name, self.signer, name)
        self.author = Author(self.signer, name)
        self.policies = Policies(default=Seeding("allow", "all"))
        self.bus = Bus(name, size=None)
        self.tracer = self.bus.tracer("test")
        self.channel = None
        """Its end of its latest stream."""

    def events(self, kind):
        return [event for event in self.bus.since() if isinstance(event, kind)]

    def verdict(self, owner):
        """The latest verdict on a namespace and its reason, in one line."""
        event = [each for each in self.events(NamespaceJudged) if each.namespace == str(owner.nid)][-1]
        return f"{event.verdict}: {event.reason}" if event.reason else event.verdict

    def warnings(self):
        return [event.warning for event in self.events(WorkerWarned)]

    def set_policies(self, scope="all", follow=(), block=()):
        following = {peer.nid: Following("allow") for peer in follow}
        following |= {peer.nid: Following("block") for peer in block}
        self.policies = Policies(default=Seeding("allow", scope), following=following)

    # Fetching.

    def serve(self, channel):
        serve(self.storage, channel, lambda: self.policies, self.tracer)

    def fetch(self, rid, server, announced=None, **options):
        """Fetch from `server` everything in scope, or the namespaces of the `announced` peers."""
        self.channel, server.channel = channel_pair()

        def answer(channel):
            with suppress(FetchError):
                server.serve(channel)
            channel.send_eof()

        refs = None
        if announced is not None:
            tips = server.storage.inspect(rid).sigrefs
            refs = frozenset(RefsAt(peer.nid, tips.get(peer.nid, Oid(bytes(20)))) for peer in announced)
        thread = threading.Thread(target=answer, args=[server.channel])
        thread.start()
        try:
            return self.fetch_over(self.channel, rid, server, refs, **options)
        finally:
            self.channel.send_eof()
            thread.join()

    def fetch_over(self, channel, rid, server, refs=None, **options):
        request = FetchRequest(1, rid, server.nid, refs, FetchOptions(**options))
        return fetch(self.storage, channel, request, self.policies, self.tracer)

    def fail_to_fetch(self, rid, server, announced=None, **options):
        """Fetch, expecting a failure that changes no ref and leaves no folder. Returns the error."""

        def state():
            return list(self.storage.path.glob("*")), self.repository(rid) and self.refs(rid)

        before = state()
        with pytest.raises(FetchError) as failure:
            self.fetch(rid, server, announced, **options)
        assert state() == before
        return failure.value

    # Looking.

    def path(self, rid):
        return self.storage.path / rid.bare

    def repository(self, rid):
        return self.storage.open(rid)

    def refs(self, rid):
        return self.repository(rid).refs.starting_with("refs/")

    def ref(self, rid, name, owner=None):
        """A top-level ref, or one in the namespace of `owner`."""
        return self.repository(rid).refs.get(refnames.namespace(owner.nid) + name if owner else name)

    def identity(self, rid):
        repository = self.repository(rid)
        return evaluate_identity(repository.objects, rid, Transaction(repository.refs))

    # Writing straight into storage, as `rad` does.

    def found(self, delegates=(), threshold=1, name="project", payload=None):
        """Make a repository with one commit on `main`. This peer is the first delegate. Returns its id."""
        project = {"name": name, "description": "", "defaultBranch": "main"}
        nids = (self.nid, *(peer.nid for peer in delegates))
        document = Document(nids, threshold, {PROJECT: project} | (payload or {}))
        rid = RepoId(object_id(BLOB, document.encode()))
        with self.storage.draft(rid) as draft:
            root = self.author.propose(draft.objects, document, "Initial revision", when=1_700_000_000)
            self.storage.admit(draft)
        identity = dict.fromkeys((refnames.IDENTITY, refnames.ROOT, refnames.identity_cob(root)), root)
        self.push(rid, identity | {MAIN: self.commit(rid, "first")})
        return rid

    def commit(self, rid, text, *parents, files=None):
        """Store a commit that no ref points at yet. The same arguments give the same id."""
        draft = CommitDraft(files or {b"README": text.encode()})
        objects = self.repository(rid).objects
        return draft.write(objects, author="a <a@example.invalid>", message=text, parents=parents, when=1)

    def tag(self, rid, name, commit):
        text = f"object {commit}\ntype commit\ntag {name}\ntagger a <a@example.invalid> 1 +0000\n\n{name}\n"
        return self.repository(rid).objects.add([(TAG, text.encode())])[0]

    def push(self, rid, changes, by=None):
        """Move or delete refs in this peer's namespace, or in that of `by`. Returns the new signed refs."""
        repository, signer = self.repository(rid), (by or self).signer
        root = {} if refnames.ROOT in changes else {refnames.ROOT: self.identity(rid).root}

        def plan(refs):
            tip = sign_namespace(repository, refs, signer, root | changes)
            settle(repository, refs, lambda warning: None)
            return tip

        return repository.change(plan)

    def advance(self, rid, text, by=None):
        """Push one more commit to `main`, and return it."""
        commit = self.commit(rid, text, self.ref(rid, MAIN, by or self) or self.ref(rid, MAIN))
        self.push(rid, {MAIN: commit}, by)
        return commit

    def revise(self, rid, by=None, **changes):
        """Propose a change to the current identity document, and return the revision."""
        identity = self.identity(rid)
        document = msgspec.structs.replace(identity.current.document, **changes)
        objects = self.repository(rid).objects
        revision = (by or self).author.propose(
            objects, document, "Revise", identity.current.id, identity.tips()
        )
        self.push(rid, {refnames.identity_cob(identity.root): revision}, by)
        return revision

    def accept(self, rid, revision, by=None):
        identity, objects, author = self.identity(rid), self.repository(rid).objects, (by or self).author
        action = Accept(str(revision), author.endorse(embedded_blob(objects, revision)))
        vote = author.write(objects, action, "Accept revision", identity.tips())
        self.push(rid, {refnames.identity_cob(identity.root): vote}, by)

    def sign(self, rid, entries, *parents, by=None):
        """Put any list at all, well signed, at the tip of a namespace's signed refs."""
        owner = by or self
        tip = write_sigrefs(self.repository(rid).objects, owner.signer, entries, parents)
        self.tamper(rid, {refnames.SIGREFS: tip}, owner)
        return tip

    def signed_list(self, rid, owner=None):
        """A namespace's refs, as its signed refs would list them."""
        refs = self.repository(rid).refs.of((owner or self).nid)
        return {name: oid for name, oid in refs.items() if name != refnames.SIGREFS}

    def tamper(self, rid, changes, owner=None):
        """Move or delete refs without signing anything, as a dishonest peer can."""
        prefix = refnames.namespace(owner.nid) if owner else ""
        self.repository(rid).change(lambda refs: [refs.set(prefix + name, changes[name]) for name in changes])
