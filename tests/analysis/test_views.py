from radkit.analysis import Trace
from radkit.analysis.checks import Scene
from radkit.analysis.history.excerpt import Excerpt
from radkit.analysis.history.when import When
from radkit.analysis.sources import MemorySource
from radkit.analysis.views.counts import PoolLoad, pool_load
from radkit.analysis.views.fetcher import fetch_rows, queue_rows, waiter_rows
from radkit.analysis.views.links import peer_rows
from radkit.analysis.views.markers import marker_rows, timelines
from radkit.analysis.views.messages import describe_message
from radkit.analysis.views.moments import last_moment
from radkit.analysis.views.onion import hops
from radkit.analysis.views.panes import pane_rows
from radkit.analysis.views.threads import reactor_health, worker_rows
from radkit.trace.events import reactor, service, wire, worker
from radkit.trace.model import fold
from radkit.trace.words import Names
from tests.support.story import DOCS, LAPTOP, NOTES, SECOND, SEED, Story, busy, leak_two


def at(node, now):
    return Scene(node, Names(), now)


def states(story, fetch_id=1):
    return " ".join(hop.state for hop in hops(story.node.fetch(fetch_id)))


def test_the_onion_lights_up_hop_by_hop():
    story = Story().connect()
    request = story.start()
    assert states(story) == "done done done done current pending pending pending"
    story.finish(request)
    assert states(story) == "done done done done done done done done"
    times = [hop.time for hop in hops(story.node.fetch(1))]
    assert times == sorted(set(times))


def test_the_onion_marks_the_first_missing_hop_of_each_leak():
    assert states(leak_two()) == "done done done done done done done missing"
    story = Story()
    with story.turn():
        story.move(story.ask(), "reactor")
    assert states(story) == "done done done missing pending pending pending pending"


def test_the_onion_shows_a_cancel_as_another_way_out():
    story = Story().connect()
    story.start()
    story.disconnect()
    assert states(story) == "done done done done done skipped skipped skipped done"


def test_both_marker_timelines_follow_the_holders_to_a_leak():
    moment = last_moment(Trace(leak_two().events))
    (strip,) = timelines(moment.scene())
    (row,), _ = marker_rows(moment, 5)
    holds = [(hold.holder, hold.start) for hold in strip.holds if hold.holder != "reactor"]
    assert [holder for holder, _ in holds] == ["outbox", "channel", "worker", "result", "nobody"]
    assert [(holding.holder, holding.start.time) for holding in row.holdings] == holds
    assert strip.holds[-1].end == row.holdings[-1].end.time == moment.now


def test_a_peer_row_sets_belief_beside_fact():
    story = Story().connect()
    with story.turn():
        heard = story.emit(reactor.Reacted("Received", 70, conn=story.conns[SEED]))
    (row,) = peer_rows(at(story.node, story.events[heard - 1].time + 5))
    assert (row.session, row.wire, row.received, row.silent_ns, row.mismatch) == (
        "connected",
        "established",
        70,
        5,
        "",
    )
    assert row.is_really_connected()[0] is True
    (row,) = peer_rows(at(leak_two().node, SECOND))
    assert (row.session, row.wire) == ("connected", "")
    assert "still says connected" in row.mismatch


def test_rows_for_a_running_fetch_its_worker_and_what_waits():
    story = Story().connect()
    request = story.start(waiter=True)
    with story.turn():
        story.ask(DOCS, waiter=True)
    story.worker.emit(worker.Progressed(4000, 1, 2, **request.labels))
    node, now = story.node, story.now + 2 * SECOND
    (fetch,) = fetch_rows(at(node, now))
    assert (fetch.state, fetch.trigger, fetch.stage, fetch.waiters) == ("running", "command", "data", 1)
    assert (fetch.left_ns, round(fetch.rate)) == (28 * SECOND, 2000)
    assert [(row.rid, row.reason, row.behind_rid) for row in queue_rows(at(node, now))] == [
        (DOCS, "peer-busy", NOTES)
    ]
    assert [(row.role, row.size) for row in worker_rows(at(node, now))] == [("fetch", 4000)]
    assert [row.state for row in waiter_rows(at(node, now))] == ["waiting", "waiting"]
    assert pool_load([node, node]) == PoolLoad(busy=2, size=2 * node.pool_size, waiting=0)
    story.disconnect()
    assert [row.state for row in waiter_rows(at(story.node, now))] == ["reset", "reset"]


def test_the_caller_of_a_leaked_fetch_is_shown_as_stranded():
    node = leak_two().node
    assert [row.state for row in waiter_rows(at(node, SECOND))] == ["stranded"]
    assert [(row.state, row.holder) for row in fetch_rows(at(node, SECOND))] == [("leaked", "nobody")]


def test_a_table_of_several_nodes_has_the_trouble_first_and_is_filtered_by_node():
    model = fold([*Story(SEED, "seed").connect(LAPTOP).fetch(peer=LAPTOP).events, *leak_two().events])

    def table(text=""):
        return [
            (node, row.state) for node, row in pane_rows("fetches", model, model.time, Names(model), text)
        ]

    assert table() == [(LAPTOP, "leaked"), (SEED, "success")]
    assert table("node=seed") == [(SEED, "success")]


def test_a_table_of_the_past_is_filtered_by_names_that_came_later():
    story = Story().connect()
    story.start()
    until = When(story.now, "origin")
    story.now += SECOND
    story.emit(service.RepositoryKnown("late", True, 1, rid=NOTES))
    with Excerpt(MemorySource(story.events), until=until) as excerpt:
        [(_, row)] = pane_rows("fetches", *excerpt.state(), "repo=late")
    assert row.rid == NOTES


def test_the_reactor_is_idle_once_its_turns_are_past():
    node = busy(5).node
    health = reactor_health(at(node, node.time))
    assert (health.state, health.turns_per_second, health.seconds[-1].turns) == ("healthy", 11, 11)
    assert reactor_health(at(node, 10 * SECOND)).state == "idle"


def test_the_reactor_is_slow_only_when_doctor_says_so():
    story = Story()
    for expected in ("healthy", "healthy", "slow"):
        with story.turn(busy_ns=SECOND // 5):
            pass
        assert reactor_health(at(story.node, story.now)).state == expected
        assert bool(story.findings()) == (expected == "slow")


def test_a_message_is_decoded_from_its_event():
    ping = bytes.fromhex("000a00050002") + bytes(2)
    fields = describe_message(wire.MessageReceived("ping", len(ping), ping))
    assert "5" in fields.values()
    assert "rest" in describe_message(wire.MessageReceived("ping", len(ping), ping[:5]))
    assert describe_message(reactor.Lagged(1)) == {}
