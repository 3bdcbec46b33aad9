"""The real `rad` and `git push rad`, on a home in which radkit is the node.

`rad` exits with 0 after many failures, so each test looks at what happened as well.
"""

import json
import select
import subprocess

import pytest

from radkit.control.replies import Synced
from tests.support.reference import wait_until


@pytest.fixture
def laptop(network):
    return network.add("laptop").start("radkit")


@pytest.fixture
def seed(network, laptop):
    """The reference, seeding everything, and connected to `laptop`."""
    seed = network.add("seed", seed_all=True).start("reference")
    laptop.connect(seed)
    return seed


@pytest.fixture
def notes(laptop, seed):
    """A repository that `seed` has, and that `laptop` has only heard of."""
    rid = seed.publish("notes", node=False)
    seed.client.add_inventory(rid)
    wait_until(lambda: rid in laptop.rad("node", "routing"))
    return rid


def test_node_status_config_and_debug(laptop, seed):
    status = laptop.rad("node", "status")
    assert laptop.nid in status
    assert f"127.0.0.1:{laptop.port}" in status
    assert f"127.0.0.1:{seed.port}" in status
    assert laptop.rad("node", "status", "--only", "nid").strip() == laptop.nid
    assert json.loads(laptop.rad("node", "config"))["alias"] == "laptop"
    assert json.loads(laptop.rad("node", "debug")).keys() >= json.loads(seed.rad("node", "debug")).keys()


def test_node_connect(network, laptop):
    other = network.add("other").start("reference")
    assert "✓" in laptop.rad("node", "connect", other.address)
    assert laptop.link_to(other) == "outbound"


def test_node_stop(laptop):
    assert "✓" in laptop.rad("node", "stop")
    assert laptop.wait() == 0
    assert not laptop.client.path.exists()


def test_node_routing(laptop, seed, notes):
    routes = [json.loads(line) for line in laptop.rad("node", "routing", "--json").splitlines()]
    assert routes == [{"rid": notes, "nid": seed.nid}]


def test_node_events(laptop, seed):
    command = ["rad", "node", "events", "-n", "1"]
    with subprocess.Popen(command, env=laptop.environment, stdout=subprocess.PIPE, text=True) as events:
        try:
            # Nothing shows when `rad` has subscribed, so there must be news until it has.
            for number in range(20):
                seed.client.add_inventory(seed.publish(f"news{number}", node=False))
                if select.select([events.stdout], [], [], 0.5)[0]:
                    break
            event = json.loads(events.communicate(timeout=5)[0])
        finally:
            events.kill()
    assert seed.nid in event.values()


def test_init_is_listed_announced_and_copied(laptop, seed):
    rid = laptop.publish("diary")
    assert laptop.rad("node", "inventory").split() == [rid]
    assert rid in laptop.rad("ls")
    wait_until(lambda: seed.refs(rid) == laptop.refs(rid))


def test_push_and_sync_wait_until_the_seed_has_the_commit(laptop, seed):
    rid = laptop.publish("diary")
    wait_until(lambda: seed.head(rid))
    folder = laptop.working_copy("diary")

    commit = laptop.commit("diary", "Monday")
    assert "Synced with 1 seed" in laptop.git("push", "rad", "main", cwd=folder)
    assert seed.head(rid) == commit

    commit = laptop.commit("diary", "Tuesday")
    laptop.push("diary")
    assert "Synced with 1 seed" in laptop.rad("sync", "--announce", cwd=folder)
    assert seed.head(rid) == commit

    [row] = [line for line in laptop.rad("sync", "status", cwd=folder).splitlines() if seed.nid[-7:] in line]
    assert "seed" in row
    assert "✓" in row
    assert {entry.nid: type(entry.sync) for entry in laptop.client.seeds(rid)}[seed.nid] is Synced


def test_clone_and_sync(laptop, seed, notes):
    laptop.rad("clone", notes)
    assert (laptop.folder / "notes" / "README").read_text() == "notes, by seed"
    assert notes in laptop.rad("ls", "--all")

    commit = seed.commit("notes", "Nobody has been told.")
    seed.push("notes")
    assert "1 seed" in laptop.rad("sync", "--fetch", notes)
    assert laptop.head(notes) == commit


def test_seed_and_unseed(laptop, seed, notes):
    laptop.rad("seed", notes, "--scope", "all")
    assert laptop.refs(notes) == seed.refs(notes)
    assert notes in laptop.rad("seed")
    assert notes in laptop.rad("node", "inventory")
    wait_until(lambda: laptop.nid in seed.rad("node", "routing", "--json"))

    laptop.rad("unseed", notes)
    assert notes not in laptop.rad("seed")
    assert notes not in laptop.rad("node", "inventory")
    wait_until(lambda: laptop.nid not in seed.rad("node", "routing", "--json"))


def test_follow_and_unfollow(laptop, seed):
    laptop.rad("follow", seed.nid, "--alias", "mirror")
    assert "mirror" in laptop.rad("follow")
    laptop.rad("unfollow", seed.nid)
    assert seed.nid not in laptop.rad("follow")


def test_block_and_unblock_a_repository(laptop, seed, notes):
    laptop.client.seed(notes)
    laptop.rad("block", notes)
    assert "seed" in laptop.client.fetch(notes, seed.nid).reason
    laptop.rad("unblock", notes)
    laptop.rad("seed", notes)
    assert laptop.head(notes) == seed.head(notes)


def test_a_blocked_node_is_dropped_and_kept_out(laptop, seed):
    laptop.rad("block", seed.nid)
    laptop.client.connect(seed.address)  # `rad` tells the node nothing, so any command will do to wake it.
    wait_until(lambda: not laptop.link_to(seed) and not seed.link_to(laptop), timeout=40)
    seed.client.connect(laptop.address)
    wait_until(lambda: not seed.link_to(laptop))
    assert laptop.link_to(seed) is None


def test_an_issue_from_another_node_is_listed_and_lands_in_the_inbox(laptop, seed):
    rid = laptop.publish("diary")
    wait_until(lambda: seed.head(rid))
    seed.rad("issue", "open", "--repo", rid, "--title", "Blank pages", "--description", "All of them.")
    wait_until(lambda: "Blank pages" in laptop.rad("issue", "list", "--repo", rid))
    wait_until(lambda: "Blank pages" in laptop.rad("inbox", "--all"))


@pytest.mark.parametrize("made_by", ["reference", "radkit"])
def test_a_home_keeps_everything_when_the_implementations_take_turns(network, made_by):
    laptop = network.add("laptop", made_by=made_by)
    seed = network.add("seed", seed_all=True).start("reference")
    rids = []

    def holdings():
        listings = (
            ["seed"],
            ["follow"],
            ["node", "routing", "--json"],
            ["node", "inventory"],
            ["ls", "--all"],
        )
        return [sorted(laptop.rad(*command).splitlines()) for command in listings], [*map(laptop.refs, rids)]

    def publish(host, name):
        rid = host.publish(name, node=False)
        # The reference would itself sign a first commit of signed refs again, at its next start.
        host.commit(name, "Settled.")
        host.push(name)
        host.client.add_inventory(rid)
        return rid

    def take_turn(number):
        laptop.connect(seed)
        own, other = publish(laptop, f"own{number}"), publish(seed, f"other{number}")
        wait_until(lambda: other in laptop.rad("node", "routing"))
        laptop.rad("seed", other)
        laptop.rad("follow", network.add(f"friend{number}").nid)
        rids.extend([own, other])
        wait_until(lambda: len(laptop.rad("node", "routing", "--json").splitlines()) == 2 * len(rids))

    before = None
    for number, implementation in enumerate(["reference", "radkit", "reference"]):
        laptop.start(implementation)
        assert before in (None, holdings())
        assert all(seed.nid in {entry.nid for entry in laptop.client.seeds(rid)} for rid in rids)
        take_turn(number)
        before = holdings()
        assert laptop.stop() == 0
        if implementation == "reference":  # It closes in a way that another reference does not notice.
            seed.stop()
            seed.start("reference")
    assert [(laptop.refs(rid), laptop.fsck(rid)) for rid in rids] == [(seed.refs(rid), "") for rid in rids]
