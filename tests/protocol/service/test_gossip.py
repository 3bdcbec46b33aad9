from itertools import pairwise

import pytest
from msgspec.structs import replace

from radkit.protocol.address import Address
from radkit.protocol.ids import RefsAt, RepoId
from radkit.protocol.policy import Seeding
from radkit.protocol.service import commands
from radkit.protocol.service.clock import DAY, HOUR, MINUTE
from radkit.protocol.service.records import Memory, SyncedAt
from radkit.protocol.wire.errors import WireError
from radkit.protocol.wire.filter import Filter
from radkit.protocol.wire.messages import (
    MAX_INVENTORY,
    Announcement,
    Info,
    InventoryAnnouncement,
    RefsAnnouncement,
    Subscribe,
    decode_message,
)
from tests.support.service import EPOCH, ME, A, B, C, Table, X, Y, Z, oid, repo


def relay(*peers, **options):
    table = Table(relay="always", **options)
    for peer in peers:
        table.connect(peer)
    table.sent.clear()
    return table


def seeds(table, rid):
    return [seed.nid for seed in table.ask(commands.ListSeeds(rid))[0]]


def test_forged_and_future_announcements_are_misbehaviour():
    table = relay(A)
    table.receive(A, table.node(B, age=-59 * MINUTE))
    assert table.events("service.node")[-1].peer == str(B.nid)
    with pytest.raises(WireError, match="future"):
        table.receive(A, table.node(C, age=-61 * MINUTE))
    with pytest.raises(WireError, match="signature"):
        table.receive(A, replace(table.node(C), signature=bytes(64)))


def test_each_ignored_announcement_has_its_reason():
    table = relay(A)
    table.receive(A, table.node(ME))
    table.receive(A, table.inventory(B, X))
    table.receive(A, table.node(A))
    table.receive(A, RefsAnnouncement.signed(A, timestamp=EPOCH, rid=X, refs=[]))
    assert table.reasons("service.ignored") == ["own", "unknown-announcer", "stale", "empty"]
    assert seeds(table, X) == []


def test_an_inventory_replaces_routes_but_not_newer_knowledge():
    table = relay(A)
    table.receive(A, table.inventory(A, X, age=9))
    table.receive(A, table.refs(A, Z, 1))
    table.receive(A, table.inventory(A, Y, age=5))
    assert [seeds(table, rid) for rid in (X, Y, Z)] == [[], [A.nid], [A.nid]]


@pytest.mark.parametrize(
    ("settings", "relays"),
    [({"relay": "always"}, True), ({}, False), ({"externalAddresses": ["seed.invalid:1"]}, True)],
)
def test_only_a_relay_passes_announcements_on(settings, relays):
    table = Table(**settings)
    table.connect(A)
    table.connect(B)
    table.receive(A, news := table.node(C))
    assert (news in table.heard(B), news in table.heard(A)) == (relays, False)


def test_an_inventory_is_relayed_to_whoever_lacks_this_version():
    table = relay(A, C)
    table.receive(A, table.node(B))
    table.receive(A, first := table.inventory(B, X))
    assert table.heard(C, InventoryAnnouncement) == []
    table.wait(6)
    table.receive(C, second := table.inventory(B, X, Y))
    table.wait(6)
    assert table.heard(C, InventoryAnnouncement) == [first]
    assert table.heard(A, InventoryAnnouncement) == [second]


def test_refs_are_relayed_only_if_fresh_held_seeded_and_subscribed_to():
    table = relay(A, B, C, stored=[repo(X, A=1), repo(Z, A=1)], seeded=[X, Y])
    table.receive(C, Subscribe(Filter.of([Y]), EPOCH * 2))
    for announcement in (table.refs(A, X, 1, age=2 * HOUR), table.refs(A, Y, 1), table.refs(A, Z, 1)):
        table.receive(A, announcement)
    table.receive(A, fresh := table.refs(A, X, 1))
    assert (table.heard(B), table.heard(C)) == ([fresh], [])


def test_a_replay_keeps_to_its_range_and_introduces_announcers_first():
    table = relay(A)
    table.receive(A, table.node(C, age=DAY))
    table.receive(A, inventory := table.inventory(A, X, age=MINUTE))
    table.connect(B, since=EPOCH - HOUR)
    replayed = [message for message in table.heard(B, Announcement) if message.announcer != ME.nid]
    assert replayed == [table.node(A), inventory]


def test_a_private_repository_is_in_nothing_that_is_sent():
    table = relay(A, stored=[repo(X, public=False, ME=1), repo(Y, ME=1)], seeded=[X, Y])
    table.receive(A, table.refs(A, X, 2))
    table.receive(A, table.inventory(A, X))
    assert table.ask(commands.AddInventory(X)) == [False]
    assert "private" in str(table.ask(commands.AnnounceRefs(X, (ME.nid,)))[0])
    table.connect(B, since=0)
    table.wait(100)
    sent = b"".join(message.encode() for _, message in table.sent)
    assert Y in sent
    assert X not in sent
    assert X not in table.heard(B, Subscribe)[0].filter
    assert table.fetches == []


def test_a_repository_that_turns_private_leaves_the_inventory_and_the_replay():
    table = relay(A, stored=[repo(X, ME=1)], seeded=[X])
    table.stored[X] = repo(X, public=False, ME=2)
    table.ask(commands.AnnounceRefs(X, (ME.nid,)))
    table.connect(B, since=0)
    assert table.heard(A, InventoryAnnouncement)[-1].inventory == ()
    assert not any(X in message.encode() for _, message in table.sent)


def test_our_timestamps_rise_whatever_the_clock_does():
    table = relay(A)
    for wall in (EPOCH, EPOCH, EPOCH - MINUTE, EPOCH + 8 * HOUR):
        table.set_wall(wall)
        table.ask(commands.AnnounceInventory())
    stamps = [announcement.timestamp for announcement in table.heard(A)]
    assert len(stamps) == 4
    assert all(earlier < later for earlier, later in pairwise(stamps))
    table.wait(6)
    assert table.hangups == []


def test_after_a_restart_timestamps_go_on_and_only_moved_refs_are_announced():
    before = Table(stored=[repo(X, ME=1), repo(Y, ME=1)], seeded=[X, Y])
    before.wait(1)
    stored = list(before.saves[0].announcements.values())
    memory = Memory(announcements=stored)
    after = Table(stored=[repo(X, ME=1), repo(Y, ME=2)], seeded=[X, Y], memory=memory, wall=EPOCH - MINUTE)
    announced = after.events("service.announced")
    assert [event.rid for event in announced] == ["", str(Y)]
    assert announced[0].timestamp > max(announcement.timestamp for announcement in stored)


def test_a_refs_announcement_repeats_the_namespaces_of_the_one_it_replaces():
    table = relay(C, stored=[repo(X, A=1)], seeded=[X])
    table.stored[X] = repo(X, A=1, ME=7)
    assert table.ask(commands.AnnounceRefs(X, (ME.nid,))) == [((ME.nid, oid(7)),)]
    assert dict(table.heard(C)[-1].refs) == {ME.nid: oid(7), A.nid: oid(1)}


def test_too_many_repositories_give_a_valid_inventory_and_a_count():
    rids = [RepoId(number.to_bytes(20)) for number in range(MAX_INVENTORY + 1)]
    table = Table(stored=[repo(rid) for rid in rids], seeded=rids)
    table.connect(A)
    inventory = decode_message(table.heard(A)[1].encode())
    assert (len(inventory.inventory), inventory.is_authentic()) == (MAX_INVENTORY, True)
    assert table.events("service.announced")[0].left_out == 1


def test_seeding_changes_the_subscription_and_unseeding_the_inventory():
    table = relay(A, stored=[repo(X, A=1)], seeded=[X])
    assert table.ask(commands.SetSeeding(Y, Seeding("allow"))) == [True]
    assert table.ask(commands.SetSeeding(Y, Seeding("allow"))) == [False]
    (subscribe,) = table.heard(A)
    assert (Y in subscribe.filter, subscribe.since, table.fetches) == (True, table.wall, [])
    table.ask(commands.SetSeeding(X, None))
    assert table.heard(A, InventoryAnnouncement)[-1].inventory == ()


def test_a_peer_that_announces_our_refs_is_synced_once():
    table = relay(A, stored=[repo(X, ME=1)], seeded=[X])
    table.receive(A, table.refs(A, X, 1, of=ME, age=1))
    table.receive(A, table.refs(A, X, 1, of=ME))
    assert [event.at for event in table.events("service.synced")] == [str(oid(1))]
    (seed,) = table.ask(commands.ListSeeds(X))[0]
    assert seed.local.oid == seed.remote.oid == oid(1)


def test_a_seed_s_word_on_our_refs_counts_only_if_it_is_newer_than_what_we_recorded():
    recorded = {X: {A.nid: SyncedAt(oid(2), EPOCH)}}
    table = relay(A, stored=[repo(X, ME=2)], seeded=[X], memory=Memory(synced=recorded))
    table.receive(A, table.refs(A, X, 1, of=ME, age=1))
    assert table.ask(commands.ListSeeds(X))[0][0].remote.oid == oid(2)


def test_an_info_is_reported_and_neither_stored_nor_passed_on():
    table = relay(A, B, stored=[repo(X, ME=1)], seeded=[X])
    table.receive(A, Info(X, oid(1)))
    assert [(event.peer, event.at) for event in table.events("service.synced")] == [(str(A.nid), str(oid(1)))]
    assert (table.sent, seeds(table, X)) == ([], [])


def test_an_old_inventory_is_used_but_not_relayed():
    table = relay(A, B)
    table.receive(A, table.inventory(A, X, age=61 * MINUTE))
    table.wait(6)
    assert (seeds(table, X), table.heard(B, InventoryAnnouncement)) == ([A.nid], [])


def test_a_peer_hears_of_what_its_inventory_lists_even_if_its_filter_does_not():
    table = relay(A, B, C, stored=[repo(X, A=1)], seeded=[X])
    for peer in (B, C):
        table.receive(peer, Subscribe(Filter.of([]), EPOCH * 2))
    table.receive(B, table.inventory(B, X))
    table.receive(A, table.refs(A, X, 1))
    assert [len(table.heard(peer, RefsAnnouncement)) for peer in (B, C)] == [1, 0]


def test_a_node_that_is_no_relay_replays_only_its_own_announcements():
    table = Table(stored=[repo(X, A=1)], seeded=[X])
    table.connect(A)
    table.receive(A, table.refs(A, X, 1))
    table.connect(B, since=0)
    assert {message.announcer for message in table.heard(B, Announcement)} == {ME.nid}
    assert len(table.heard(B, RefsAnnouncement)) == 1


def test_sync_status_is_about_the_namespaces_that_are_asked_for():
    table = relay(A, stored=[repo(X, ME=1, B=2, C=3)], seeded=[X])
    entries = [RefsAt(ME.nid, oid(1)), RefsAt(B.nid, oid(2)), RefsAt(C.nid, oid(4))]
    table.receive(A, RefsAnnouncement.signed(A, timestamp=EPOCH, rid=X, refs=entries))

    def status(*signers):
        (seed,) = table.ask(commands.ListSeeds(X, tuple(signer.nid for signer in signers)))[0]
        return seed.local and (seed.local.oid, seed.remote.oid)

    assert status(B) == (oid(2), oid(2))
    assert status(ME, C, B) == (oid(3), oid(4))
    assert status(A) is None


def test_a_private_repository_that_rad_has_just_made_and_seeded_stays_out_of_the_subscription():
    table = relay(A)
    table.stored[X] = repo(X, public=False, ME=1)
    assert table.ask(commands.SetSeeding(X, Seeding("allow"))) == [True]
    assert not any(X in subscribe.filter for subscribe in table.heard(A, Subscribe))


def test_a_repository_that_is_unseeded_during_its_fetch_is_not_announced():
    table = relay(A, B, seeded=[X])
    table.receive(A, table.refs(A, X, 1))
    table.ask(commands.SetSeeding(X, None))
    table.finish(repo(X, A=1))
    assert table.heard(B, RefsAnnouncement) == []


def test_private_addresses_are_believed_only_from_a_local_relayer():
    private, public = Address("10.0.0.1", 1), Address("100.64.0.1", 1)
    table = Table()
    table.connect(A, address=public)
    table.receive(A, table.node(B, addresses=[private, public]))
    table.receive(A, table.inventory(B, X))
    assert [known.address for known in table.ask(commands.ListSeeds(X))[0][0].addresses] == [public]


def test_pruning_takes_the_oldest_routes_down_to_the_limit_and_old_gossip():
    table = relay(A, B, C, limits={"routingMaxSize": 2})
    table.receive(A, table.inventory(A, X, age=20 * DAY))
    table.receive(B, table.inventory(B, Y, age=8 * DAY))
    table.receive(C, table.inventory(C, Z))
    table.wait(7)
    assert [seeds(table, rid) for rid in (X, Y, Z)] == [[], [B.nid], [C.nid]]
    assert table.saves[-1].announcements == {(A.nid, "inventory", None): None}


def test_storage_that_changes_behind_our_back_is_noticed():
    table = relay(A, stored=[repo(X, A=1)], seeded=[X, Y])
    table.stored = {Y: repo(Y, A=1)}
    table.wait(6)
    assert table.heard(A, InventoryAnnouncement)[-1].inventory == (Y,)


def test_a_repository_that_is_made_private_without_a_word_leaves_the_inventory():
    table = relay(A, stored=[repo(X, ME=1)], seeded=[X])
    table.stored[X], table.revised = repo(X, public=False, ME=2), {X}
    table.wait(6)
    assert table.heard(A, InventoryAnnouncement)[-1].inventory == ()
