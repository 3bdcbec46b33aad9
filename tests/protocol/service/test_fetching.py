import pytest

from radkit.protocol.ids import RepoId
from radkit.protocol.policy import Following, Seeding
from radkit.protocol.service import commands
from radkit.protocol.wire.messages import InventoryAnnouncement, RefsAnnouncement
from radkit.protocol.worker import Fetched, FetchError, FetchOptions, RefUpdate
from tests.support.service import ME, A, B, C, Table, X, Y, Z, oid, repo

TIMEOUT = FetchError("timeout", "silence")


@pytest.fixture
def table():
    table = Table(stored=[repo(rid, A=1) for rid in (X, Y, Z)], seeded=[X, Y, Z], scope="followed")
    table.connect(A)
    table.connect(B)
    table.sent.clear()
    return table


def test_new_refs_are_fetched_from_their_announcer_and_announced_in_turn(table):
    table.receive(B, table.refs(A, X, 2))
    assert [(fetch.remote, fetch.refs) for fetch in table.fetches] == [(A.nid, {(A.nid, oid(2))})]
    table.finish(repo(X, A=2))
    assert table.heard(B, RefsAnnouncement)[-1].refs == ((A.nid, oid(2)),)
    assert table.service.fetcher.state.active == {}


def test_a_clone_is_announced_as_inventory_and_then_refs():
    table = Table(seeded=[X])
    table.connect(A)
    table.receive(A, table.inventory(A, X, Y))
    assert [(fetch.rid, fetch.refs) for fetch in table.fetches] == [(X, None)]
    table.sent.clear()
    table.finish(repo(X, A=1))
    assert [type(message) for message in table.heard(A)] == [InventoryAnnouncement, RefsAnnouncement]


def test_every_decision_not_to_fetch_has_its_reason(table):
    table.receive(A, table.node(C))
    table.ask(commands.SetSeeding(Y, None))
    table.ask(commands.SetSeeding(Z, Seeding("block")))
    for announcement in (
        table.refs(A, X, 1, age=3),
        table.refs(A, X, 5, of=ME, age=2),
        table.refs(A, X, 2, of=B, age=1),
        table.refs(A, Y, 2),
        table.refs(A, Z, 2),
        table.refs(C, X, 2, of=A),
    ):
        table.receive(A, announcement)
    table.ask(commands.SetFollowing(C.nid, Following("block")))
    table.receive(A, table.refs(A, X, 2, of=C))
    assert table.fetches == []
    assert table.reasons("service.fetch-skipped") == [
        *("up-to-date", "up-to-date", "out-of-scope", "not-seeded", "blocked", "not-connected", "blocked")
    ]


def test_following_a_node_brings_what_it_announced_before(table):
    table.receive(B, table.refs(B, X, 2))
    table.ask(commands.SetFollowing(B.nid, Following("allow")))
    table.wait(6)
    assert [fetch.refs for fetch in table.fetches] == [{(B.nid, oid(2))}]


def test_a_caller_hears_at_once_why_a_fetch_cannot_start(table):
    unseeded = RepoId(bytes(20))
    assert table.ask(commands.Fetch(X, C.nid))[0].kind == "not-connected"
    assert table.ask(commands.Fetch(unseeded, A.nid))[0].kind == "not-seeded"


def test_a_queued_fetch_that_is_no_longer_wanted_makes_way_and_is_answered(table):
    table.ask(commands.Fetch(X, A.nid))
    unseeded = table.ask(commands.Fetch(Y, A.nid))
    table.receive(A, table.refs(A, X, 2))
    table.ask(commands.Fetch(Z, A.nid))
    table.ask(commands.SetSeeding(Y, None))
    table.finish(repo(X, A=2))
    assert [answer.kind for answer in unseeded] == ["not-seeded"]
    assert [fetch.rid for fetch in table.fetches] == [Z]


def test_a_disconnect_frees_the_repository_for_another_peer(table):
    from_a, from_b = (table.ask(commands.Fetch(X, peer.nid)) for peer in (A, B))
    table.lose(A)
    table.finish(TIMEOUT)  # The cancelled worker's result.
    assert ([answer.kind for answer in from_a], from_b) == (["reset"], [])
    assert table.service.fetcher.state.active[X].remote == B.nid


def test_a_success_that_comes_after_its_cancel_is_still_learnt(table):
    table.receive(A, table.refs(A, X, 2))
    table.lose(A)
    table.finish(repo(X, A=2))
    assert table.heard(B, RefsAnnouncement)[-1].refs == ((A.nid, oid(2)),)


def test_a_failed_fetch_is_retried_ever_more_slowly_until_it_works(table):
    table.receive(A, table.refs(A, X, 2))
    for delay in (1, 2, 4, 8):
        table.finish(TIMEOUT)
        table.wait(delay - 0.001)
        assert table.fetches == []
        table.wait(0.001)
    table.finish(repo(X, A=2))
    table.wait(100)
    assert table.fetches == []


def test_a_fetch_that_was_cut_off_is_taken_up_when_the_peer_returns_with_no_news(table):
    table.receive(A, table.refs(A, X, 2))
    table.lose(A)
    table.finish(TIMEOUT)
    table.wait(30)
    table.connect(A)
    assert [fetch.rid for fetch in table.fetches] == [X]


def test_a_peer_that_is_behind_us_is_asked_only_once(table):
    table.receive(B, table.refs(B, X, 0, of=A))
    table.finish(repo(X, A=1))
    table.wait(100)
    assert table.fetches == []


def test_the_sync_task_clones_what_was_seeded_after_its_inventory_came():
    table = Table(seeded=[Y])
    table.connect(A)
    table.receive(A, table.inventory(A, X))
    table.ask(commands.SetSeeding(X, Seeding("allow")))
    table.wait(6)
    assert [fetch.rid for fetch in table.fetches] == [X]
    assert [(event.rid, event.reason) for event in table.events("service.fetch-skipped")] == [
        (str(Y), "no-seed")
    ]


def test_an_inventory_larger_than_the_queue_is_mirrored_whole():
    rids = [RepoId(number.to_bytes(20)) for number in range(300)]
    table = Table(seedingPolicy={"default": "allow"})
    table.connect(A)
    table.receive(A, table.inventory(A, *rids))
    finished = 0
    while table.fetches:
        table.finish(repo(table.fetches[0].rid, A=1))
        finished += 1
    table.wait(1)
    assert finished == len(rids)
    assert sorted(table.heard(A, InventoryAnnouncement)[-1].inventory) == rids


def test_a_caller_that_left_is_not_answered(table):
    answers = table.ask(commands.Fetch(X, A.nid))
    table.service.callers.abandon(answers.append)
    table.finish(TIMEOUT)
    assert (answers, len(table.events("fetcher.waiter-left"))) == ([], 1)


def test_a_fetch_has_the_configured_limits_unless_its_caller_brings_others():
    limits = {"fetchTimeout": 7, "fetchPackReceive": "1 MiB", "fetchConcurrency": 2}
    table = Table(
        seeded=[X, Y, Z], limits=limits, fetch={"signedReferences": {"featureLevel": {"minimum": "root"}}}
    )
    table.connect(A)
    table.ask(commands.Fetch(X, A.nid))
    table.ask(commands.Fetch(Y, A.nid, timeout=9, minimum_level="parent"))
    table.ask(commands.Fetch(Z, A.nid))
    assert [fetch.options for fetch in table.fetches] == [
        FetchOptions(7, 1 << 20, "root"),
        FetchOptions(9, 1 << 20, "parent"),
    ]


def test_a_success_adds_a_route_to_its_source_and_records_the_tips_for_the_reference():
    table = Table(seeded=[X])
    table.connect(A)
    table.ask(commands.Fetch(X, A.nid))
    table.finish(repo(X, A=1))
    table.wait(1)
    assert X in table.saves[-1].routes[A.nid]
    assert table.saves[-1].sigrefs == {(X, A.nid): oid(1)}


def test_a_fetch_that_changed_nothing_is_not_announced():
    table = Table(stored=[repo(X, A=1)], seeded=[X])
    table.connect(A)
    table.ask(commands.Fetch(X, A.nid))
    table.sent.clear()
    table.finish(Fetched(repo(X, A=1), False, (A.nid,), (RefUpdate("ref", oid(1), oid(1)),)))
    assert table.sent == []


def test_a_fetch_that_finds_the_repository_private_takes_it_out_of_the_inventory():
    table = Table(stored=[repo(X, A=1)], seeded=[X])
    table.connect(A)
    table.receive(A, table.refs(A, X, 2))
    table.stored[X] = repo(X, public=False, A=1)
    table.finish(FetchError("private", "it has turned private"))
    assert table.heard(A, InventoryAnnouncement)[-1].inventory == ()
