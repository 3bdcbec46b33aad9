"""What the observer concludes from the socket alone, on a clock that the tests move."""

import msgspec
import pytest

from radkit.analysis.checks import findings
from radkit.analysis.explain import explain
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.analysis.reference.socket.events import SocketEvents
from radkit.analysis.reference.socket.leaks import LeakJudge
from radkit.analysis.reference.socket.polls import Poll, record_changes
from radkit.control import events as theirs
from radkit.control.replies import Debug, Session
from radkit.trace.events import service
from radkit.trace.model import fold
from tests.support.control import EVENT_LINES
from tests.support.story import DOCS, LAPTOP, MIRROR, NOTES, SEED


class Observer:
    def __init__(self):
        self.observed = ObservedNode(LAPTOP, 0)
        self.observed.watch("socket")
        self.judge, self.subscribed = LeakJudge(self.observed), SocketEvents(self.observed)
        self.events = []

    def poll(
        self, second, active=((NOTES, SEED),), *, channels=0, link="inbound", queued=(), since=0, **metrics
    ):
        """By default: a marker without a stream, on a session whose direction may be stale."""
        debug = {
            "outboxSize": 0,
            "fetching": {
                "active": [{"rid": rid, "from": peer} for rid, peer in active],
                "queued": [{"rid": rid, "nid": peer} for rid, peer in queued],
            },
            "rateLimiter": [],
            "events": {},
            "metrics": {
                "openChannels": channels,
                "peers": {peer: {"outboundConnectionAttempts": 1, **metrics} for peer in (SEED, MIRROR)},
            },
        }
        state = {"connected": {"since": since}}
        sessions = [
            {"nid": nid, "link": link, "addr": "127.0.0.1:1", "state": state} for nid in (SEED, MIRROR)
        ]
        self.observed.emitter.advance(int(second * 1e9))
        poll = Poll(msgspec.convert(debug, Debug), msgspec.convert(sessions, list[Session]))
        record_changes(self.observed, poll)
        self.judge.take(poll, len(self.subscribed.uploads))

    @property
    def model(self):
        self.events += self.observed.emitter.take()
        return fold(self.events)

    def leaks(self, healed=False):
        return [(f.certainty, f.rid) for f in findings(self.model, healed=healed) if f.check == "marker-leak"]


@pytest.fixture
def observer():
    return Observer()


def test_a_marker_without_a_stream_is_a_likely_leak_after_two_seconds(observer):
    observer.poll(0)
    observer.poll(1.9)
    assert observer.leaks() == []
    observer.poll(2, queued=[(NOTES, MIRROR)])
    assert observer.leaks() == [("likely", NOTES)]
    assert "queued" in findings(observer.model)[0].blocked[1]
    assert "probably" in explain(observer.model, NOTES)[0].summary


@pytest.mark.parametrize(
    "looks",
    [
        lambda second: {"channels": 1},
        lambda second: {"channels": 1, "receivedGitBytes": second},
        lambda second: {"link": "outbound"},
        lambda second: {"sentFetchRequests": second},
        lambda second: {"active": [(NOTES, SEED), (DOCS, MIRROR)], "channels": 1},
    ],
    ids=["stalled", "slow", "being-stored", "one-fetch-after-another", "no-telling-which"],
)
def test_what_only_resembles_a_leak_is_not_called_one(observer, looks):
    for second in range(100):
        observer.poll(second, **looks(second))
    assert "likely" not in dict(observer.leaks(healed=True))


@pytest.mark.parametrize("received", [0, 1000], ids=["stalled", "slow"])
def test_a_transfer_with_a_stream_is_not_even_doubted(observer, received):
    for second in range(9):
        observer.poll(second, channels=1, receivedGitBytes=second * received)
    assert findings(observer.model) == []


def test_a_leak_beside_a_stalled_transfer_leaves_both_in_doubt_until_bytes_come(observer):
    both = [(NOTES, SEED), (DOCS, MIRROR)]
    observer.poll(0, both, channels=1)
    assert observer.leaks() == []
    observer.poll(2, both, channels=1)
    assert observer.leaks() == [("unknown", NOTES), ("unknown", DOCS)]
    observer.poll(3, both, channels=2, receivedGitBytes=500)
    assert observer.leaks() == []


def test_a_marker_on_a_sound_session_is_suspected_in_the_end(observer):
    observer.poll(0, link="outbound")
    observer.poll(2, link="outbound")
    assert observer.leaks() == [("unknown", NOTES)]
    observer.poll(120, link="outbound")
    assert observer.leaks() == [("likely", NOTES)]


def test_an_upload_does_not_hide_a_leak(observer):
    observer.subscribed.take(theirs.UploadPack(pack_progress=theirs.Upload(DOCS, MIRROR, transmitted=1)))
    observer.poll(0, channels=1)
    observer.poll(2, channels=2)
    assert observer.leaks() == [("likely", NOTES)]


@pytest.mark.parametrize(
    ("event", "healed"),
    [
        (theirs.RefsFetched(SEED, NOTES, ()), []),
        (theirs.PeerDisconnected(SEED, "command"), [("likely", NOTES)]),
    ],
)
def test_a_result_withdraws_the_verdict_and_a_cancel_heals_it(observer, event, healed):
    observer.poll(0)
    observer.poll(2)
    observer.subscribed.take(event)
    assert (observer.leaks(), observer.leaks(healed=True)) == ([], healed)


def test_a_queued_fetch_keeps_its_id_and_shows_its_progress(observer):
    observer.poll(0, channels=1, queued=[(DOCS, SEED)], receivedGitBytes=100)
    [queued] = observer.model.nodes[LAPTOP].queued
    observer.poll(1, [(DOCS, SEED)], channels=1, receivedGitBytes=600)
    node = observer.model.nodes[LAPTOP]
    assert [(fetch.id, fetch.size) for fetch in node.active.values()] == [(queued, 500)]
    assert [fetch.ended_by for fetch in node.ended.values()] == ["unknown"]


def test_a_session_that_was_renewed_between_two_polls_is_a_new_connection(observer):
    connections = []
    for second, since in [(0, 0), (5, 0), (10, 8), (15, 8)]:
        observer.poll(second, active=(), since=since)
        connections.append(observer.model.nodes[LAPTOP].sessions[SEED].conn)
    assert connections[0] == connections[1] != connections[2] == connections[3]


def test_a_repository_is_not_called_up_to_date_by_someone_who_has_only_just_looked(observer):
    observer.observed.emitter.emit(service.RepositoryKnown("notes", True, 1, rid=NOTES))
    [explanation] = explain(observer.model, NOTES)
    assert explanation.up_to_date is None


def test_the_recorded_events_tell_of_a_clone_a_pull_and_a_lost_link(observer):
    for line in EVENT_LINES:
        observer.subscribed.take(theirs.decode_event(line))
    node = observer.model.nodes[LAPTOP]
    assert list(node.aliases.values()) == ["node-b"]
    assert [event.clone for event in observer.events if event.name == "service.fetched"] == [True, False]
    assert [session.reason for session in node.sessions.values()] == ["connection reset"]
    assert observer.subscribed.uploads == set()
