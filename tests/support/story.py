"""Traces told step by step, for moments that are hard to stop a real node at.

The fetcher and the bus are the real ones. The story plays the parts of the reactor, the wire and the workers.
"""

from contextlib import contextmanager

from radkit.analysis.checks import findings
from radkit.protocol.fetcher.service import FetcherService
from radkit.protocol.fetcher.state import FetcherState, Started
from radkit.protocol.ids import NodeId, RepoId
from radkit.protocol.worker import FetchError
from radkit.trace.bus import Bus
from radkit.trace.events import fetcher, node, reactor, service, wire, worker
from radkit.trace.model import fold

LAPTOP, SEED, MIRROR = (str(NodeId(bytes([n]) * 32)) for n in (1, 2, 3))
NOTES, DOCS = (str(RepoId(bytes([n]) * 20)) for n in (200, 100))
SECOND = 1_000_000_000


class Story:
    def __init__(self, nid=LAPTOP, alias="laptop", ring=None):
        self.now = 0
        self.bus = Bus(nid, size=ring, clock=self._tick)
        self.tracer = self.bus.tracer("reactor")
        self.worker = self.bus.tracer("worker-1")
        self.fetcher = FetcherService(FetcherState(tracer=self.tracer))
        self.conns = {}
        self.emit(node.NodeStarted(alias, "/radkit/", 2))
        self.emit(service.NodeLearned("seed", 1, peer=SEED))
        self.emit(service.RepositoryKnown("notes", True, 1, rid=NOTES))

    def _tick(self):
        self.now += 1000
        return self.now

    def emit(self, event):
        return self.tracer.step(event)

    @property
    def events(self):
        return self.bus.since(0)

    @property
    def node(self):
        return fold(self.events).nodes[self.bus.node]

    def findings(self, **options):
        return findings(fold(self.events), **options)

    @contextmanager
    def turn(self, commands=1, busy_ns=5):
        self.bus.turn += 1
        self.tracer.cause = 0
        self.emit(reactor.TurnBegan("io"))
        yield
        self.emit(reactor.TurnEnded((0, 0, busy_ns, 0, 0), 0, commands, 0))

    def connect(self, peer=SEED, link="outbound", believed=None):
        conn = self.conns[peer] = self.bus.seq
        with self.turn():
            self.emit(wire.ConnectionOpened(link, "127.0.0.1:1", conn=conn))
            self.emit(wire.ConnectionEstablished(link, "127.0.0.1:1", conn=conn, peer=peer))
            self.emit(service.SessionChanged("connected", believed or link, "", conn=conn, peer=peer))
        return self

    def begin_teardown(self, peer=SEED):
        self.emit(wire.TeardownBegan("reset", "connection reset", conn=self.conns[peer], peer=peer))

    def end_teardown(self, peer=SEED, cancel=True):
        conn = self.conns.pop(peer)
        if cancel:
            self.emit(service.SessionChanged("removed", "outbound", "", conn=conn, peer=peer))
            self.fetcher.cancel(NodeId.parse(peer), "reset")
        else:
            self.emit(service.ServiceDeclined("disconnect", "another direction", conn=conn, peer=peer))
        self.emit(wire.TeardownEnded(conn=conn, peer=peer))

    def disconnect(self, peer=SEED, cancel=True):
        with self.turn():
            self.begin_teardown(peer)
            self.end_teardown(peer, cancel)

    def move(self, request, *holders):
        for holder in holders:
            self.emit(fetcher.MarkerMoved(holder, **request.labels))

    def ask(self, rid=NOTES, peer=SEED, waiter=False, trigger="command"):
        """Within a turn: ask for a fetch. One that starts goes into the outbox."""
        self.emit(service.FetchWanted(trigger, rid=rid, peer=peer))
        subscriber = (lambda result: None) if waiter else None
        outcome = self.fetcher.fetch(RepoId.parse(rid), NodeId.parse(peer), subscriber=subscriber)
        if isinstance(outcome, Started):
            self.move(outcome.request, "outbox")
        return outcome.request

    def start(self, rid=NOTES, peer=SEED, waiter=False):
        """Bring a fetch as far as a worker."""
        with self.turn():
            request = self.ask(rid, peer, waiter)
            self.move(request, "reactor")
            self.emit(wire.StreamOpened("fetch", conn=self.conns[peer], stream=4, **request.labels))
            self.move(request, "channel")
            self.worker.cause = self.tracer.cause
        self.worker.step(worker.TaskStarted("fetch", **request.labels))
        self.worker.step(fetcher.MarkerMoved("worker", **request.labels))
        self.worker.step(worker.StageBegan("data", **request.labels))
        return request

    def finish(self, request, failure=None, dropped=False):
        """Bring a worker's result home. A success is all the same to the fetcher."""
        self.worker.step(worker.TaskFinished("fetch", failure or "success", **request.labels))
        self.worker.step(fetcher.MarkerMoved("result", **request.labels))
        with self.turn():
            self.tracer.cause = self.worker.cause
            self.move(request, "reactor")
            if not dropped and self.fetcher.fetched(request, FetchError(failure, "why") if failure else None):
                failed = service.FetchFailed(failure, "why", **request.labels)
                self.emit(failed if failure else service.FetchSucceeded(False, 1, **request.labels))

    def fetch(self, rid=NOTES, peer=SEED, failure=None):
        self.finish(self.start(rid, peer), failure)
        return self


def leak_two():
    """A reset in mid-fetch that the service ignores, and then a result that finds no peer."""
    story = Story().connect()
    request = story.start(waiter=True)
    story.disconnect(cancel=False)
    story.finish(request, dropped=True)
    return story


def busy(fetches):
    """A healthy node that has fetched over and over."""
    story = Story().connect()
    for _ in range(fetches):
        story.fetch()
    return story
