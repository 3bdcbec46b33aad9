import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from radkit.node.stores import NodeStore, NotificationStore, PolicyStore, StoreError
from radkit.protocol.address import Address
from radkit.protocol.config import Pragmas
from radkit.protocol.ids import Oid, RefsAt, RepoId
from radkit.protocol.policy import Following, Policies, Seeding
from radkit.protocol.service.records import Changes, KnownAddress, KnownIp, KnownNode, Memory, SyncedAt
from radkit.protocol.signing import Signer
from radkit.protocol.wire.messages import InventoryAnnouncement, NodeAnnouncement, RefsAnnouncement
from radkit.protocol.worker import RefUpdate

SIGNER = Signer(b"s" * 32)
NID, STRANGER = SIGNER.nid, Signer(b"x" * 32).nid
RID, OTHER_RID = RepoId(b"r" * 20), RepoId(b"q" * 20)
OID, NEW_OID = Oid(b"o" * 20), Oid(b"n" * 20)
BLOCK = Seeding("block")

ADDRESS = KnownAddress(Address("2001:db8::7", 8776), "peer", 1, last_attempt=2, last_success=3, banned=True)
NODE = KnownNode(NID, "seed", 4, 2, 2**63 + 1, "/radkit:1/", penalty=8, banned=True, addresses=(ADDRESS,))
GOSSIP = {
    (NID, "node", None): NodeAnnouncement.signed(SIGNER, timestamp=5, alias="seed"),
    (NID, "inventory", None): InventoryAnnouncement.signed(SIGNER, timestamp=6, inventory=[RID]),
    (NID, "refs", RID): RefsAnnouncement.signed(SIGNER, timestamp=7, rid=RID, refs=[RefsAt(NID, OID)]),
}
EVERYTHING = Changes(
    nodes={NID: NODE},
    ips={"192.0.2.1": KnownIp(NID, 8, banned=True)},
    routes={NID: {RID: 9, OTHER_RID: 10}},
    announcements=GOSSIP,
    synced={(RID, NID): SyncedAt(OID, 11)},
    sigrefs={(RID, NID): OID},
)
REMEMBERED = Memory(
    EVERYTHING.nodes,
    EVERYTHING.ips,
    EVERYTHING.routes,
    list(GOSSIP.values()),
    {RID: {NID: SyncedAt(OID, 11)}},
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "some.db"


@pytest.fixture
def sql(path):
    """Runs a statement as another program would."""

    def run(statement, *parameters):
        with closing(sqlite3.connect(path)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    return run


@pytest.fixture
def nodes(path):
    with NodeStore(path) as store:
        store.save(EVERYTHING)
        yield store


@pytest.fixture
def policies(path):
    with PolicyStore(path, BLOCK) as store:
        yield store


def test_everything_survives_a_restart(nodes, path, sql):
    nodes.close()
    with NodeStore(path) as reopened:
        assert (reopened.load(), reopened.problems) == (REMEMBERED, [])
    assert sql("SELECT type, value FROM addresses") == [("ipv6", "[2001:db8::7]:8776")]
    assert sql("SELECT repo, namespace, ref, oid FROM refs") == [
        (str(RID), str(NID), "refs/rad/sigrefs", str(OID))
    ]
    assert sql("PRAGMA user_version") + sql("PRAGMA journal_mode") == [(9,), ("wal",)]


def test_changes_replace_and_delete_rows(nodes):
    nodes.save(Changes(routes={NID: {RID: 99, OTHER_RID: None}}, announcements={(NID, "refs", RID): None}))
    memory = nodes.load()
    assert memory.routes == {NID: {RID: 99}}
    assert [announcement.kind for announcement in memory.announcements] == ["node", "inventory"]


def test_updating_a_node_keeps_its_routes_and_radicles_own_columns(nodes, sql):
    sql("UPDATE nodes SET pow = 8")
    renamed = replace(NODE, alias="mirror")
    nodes.save(Changes(nodes={NID: renamed}))
    assert nodes.load() == replace(REMEMBERED, nodes={NID: renamed})
    assert sql("SELECT pow FROM nodes") == [(8,)]


def test_rows_of_an_unknown_node_do_not_spoil_the_batch(nodes, sql):
    routes = {STRANGER: {RID: 1}, NID: {RID: 99}}
    ips, synced = {"192.0.2.2": KnownIp(STRANGER, 1)}, {(RID, STRANGER): SyncedAt(OID, 1)}
    nodes.save(Changes(routes=routes, ips=ips, synced=synced))
    assert nodes.load() == replace(REMEMBERED, routes={NID: {RID: 99, OTHER_RID: 10}})
    assert sql("PRAGMA foreign_key_check") == []


def test_an_announced_name_that_is_no_address_is_not_stored(nodes):
    nonsense = KnownAddress(Address("not a name", 1), "peer", 1)
    nodes.save(Changes(nodes={NID: replace(NODE, addresses=(nonsense, ADDRESS))}))
    assert (nodes.load(), nodes.problems) == (REMEMBERED, [])


def test_a_large_batch(nodes):
    routes = {RepoId(number.to_bytes(20)): number for number in range(2973)}
    nodes.save(Changes(routes={NID: routes}))
    assert nodes.load().routes == {NID: routes | EVERYTHING.routes[NID]}


def test_a_batch_that_fails_leaves_no_part_behind(nodes, path, sql):
    sql("CREATE TRIGGER full BEFORE INSERT ON refs BEGIN SELECT RAISE(FAIL, 'disk is full'); END")
    batch = Changes(routes={NID: {RID: None}}, sigrefs={(OTHER_RID, NID): OID})
    with pytest.raises(StoreError, match=f"{path}: disk is full"):
        nodes.save(batch)
    assert nodes.load() == REMEMBERED
    sql("DROP TRIGGER full")
    nodes.save(batch)
    assert nodes.load().routes == {NID: {OTHER_RID: 10}}


def test_a_batch_that_the_disk_refused_goes_with_the_next_and_does_not_undo_it(nodes, sql):
    sql("ALTER TABLE refs RENAME TO away")
    with pytest.raises(StoreError):
        nodes.save(Changes(routes={NID: {RID: None, OTHER_RID: 20}}, sigrefs={(OTHER_RID, NID): OID}))
    sql("ALTER TABLE away RENAME TO refs")
    nodes.save(Changes(routes={NID: {OTHER_RID: 30}}))
    assert nodes.load().routes == {NID: {OTHER_RID: 30}}


def test_a_node_that_is_forgotten_takes_its_rows_with_it(nodes):
    nodes.save(Changes(nodes={NID: None}, routes={NID: {RID: 20}}))
    assert nodes.load() == Memory(announcements=REMEMBERED.announcements)


@pytest.mark.parametrize(
    ("table", "values"),
    [
        ("nodes", "('nonsense', 1, 'a', 0, 1, 0, 0, 1, '/radicle/')"),
        ("nodes", f"('{STRANGER}', 1, 'two words', 0, 1, 0, 0, 1, '/radicle/')"),
        ("addresses", f"('{NID}', 'ipv6', '[]:8776', 'peer', 1, NULL, NULL, 0)"),
        ("ips", "('192.0.2.9', NULL, 1, 0)"),
        ("routing", f"(CAST(x'ff' AS TEXT), '{NID}', 1)"),
        ("announcements", f"('{STRANGER}', '', 'inventory', x'00', zeroblob(64), 1, -1)"),
        ("announcements", f"('{STRANGER}', '', 'poem', x'00', zeroblob(64), 1, -1)"),
        ("repo-sync-status", f"('{OTHER_RID}', '{NID}', 'xyz', 1)"),
    ],
)
def test_an_unreadable_row_is_named_and_left_alone(nodes, sql, table, values):
    sql(f'INSERT INTO "{table}" VALUES {values}')
    count = sql(f'SELECT count(*) FROM "{table}"')
    assert nodes.load() == REMEMBERED
    [problem] = nodes.problems
    assert f"some.db: skipped the {table} row" in problem
    assert sql(f'SELECT count(*) FROM "{table}"') == count


@pytest.mark.parametrize("open_store", [NodeStore, NotificationStore, lambda path: PolicyStore(path, BLOCK)])
def test_a_newer_schema_or_another_kind_of_file_is_refused_untouched(path, sql, open_store):
    sql("PRAGMA user_version = 10")
    before = path.read_bytes()
    with pytest.raises(StoreError, match=f"{path} has schema version 10, from a newer Radicle"):
        open_store(path)
    assert path.read_bytes() == before

    path.write_text("Dear diary\n" * 100)
    with pytest.raises(StoreError, match=f"{path}: file is not a database"):
        open_store(path)


def test_an_older_schema_is_upgraded(nodes, path, sql):
    nodes.close()
    for statement in (
        "DROP TABLE ips",
        "ALTER TABLE nodes DROP COLUMN agent",
        "ALTER TABLE nodes DROP COLUMN version",
        "ALTER TABLE announcements DROP COLUMN relay",
        "UPDATE addresses SET type = 'dns', value = '2001:db8::7:8776'",
        f"INSERT INTO addresses VALUES ('{NID}', 'ipv6', '[]:8776', 'peer', 1, NULL, NULL, 0)",
        "PRAGMA user_version = 3",
    ):
        sql(statement)
    with NodeStore(path) as upgraded:
        node = replace(NODE, version=1, agent="/radicle/")
        assert upgraded.load() == replace(REMEMBERED, nodes={NID: node}, ips={}, announcements=[])
        assert upgraded.problems == []
    assert sql("PRAGMA user_version") + sql("SELECT type FROM addresses") == [(9,), ("ipv6",)]


def test_the_configured_journal_mode_is_used(path, sql):
    NodeStore(path, Pragmas(journal_mode="DELETE")).close()
    assert sql("PRAGMA journal_mode") == [("delete",)]


def test_setting_a_policy_says_whether_it_changed(policies, path):
    seeded, followed = Seeding("allow", "followed"), Following("allow", "mirror")
    assert [policies.set_seeding(RID, value) for value in (None, BLOCK, seeded, seeded)] == [0, 1, 1, 0]
    assert [policies.set_following(NID, value) for value in (followed, followed, None, followed)] == [
        1,
        0,
        1,
        1,
    ]
    with PolicyStore(path, BLOCK) as other:
        assert other.current() == policies.current() == Policies(BLOCK, {RID: seeded}, {NID: followed})


def test_policies_are_the_same_object_until_something_changes(policies):
    before = policies.current()
    assert policies.current() is before
    policies.set_seeding(RID, Seeding("allow"))
    assert policies.current().is_seeded(RID)
    assert not before.is_seeded(RID)


def test_what_rad_writes_under_a_running_node_is_seen_and_kept(policies, sql):
    policies.current()
    sql("INSERT INTO following (id, policy) VALUES (?, 'block')", str(NID))
    assert policies.current().is_blocked(NID)
    sql("INSERT INTO seeding (id, policy) VALUES (?, 'block')", str(RID))
    policies.set_seeding(OTHER_RID, Seeding("allow"))
    assert policies.current().seeding == {RID: BLOCK, OTHER_RID: Seeding("allow")}


def test_an_unreadable_policy_is_named_once(policies, sql):
    for rid in ("nonsense", str(RID)):
        sql("INSERT INTO seeding (id) VALUES (?)", rid)
        policies.current()
    assert policies.current().seeding == {RID: Seeding("allow", "followed")}
    [problem] = policies.problems
    assert "'nonsense' is not a repository id" in problem


def test_threads_share_a_policy_store(policies):
    rids = [RepoId(number.to_bytes(20)) for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda rid: policies.set_seeding(rid, Seeding("allow")), rids))
    assert policies.current().seeding.keys() == set(rids)


def test_notifications_are_for_news_only_and_become_unread_again(path, sql):
    def update(name, old=None, new=OID):
        return RefUpdate(f"refs/namespaces/{NID}/refs/{name}", old, new)

    bookkeeping = [update(name) for name in ("rad/id", "rad/root", "rad/sigrefs", f"heads/patches/{OID}")]
    main = update("heads/main", OID, NEW_OID)
    with NotificationStore(path) as inbox:
        inbox.record(RID, [*bookkeeping, update("heads/same", OID, OID), update("heads/main")], 1)
        sql('UPDATE "repository-notifications" SET status = 1')
        inbox.record(RID, [main], 2)
    assert sql('SELECT * FROM "repository-notifications"') == [
        (str(RID), main.name, None, str(OID), str(NEW_OID), 2)
    ]
