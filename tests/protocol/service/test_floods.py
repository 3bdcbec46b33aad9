"""Keys cost nothing, so a peer can say a great deal that is well signed. What that may cost us."""

from radkit.protocol.address import Address
from radkit.protocol.ids import RepoId
from radkit.protocol.policy import Following
from radkit.protocol.service import address_book, commands, gossip_store, reporter
from radkit.protocol.service.clock import DAY
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.messages import MAX_INVENTORY, InventoryAnnouncement, Subscribe
from tests.support.service import EPOCH, ME, PUBLIC, A, B, C, Table, X, Y, Z, at, repo, strangers


def test_handshakes_that_were_all_let_in_cannot_pass_the_inbound_limit_together():
    table = Table(limits={"connection": {"inbound": 2}})
    crowd = strangers(5)
    assert all(table.service.accepts(PUBLIC) for _ in crowd)
    for peer in crowd:
        table.connect(peer, address=PUBLIC, greet=False)
    assert list(table.service.sessions) == [peer.nid for peer in crowd[:2]]
    assert [kind for _, kind in table.hangups] == ["limit"] * 3
    table.connect(A)
    assert table.context.connected(A.nid)


def test_dials_that_fail_at_once_do_not_race_through_the_address_book():
    table = Table(peers={"type": "dynamic"})
    table.connect(A)
    for port, peer in enumerate(strangers(200), start=1):
        table.receive(A, table.node(peer, addresses=[Address("127.0.0.1", port)]))

    def fail_every_dial():
        while dialled := [session for session in table.service.sessions.values() if session.nid != A.nid]:
            table.lose(dialled[0], "dial")

    table.wait(6)
    fail_every_dial()
    assert len(table.dials) == 64
    table.wait(30)
    fail_every_dial()
    assert len(set(table.dials)) == len(table.dials) == 128


def test_text_that_is_no_address_stays_out_of_the_address_book():
    table = Table()
    table.connect(A)
    odd = [Address(host, 1) for host in ("two words", "", "nul\0")]
    table.receive(A, table.node(B, addresses=[*odd, PUBLIC]))
    assert [known.address for known in table.context.address_book.nodes[B.nid].addresses] == [PUBLIC]


def test_a_flood_of_subscribes_is_answered_by_a_few_replays_and_the_last_one_is_not_lost():
    table = Table(relay="always")
    table.connect(A)
    table.connect(B, greet=False)
    table.receive(A, table.inventory(A, X))

    def replays():
        return sum(message.announcer == A.nid for message in table.heard(B, InventoryAnnouncement))

    table.wait(6)
    table.sent.clear()
    for _ in range(100):
        table.receive(B, Subscribe(Filter.everything(), 0))
    table.receive(B, Subscribe(Filter.of([X]), EPOCH * 2))
    assert replays() == 8
    assert table.service.sessions[B.nid].filter == Filter.of([X])
    table.wait(60)
    assert replays() == 9


def test_reconnecting_earns_a_stranger_no_more_replays():
    table = Table()
    for peer in strangers(20):
        table.connect(peer, address=PUBLIC, since=0)
        table.lose(peer)
    table.wait(60)
    assert len(table.events("service.subscribed")) == 8


def test_the_gossip_store_counts_the_routes_that_an_inventory_brings(monkeypatch):
    monkeypatch.setattr(gossip_store, "MAX_STORED_BYTES", 1 << 20)
    table = Table()
    table.connect(A)
    rids = [RepoId(number.to_bytes(20)) for number in range(MAX_INVENTORY)]
    for peer in strangers(8):
        table.receive(A, table.node(peer))
        table.receive(A, table.inventory(peer, *rids))
    assert len(table.context.routing) == 3 * MAX_INVENTORY
    assert "store-full" in table.reasons("service.ignored")


def test_a_full_gossip_store_still_hears_the_nodes_that_the_operator_chose(monkeypatch):
    monkeypatch.setattr(gossip_store, "MAX_STORED_BYTES", 0)
    table = Table(connect=[at(A)], seeded=[X])
    table.ask(commands.SetFollowing(B.nid, Following("allow")))
    table.connect(A, "outbound")
    table.receive(A, table.node(B))
    table.receive(A, table.node(C))
    assert table.context.address_book.nodes.keys() == {ME.nid, A.nid, B.nid}
    table.receive(A, table.refs(A, X, 1))
    assert [fetch.rid for fetch in table.fetches] == [X]


def test_a_crowded_address_book_forgets_the_longest_silent_of_the_nodes_that_we_never_met(monkeypatch):
    monkeypatch.setattr(address_book, "MAX_NODES_KEPT", 4)
    table = Table()
    table.connect(A, greet=False)
    table.receive(A, table.node(A, age=30 * DAY))
    crowd = strangers(5)
    for days, peer in enumerate(crowd):
        table.receive(A, table.node(peer, age=days * DAY))
        table.receive(A, table.inventory(peer, X))
    table.wait(7)
    assert table.context.address_book.nodes.keys() == {ME.nid, A.nid, crowd[0].nid, crowd[1].nid}
    assert table.context.routing.seeds(X) == [crowd[0].nid, crowd[1].nid]
    assert table.saves[-1].nodes == {peer.nid: None for peer in crowd[2:]}


def test_a_claim_to_hold_our_refs_of_a_repository_that_we_lack_is_not_kept():
    table = Table(stored=[repo(X, ME=1)], seeded=[X])
    table.connect(A)
    for rid in (X, RepoId(bytes(20))):
        table.receive(A, table.refs(A, rid, 1, of=ME))
    assert list(table.context.synced) == [X]


def test_reports_on_strangers_repositories_leave_room_for_those_on_ours(monkeypatch):
    monkeypatch.setattr(reporter, "MAX_REMEMBERED", 1)
    table = Table(stored=[repo(X, A=1)], seeded=[X])
    table.connect(A)
    for rid in (Y, Z, X):
        table.receive(A, table.refs(A, rid, 1))
    assert list(table.service.reporter.latest) == [Y, X]


def test_a_save_waits_for_the_end_of_a_burst_but_no_longer_than_a_second():
    table = Table()
    table.connect(A)
    table.wait(2)

    def saves_during_a_burst(seconds):
        table.saves.clear()
        for number in range(round(seconds * 50)):
            table.receive(A, table.inventory(A, RepoId(number.to_bytes(20))))
            table.wait(0.02)
        return len(table.saves)

    assert saves_during_a_burst(0.6) == 0
    table.wait(0.1)
    assert len(table.saves) == 1
    assert saves_during_a_burst(2.5) == 2


def test_the_alarm_of_a_batch_that_was_flushed_does_not_cut_the_next_one_short():
    table = Table()
    table.connect(A)
    table.wait(2)
    table.receive(A, table.inventory(A, X))
    table.context.ledger.save()
    table.wait(0.15)
    table.saves.clear()
    table.receive(A, table.inventory(A, Y))
    table.wait(0.2)
    assert table.saves == []
    table.wait(0.1)
    assert len(table.saves) == 1
