"""Clones and pulls. Unless a row says otherwise, both nodes are of the same kind.

A large clone is between new nodes in every round, so neither has anything cached from the round before.
For any clone, the nodes have done what they do after a start: a radkit server has walked its repositories,
small ones too, before the timing begins. Only `unprepared_clones` times that walk.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

from radkit.control.events import RefsFetched
from radkit.control.replies import FetchSucceeded
from radkit.protocol.ids import RepoId
from tests.benchmarks.inputs import repositories
from tests.benchmarks.inputs.repositories import OWNER, check_copy, owner_in
from tests.benchmarks.meter import Stopwatch, settle
from tests.benchmarks.model import OutcomeError, Row, expect, workload

PATIENCE = 300
AGAIN = Row("… the next clone from that server", target=1)


def prepare_clone(client, server, rid):
    """Seed only once the server's inventory has been heard, or that would start the clone early."""
    client.connect(server)
    settle(client, server)
    client.client.seed(rid)


def clone(client, server, rid):
    reply = client.client.fetch(rid, server.nid, timeout=PATIENCE, patience=PATIENCE)
    if not isinstance(reply, FetchSucceeded) or not reply.clone:
        raise OutcomeError(f"{client} did not clone {rid}: {str(reply)[:200]}")


def timed_clone(client, server, rid):
    client.connect(server)
    stopwatch = Stopwatch(client, server)
    client.client.seed(rid)  # Any sooner, and the inventory or the sync task could start the clone early.
    with stopwatch.lap():
        clone(client, server, rid)
    sample = stopwatch.sample()
    check_copy(server.storage(rid), client.storage(rid))
    return sample


def clones(stage, repository, count=1, client_side=None):
    """In each round a new server is cloned from by `count` new nodes, one after the other."""
    while True:
        server, samples = stage.host("seed", repository), []
        with stage.running(server):
            for _ in range(count):
                client = stage.host("laptop")
                with stage.running(client, side=client_side):
                    samples.append(timed_clone(client, server, repository.rid))
        yield samples


def unprepared_clones(stage, repository, client_side=None):
    """The repository reaches the storage of a running server, as by `rad init`, and is cloned at once."""
    while True:
        server, client = stage.host("seed", seed_all=True), stage.host("laptop")
        with stage.running(server), stage.running(client, side=client_side):
            repository.copy_to(server.storage(repository.rid))
            sample = timed_clone(client, server, repository.rid)
        yield [sample]


def await_fetched(events, rids):
    waiting, deadline = set(rids), time.monotonic() + PATIENCE
    while waiting:
        if events.ended or time.monotonic() > deadline:
            raise OutcomeError(f"{len(waiting)} repositories were never fetched")
        waiting -= {event.rid for event in events.read(1) if isinstance(event, RefsFetched)}


class Follower:
    """The owner of a small project, and a node that has cloned it and pulls what the owner announces."""

    def __init__(self, stage):
        repository = repositories.project(700)
        self.rid = repository.rid
        self.owner, self.seed = stage.host("laptop", repository, key=OWNER.seed), stage.host("seed")
        self.owner.rad("checkout", self.rid)
        (self.copy,) = self.owner.folder.glob("project-*")
        self._numbers = count()
        stage.start(self.owner, self.seed)
        prepare_clone(self.seed, self.owner, self.rid)
        clone(self.seed, self.owner, self.rid)
        self._events = stage.enter_context(self.seed.client.subscribe())

    def pull(self):
        self.owner.client.announce_refs(self.rid, [self.owner.nid])
        await_fetched(self._events, [self.rid])

    def push(self):
        """Push with Git, which is kept from telling the node."""
        self.owner.commit(self.copy.name, f"Note {next(self._numbers)}\n", "src/part0/file0.txt")
        hidden = {"RAD_SOCKET": str(self.owner.folder / "absent.sock")}
        self.owner.git("push", "--quiet", "--force", "rad", "main", cwd=self.copy, environment=hidden)

    def timed_pulls(self):
        stopwatch = Stopwatch(self.owner, self.seed)
        for _ in range(5):
            self.push()
            self._events.read(0)
            with stopwatch.lap():
                self.pull()
            pushed = self.owner.git("rev-parse", "HEAD", cwd=self.copy).strip()
            expect(self.seed.head(self.rid), pushed, "the follower's head")
        return stopwatch.sample()


@workload(Row("One new commit, from `announceRefsFor` to the follower's `refsFetched`", target=2), rounds=7)
def pull(stage):
    follower = Follower(stage)
    while True:
        yield [follower.timed_pulls()]


def _small_projects():
    return [repositories.project(700, seed) for seed in range(60)]


def small_clones(stage, *, is_prepared):
    projects = _small_projects()
    server, client = (
        stage.host("seed", *(projects if is_prepared else []), seed_all=True),
        stage.host("laptop"),
    )
    stage.start(server, client)
    if not is_prepared:
        for project in projects:
            project.copy_to(server.storage(project.rid))
    client.connect(server)
    while projects:
        stopwatch = Stopwatch(client, server)
        batch = [projects.pop() for _ in range(6)]
        for project in batch:
            client.client.seed(project.rid)
            with stopwatch.lap():
                clone(client, server, project.rid)
        sample = stopwatch.sample()
        for project in batch:
            project.check_copy(client)
        yield [sample]


@workload(Row("Clone of 700 objects", target=2), rounds=10)
def clone_small(stage):
    return small_clones(stage, is_prepared=True)


@workload(Row("A new seed mirrors 60 such repositories", target=2), rounds=3)
def mirror(stage):
    projects = _small_projects()
    while True:
        server, client = stage.host("seed", *projects), stage.host("mirror", seed_all=True)
        with stage.running(server, client), client.client.subscribe() as events:
            stopwatch = Stopwatch(client, server)
            with stopwatch.lap():
                client.client.connect(server.address)
                await_fetched(events, [project.rid for project in projects])
            sample = stopwatch.sample()
        for project in projects:
            project.check_copy(client)
        yield [sample]


@workload(Row("Clone of a real history", target=1), AGAIN, needs_history=True)
def clone_real(stage):
    return clones(stage, repositories.real(stage.history), count=2)


@workload(Row("Clone of a generated history of 42,000 objects", target=1), AGAIN)
def clone_generated(stage):
    return clones(stage, repositories.project(42_000), count=2)


@workload(Row("Serving the real history to the reference", target=1), AGAIN, needs_history=True)
def serve_real(stage):
    return clones(stage, repositories.real(stage.history), count=2, client_side="reference")


@workload(Row("Serving the generated history to the reference", target=1), AGAIN)
def serve_generated(stage):
    return clones(stage, repositories.project(42_000), count=2, client_side="reference")


@workload(Row("Clone of 700 objects", target=2), rounds=10)
def unprepared_small(stage):
    return small_clones(stage, is_prepared=False)


@workload(Row("Clone of the real history", target=1), needs_history=True)
def unprepared_real(stage):
    return unprepared_clones(stage, repositories.real(stage.history))


@workload(Row("Clone of the generated history", target=1))
def unprepared_generated(stage):
    return unprepared_clones(stage, repositories.project(42_000))


@workload(Row("Serving the real history to the reference", target=1), needs_history=True)
def unprepared_serve_real(stage):
    return unprepared_clones(stage, repositories.real(stage.history), client_side="reference")


@workload(Row("Serving the generated history to the reference", target=1))
def unprepared_serve_generated(stage):
    return unprepared_clones(stage, repositories.project(42_000), client_side="reference")


@workload(Row("Clone of 300 namespaces", target=1), rounds=3)
def clone_namespaces(stage):
    return clones(stage, repositories.many_namespaces(300))


@workload(Row("Clone of 3,000 branches and tags", target=1), rounds=3)
def clone_refs(stage):
    return clones(stage, repositories.many_refs(3_000))


@workload(Row("Clone of 4 binary files of 32 MiB", target=1), rounds=3)
def clone_binaries(stage):
    return clones(stage, repositories.binaries(4, 32 << 20))


@workload(Row("Clone of 3,000 versions of a file, in deep delta chains", target=1), rounds=3)
def clone_deltas(stage):
    return clones(stage, repositories.deep_deltas(3_000))


@workload(Row("Eight nodes clone 14,000 objects at once", target=1), rounds=3)
def clone_together(stage):
    repository = repositories.project(14_000)
    while True:
        server, clients = stage.host("seed", repository), [stage.host("laptop") for _ in range(8)]
        with stage.running(server, *clients), ThreadPoolExecutor(len(clients)) as pool:
            for client in clients:
                client.connect(server)
            stopwatch = Stopwatch(server, *clients)
            for client in clients:
                client.client.seed(repository.rid)
            with stopwatch.lap():
                for cloning in [pool.submit(clone, client, server, repository.rid) for client in clients]:
                    cloning.result()
            sample = stopwatch.sample()
        for client in clients:
            repository.check_copy(client)
        yield [sample]


@workload(
    Row("One new commit, after 1,000 small pulls", target=1),
    Row("Clone from a node that has made those pulls", target=1),
    rounds=3,
    is_slow=True,
)
def aged(stage):
    follower = Follower(stage)
    writer = owner_in(
        follower.owner.home
    )  # Far quicker than `git push`, and writes loose objects as it does.
    for number in range(1_000):
        writer.advance(RepoId.parse(follower.rid), f"Note {number}")
        follower.pull()
    follower.owner.git("fetch", "--quiet", "rad", cwd=follower.copy)  # `rad` must know what a push replaces.
    while True:
        pulled, client = follower.timed_pulls(), stage.host("mirror")
        with stage.running(client):
            cloned = timed_clone(client, follower.seed, follower.rid)
        yield [pulled, cloned]
