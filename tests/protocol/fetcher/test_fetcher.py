from collections import Counter

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from radkit.protocol.fetcher import (
    AlreadyFetching,
    FetcherService,
    FetcherState,
    QueueAtCapacity,
    Queued,
    Started,
)
from radkit.protocol.ids import NodeId, Oid, RefsAt, RepoId
from radkit.protocol.worker import FetchError, FetchOptions
from radkit.trace.bus import Bus

A, B, C = (NodeId(bytes([n]) * 32) for n in range(3))
X, Y, Z = (RepoId(bytes([n]) * 20) for n in range(3))


def refs(remote, number):
    return frozenset({RefsAt(remote, Oid(bytes([number]) * 20))})


def test_the_same_request_joins_and_any_other_waits():
    state = FetcherState()
    started = state.fetch(X, A, refs(A, 1))
    assert isinstance(started, Started)
    assert state.fetch(X, A, refs(A, 1)) == AlreadyFetching(started.request)
    assert isinstance(state.fetch(X, A), Queued)
    assert isinstance(state.fetch(X, B), Queued)
    assert isinstance(state.fetch(Y, A), Queued)
    assert isinstance(state.fetch(Z, B), Started)


def test_a_full_queue_refuses_but_still_merges_and_other_peers_go_on():
    state, answers = FetcherState(), []
    fetcher = FetcherService(state)
    rids = [RepoId(number.to_bytes(20)) for number in range(130)]
    outcomes = [fetcher.fetch(rid, A, subscriber=answers.append) for rid in rids]
    assert Counter(map(type, outcomes)) == {Started: 1, Queued: 128, QueueAtCapacity: 1}
    assert [answer.kind for answer in answers] == ["queue-full"]
    assert fetcher.fetch(rids[5], A) == outcomes[5]
    assert isinstance(fetcher.fetch(rids[-1], B), Started)


def test_merging_keeps_the_newest_of_each_namespace_and_the_wider_options():
    state = FetcherState()
    state.fetch(X, A)
    first = state.fetch(Y, A, refs(A, 1) | refs(B, 1), FetchOptions(9, 100, "parent")).request
    merged = state.fetch(Y, A, refs(A, 2), FetchOptions(5, 200, "root")).request
    assert (merged.id, merged.refs, merged.options) == (
        first.id,
        refs(A, 2) | refs(B, 1),
        FetchOptions(9, 200, "root"),
    )
    state.fetch(Y, A)
    assert state.fetch(Y, A, refs(A, 3)).request.refs is None


def test_a_busy_repository_does_not_hold_up_the_rest_of_a_queue():
    state = FetcherState()
    state.fetch(X, B)
    running = state.fetch(Z, A).request
    state.fetch(X, A)
    state.fetch(Y, A)
    assert state.dequeue(A) is None
    state.fetched(running)
    assert state.dequeue(A).rid == Y


def test_a_late_result_cannot_end_a_newer_fetch_from_the_same_peer():
    fetcher, old_answers, new_answers = FetcherService(), [], []
    old = fetcher.fetch(X, A, subscriber=old_answers.append).request
    fetcher.cancel(A, "reset")
    new = fetcher.fetch(X, A, subscriber=new_answers.append).request
    assert not fetcher.fetched(old, FetchError("timeout", "late"))
    assert fetcher.state.active == {X: new}
    assert ([answer.kind for answer in old_answers], new_answers) == (["reset"], [])


def test_a_caller_who_wants_everything_hears_only_of_its_own_fetch():
    fetcher, answers = FetcherService(), []
    partial = fetcher.fetch(X, A, refs(A, 1)).request
    fetcher.fetch(X, A, subscriber=answers.append)
    fetcher.fetched(partial, FetchError("timeout", "first"))
    assert answers == []
    full = fetcher.state.start(fetcher.state.dequeue(A)).request
    fetcher.fetched(full, FetchError("timeout", "second"))
    assert [answer.reason for answer in answers] == ["second"]


class FetcherRules(RuleBasedStateMachine):
    """In any order of commands: one fetch to a repository, one end to a fetch, one answer to a caller."""

    peers = st.sampled_from([A, B, C])

    def __init__(self):
        super().__init__()
        self.bus = Bus(size=None)
        self.state = FetcherState(concurrency=2, capacity=2, tracer=self.bus.tracer("test"))
        self.fetcher = FetcherService(self.state)
        self.ever_started = []
        self.running = {}
        self.callers = []

    def begin(self, request):
        assert request.rid not in {other.rid for other in self.running.values()}
        self.ever_started.append(request)
        self.running[request.id] = request

    @rule(rid=st.sampled_from([X, Y, Z]), peer=peers, wanted=st.sampled_from([None, refs(A, 1), refs(B, 2)]))
    def fetch(self, rid, peer, wanted):
        answers = []
        outcome = self.fetcher.fetch(rid, peer, wanted, subscriber=answers.append)
        self.callers.append((outcome.request, answers))
        if isinstance(outcome, Started):
            self.begin(outcome.request)

    @precondition(lambda self: self.ever_started)
    @rule(data=st.data())
    def result_arrives_however_late(self, data):
        request = data.draw(st.sampled_from(self.ever_started))
        was_running = self.running.pop(request.id, None) is not None
        assert self.fetcher.fetched(request, FetchError("timeout", str(request.id))) == was_running

    @rule(peer=peers)
    def cancel(self, peer):
        self.fetcher.cancel(peer, "gone")
        self.running = {id: request for id, request in self.running.items() if request.remote != peer}

    @rule(peer=peers)
    def dequeue(self, peer):
        if request := self.state.dequeue(peer):
            self.begin(self.state.start(request).request)

    @invariant()
    def markers_are_the_running_fetches(self):
        assert {request.id for request in self.state.active.values()} == self.running.keys()
        assert all(
            load <= 2 for load in Counter(request.remote for request in self.running.values()).values()
        )
        assert all(0 < len(queue) <= 2 for queue in self.state.queues.values())

    @invariant()
    def callers_are_answered_when_their_own_fetch_has_ended(self):
        queued = {request.id for queue in self.state.queues.values() for request in queue.values()}
        for request, answers in self.callers:
            assert len(answers) == (request.id not in queued | self.running.keys())
            assert all(answer.reason == str(request.id) for answer in answers if answer.kind == "timeout")

    def teardown(self):
        for peer in (A, B, C):
            self.cancel(peer)
        cleared = [event.fetch for event in self.bus.since() if event.name == "marker.cleared"]
        assert sorted(cleared) == sorted(request.id for request in self.ever_started)
        assert all(len(answers) == 1 for _, answers in self.callers)


TestFetcherRules = FetcherRules.TestCase
TestFetcherRules.settings = settings(
    max_examples=80, stateful_step_count=40, derandomize=True, deadline=None, database=None
)
