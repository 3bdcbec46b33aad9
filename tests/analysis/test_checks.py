import pytest

from radkit.analysis.checks import findings
from radkit.protocol.ids import NodeId
from radkit.trace.events import fetcher, node, observer, reactor, service, wire, worker
from radkit.trace.events.base import Gap
from radkit.trace.model import fold
from tests.support.story import DOCS, LAPTOP, MIRROR, NOTES, SECOND, SEED, Story, busy, leak_two


def checks(found):
    return [(finding.check, finding.certainty) for finding in found]


def leaks(story, **options):
    return [finding for finding in story.findings(**options) if finding.check == "marker-leak"]


def test_a_healthy_node_has_no_finding_after_any_event():
    story = busy(2)
    request = story.start(waiter=True)
    with story.turn():
        story.ask(DOCS, waiter=True)
    story.disconnect()
    story.finish(request, "reset")
    events = story.events
    assert [count for count in range(len(events) + 1) if findings(fold(events[:count]), healed=True)] == []


def test_leak_two_names_the_step_the_disconnect_and_what_is_blocked():
    story = leak_two().connect(MIRROR)
    with story.turn():
        story.ask(peer=MIRROR, waiter=True)
    leak, session = story.findings()
    assert (leak.certainty, leak.cause, leak.rid, leak.peer) == ("proved", "leak-2", NOTES, SEED)
    assert "notes" in leak.summary
    assert "service.fetched" in leak.skipped
    assert "ignored the disconnect" in leak.evidence
    assert "dial in" in leak.remedy
    assert "queued" in leak.blocked[1]
    assert leak.blocked[2] == "2 callers waiting for an answer"
    assert (session.check, session.cause) == ("session-mismatch", "no-connection")


def test_a_leak_is_proved_in_the_turn_where_it_is_lost():
    events = leak_two().events
    assert not [f for f in findings(fold(events[:-1])) if f.check == "marker-leak"]
    assert findings(fold(events))[0].turn == events[-1].turn


def test_leak_one_is_a_fetch_dropped_for_want_of_a_connection():
    story = Story().connect()
    story.disconnect(cancel=False)
    with story.turn():
        story.move(story.ask(), "reactor")
    (leak,) = leaks(story)
    assert leak.cause == "leak-1"
    assert "ignored the disconnect" in leak.skipped


def test_a_full_channel_is_told_from_leak_one():
    story = Story().connect()
    with story.turn():
        story.move(story.ask(), "reactor")
    (leak,) = story.findings()
    assert leak.cause == "channel-full"
    assert "disconnect seed" in leak.remedy


@pytest.mark.parametrize(("cancel", "causes"), [(True, []), (False, ["leak-2"])])
def test_a_teardown_holds_the_marker_until_it_ends(cancel, causes):
    story = Story().connect()
    request = story.start()
    with story.turn():
        story.begin_teardown()
    story.finish(request, dropped=True)
    assert story.node.active[request.id].holder == "teardown"
    assert story.findings() == []
    with story.turn():
        story.end_teardown(cancel=cancel)
    assert [leak.cause for leak in leaks(story, healed=True)] == causes


def test_another_peers_teardown_holds_nothing():
    story = Story().connect().connect(MIRROR)
    request = story.start()
    with story.turn():
        story.begin_teardown(MIRROR)
    story.finish(request, dropped=True)
    assert len(leaks(story)) == 1


@pytest.mark.parametrize("cure", ["cancel", "restart"])
def test_a_healed_leak_is_reported_only_when_asked_for(cure):
    story = leak_two()
    if cure == "cancel":
        story.connect(link="inbound").disconnect()
    else:
        story.emit(node.NodeStarted("laptop", ""))
    assert story.findings() == []
    (leak,) = story.findings(healed=True)
    assert leak.healed
    assert cure in leak.remedy


def test_losing_any_stretch_of_a_healthy_trace_proves_nothing():
    story = busy(1)
    request = story.start(waiter=True)
    with story.turn():
        story.begin_teardown()
    story.finish(request, dropped=True)
    with story.turn():
        story.end_teardown()
    events = story.events
    for start in range(1, len(events)):
        for stop in range(start + 1, len(events)):
            gap = Gap(stop - start, seq=stop, node=LAPTOP)
            found = findings(fold([*events[:start], gap, *events[stop:]]), healed=True)
            assert set(checks(found)) == {("marker-leak", "unknown")}, (start, stop)


def test_a_leak_before_a_gap_is_unknown_until_something_queues_behind_it():
    story = leak_two()
    story.bus.seq += 10  # Events that no reader saw.
    story.connect(MIRROR)
    events = [event for event in story.events if not isinstance(event, Gap)]
    assert checks(findings(fold(events))) == [("marker-leak", "unknown")]
    with story.turn():
        story.ask(peer=MIRROR)
    events = [event for event in story.events if not isinstance(event, Gap)]
    assert ("marker-leak", "proved") in checks(findings(fold(events)))


def test_an_observers_suspicion_is_likely_and_can_be_withdrawn():
    story = Story()
    labels = {"fetch": 1, "rid": NOTES, "peer": SEED}
    story.emit(observer.Watching("socket"))
    story.emit(fetcher.MarkerSet(**labels))
    story.emit(observer.MarkerUnheld("likely", "no channel is open", **labels))
    (leak,) = story.findings()
    assert (leak.certainty, leak.evidence) == ("likely", "no channel is open.")
    assert "rad node stop" in leak.remedy
    story.emit(fetcher.MarkerMoved("unknown", **labels))
    assert story.findings(healed=True) == []


def test_a_waiter_whose_fetch_was_dropped_from_the_queue_is_stranded():
    story = Story().connect()
    first = story.start()
    with story.turn():
        story.ask(DOCS, waiter=True)
    with story.turn():
        story.fetcher.fetched(first, None)
        story.fetcher.state.dequeue(NodeId.parse(SEED))
        assert story.findings() == []
    (finding,) = story.findings()
    assert (finding.check, finding.rid) == ("stranded-waiter", DOCS)
    assert "without starting" in finding.evidence


def test_a_queue_with_nothing_in_its_way_is_stuck():
    story = Story().connect()
    first = story.start()
    with story.turn():
        story.ask(DOCS)
    story.finish(first)
    assert checks(story.findings()) == [("stuck-queue", "proved")]


def test_a_session_with_the_wrong_direction():
    (finding,) = Story().connect(link="outbound", believed="inbound").findings()
    assert (finding.check, finding.cause, finding.peer) == ("session-mismatch", "direction", SEED)


def test_a_connection_without_a_session():
    story = Story()
    with story.turn():
        story.emit(wire.ConnectionEstablished("inbound", "", conn=3, peer=SEED))
    assert [finding.cause for finding in story.findings()] == ["no-session"]


def test_a_stalled_fetch_is_slow_and_never_a_leak():
    story = Story().connect()
    request = story.start()
    assert story.findings(now=9 * SECOND) == []
    assert checks(story.findings(now=3600 * SECOND)) == [("slow-fetch", "proved")]
    story.now = 61 * SECOND
    story.worker.emit(worker.Progressed(1000, **request.labels))
    assert "moves at only" in story.findings()[0].summary
    story.worker.emit(worker.Progressed(100 << 20, **request.labels))
    assert story.findings() == []


def test_one_slow_turn_is_forgiven_and_several_are_not():
    story = Story()
    for expected in ([], [], ["slow-reactor"]):
        with story.turn(busy_ns=SECOND // 5):
            story.emit(reactor.Lagged(200))
        assert [finding.check for finding in story.findings()] == expected
    assert "step io" in story.findings()[0].evidence
    assert story.findings(now=62 * SECOND) == []


@pytest.mark.parametrize(
    ("reaction", "pause", "spins"),
    [(("Ended", 0), 0, True), (("Received", 10), 0, False), (("Ended", 0), SECOND, False)],
)
def test_spinning_is_many_quick_turns_that_do_nothing(reaction, pause, spins):
    story = Story().connect()
    for _ in range(600):
        story.now += pause
        with story.turn(commands=0):
            story.emit(reactor.Reacted(*reaction, conn=story.conns[SEED]))
    assert [(f.check, f.peer) for f in story.findings()] == ([("spinning-reactor", SEED)] if spins else [])


def test_a_peers_text_cannot_reach_the_terminal():
    story = leak_two()
    story.emit(service.NodeLearned("\x1b[2J\n\u202eevil", 2, peer=SEED))
    assert all(line.isprintable() for finding in story.findings() for line in finding.lines())
