"""The public `Node`: its life, and the everyday operations, in this process and from another."""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from radkit.control.client import Client
from radkit.control.errors import ControlError, NotRunningError
from radkit.node.attached import AttachedNode
from radkit.node.home import Home, HomeError
from radkit.node.keys import PassphraseError
from radkit.node.node import Node, NodeStateError
from radkit.node.options import Logging
from radkit.node.wire import Wire
from radkit.protocol.address import Address
from radkit.protocol.config import ConfigError
from radkit.protocol.errors import InvalidValueError, RadkitError
from radkit.protocol.ids import RepoId
from radkit.protocol.service import commands, ledger
from radkit.protocol.service.commands import ConnectError
from radkit.protocol.service.service import Service
from radkit.protocol.worker import FetchError
from radkit.trace.events.service import FetchSucceeded, RefsSynced
from tests.support.repos import git, load_fixture, signer_named

ABSENT = RepoId(bytes(range(20)))
STRANGER = signer_named("stranger").nid


@pytest.fixture(params=["in-process", "attached"])
def drive(request):
    """How a test gives orders to a running node."""
    return (lambda node: node) if request.param == "in-process" else (lambda node: AttachedNode(node.home))


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


def open_descriptors():
    return len(os.listdir("/dev/fd"))  # noqa: PTH208


def test_nodes_leave_no_thread_descriptor_or_folder_behind(source, tmp_path):
    threads, descriptors = set(threading.enumerate()), open_descriptors()
    with Node(trace=tmp_path / "trace.jsonl") as laptop, Node() as seed:
        assert seed.fetch(laptop.publish(source.path).rid, laptop).clone
        events = Client.for_home(seed.home).subscribe()
    events.close()
    assert set(threading.enumerate()) == threads
    assert open_descriptors() <= descriptors
    assert not laptop.home.path.exists()
    assert "stopped" in repr(laptop)


def test_a_start_that_fails_leaves_nothing_and_frees_the_home(make_node, short_path):
    taken = make_node().address.address
    threads = set(threading.enumerate())
    node = Node(short_path, listen=[taken])
    with pytest.raises(RadkitError, match=str(taken.port)):
        node.start()
    assert not node.is_running()
    assert set(threading.enumerate()) <= threads
    assert not Home(short_path).socket_path.exists()
    assert make_node(short_path).status().running


def test_a_node_runs_once_and_says_when_it_is_not_running():
    node = Node()
    for too_early in (node.peers, node.status, lambda: node.nid):
        with pytest.raises(NodeStateError, match="has not started"):
            too_early()
    assert not hasattr(node, "nonsense")
    with node:
        assert not node.wait(timeout=0)
    node.stop()
    for too_late in (node.peers, node.policies, node.repos):
        with pytest.raises(RadkitError, match="not running"):
            too_late()
    with pytest.raises(NodeStateError, match="only once"):
        node.start()


def test_a_named_home_keeps_its_key_repositories_and_policies(short_path, source):
    with Node(short_path, alias="laptop") as first:
        rid = first.publish(source.path).rid
        first.block(STRANGER)
    with Node(short_path) as second:
        assert (second.nid, second.alias) == (first.nid, "laptop")
        assert [(repo.rid, repo.policy) for repo in second.repos()] == [(rid, "allow")]
        assert second.policies().is_blocked(STRANGER)


def test_options_hold_for_one_run_and_are_checked(make_node):
    node = make_node(config={"workers": 2, "limits": {"fetchTimeout": 3}}, listen=[], key=bytes(32))
    assert (node.config.node.workers, node.config.node.limits.fetch_timeout) == (2, 3)
    assert node.config.node.network == "test"
    assert node.home.load_config().node.workers != 2
    assert node.nid == make_node(key=bytes(32)).nid
    with pytest.raises(RadkitError, match="does not listen"):
        node.address  # noqa: B018
    with pytest.raises(ConfigError, match="workers"):
        make_node(config={"workers": 0})
    assert "wrokers" in make_node(config={"wrokers": 1}).wait_for("node.problem").detail


def test_one_address_peer_or_ref_will_do_for_a_list(make_node, source):
    seed = make_node(listen=Address("127.0.0.1", 0))
    for peer in (seed, seed.address, str(seed.address)):
        assert make_node(connect=peer).config.node.connect == (seed.address,)
    assert "refs/heads/main" in seed.publish(source.path, refs="main").refs


def test_subclasses_of_wire_and_service_are_used(make_node):
    wire, service = type("OtherWire", (Wire,), {}), type("OtherService", (Service,), {})
    node = make_node(wire=wire, service=service)
    assert node.engine.handle.query(lambda running: (type(running), type(running.service))) == (wire, service)


def test_a_bug_that_ends_the_reactor_stops_the_node_and_is_raised(short_path):
    class Broken(Wire):
        is_broken = False

        def tick(self, now_ms):
            if self.is_broken:
                raise ZeroDivisionError
            super().tick(now_ms)

    node = Node(short_path, wire=Broken).start()
    Broken.is_broken = True
    with suppress(RadkitError):
        node.peers()
        node.peers()
    assert node.wait(timeout=10)
    assert not node.home.socket_path.exists()
    with pytest.raises(ZeroDivisionError):
        node.stop()


@pytest.mark.parametrize("control", [True, False])
def test_a_second_node_on_a_home_is_refused(make_node, control):
    first = make_node(control=control)
    with pytest.raises(HomeError, match="already running"):
        make_node(first.home)
    assert Client.for_home(first.home).is_running() == control


def test_the_reference_is_respected_and_its_stale_socket_removed(make_node, short_path):
    home = Home.create(short_path, "laptop", listen=[])
    with socket.socket(socket.AF_UNIX) as reference:
        reference.bind(str(home.socket_path))
        reference.listen()
        with pytest.raises(HomeError, match="already running"):
            make_node(home)
    assert home.socket_path.exists()
    assert str(make_node(home).nid) == Client.for_home(home).node_id()


def test_a_home_too_long_for_a_socket_is_named_before_anything_is_made(make_node, short_path):
    home = short_path / ("x" * 100)
    with pytest.raises(ControlError, match="too long for a socket"):
        make_node(home)
    assert not home.exists()
    assert make_node(home, control=False).status().running


def test_a_locked_key_is_asked_for_only_when_it_must_sign(make_node, short_path, source):
    home = Home.create(short_path, "laptop", listen=[], passphrase="secret")
    with pytest.raises(PassphraseError):
        make_node(home)
    asked = []
    attached = AttachedNode(home, lambda: asked.append(True) or "secret")
    assert (attached.repos(), asked) == ([], [])
    assert attached.publish(source.path).created
    assert asked == [True]


def test_publish_clone_and_a_later_push(make_node, drive, source, tmp_path):
    laptop, seed = make_node(alias="laptop"), make_node()
    rid = drive(laptop).publish(source.path, description="Things to remember").rid
    copy = drive(seed).clone(str(rid), tmp_path / "copy", str(laptop.address))
    assert (copy.path / "README").read_text() == "hello\n"
    assert git(copy.path, "status", "--porcelain") == ""

    head = source.commit({"README": "again\n"})
    published = drive(laptop).publish(source.path)
    laptop.wait_for(RefsSynced, peer=seed, at=published.sigrefs.at)
    [repo] = drive(seed).repos()
    assert (repo.name, repo.description, repo.head, repo.scope) == (
        "notes",
        "Things to remember",
        head,
        "all",
    )
    [known] = drive(laptop).seeds(rid)
    assert (known.nid, known.remote.oid) == (seed.nid, published.sigrefs.at)
    status = drive(seed).status()
    assert (status.implementation, status.peers, status.repositories) == ("radkit", 1, 1)


def test_a_fetch_finds_its_source_and_reports_progress(make_node, drive, source):
    laptop, idle, seed = make_node(), make_node(), make_node()
    source.commit({"noise": os.urandom(1 << 20)})
    rid = laptop.publish(source.path).rid
    seed.connect(idle)
    seed.connect(laptop)
    steps = []
    assert drive(seed).fetch(rid, progress=steps.append).repo.name == "notes"
    assert max(step.size for step in steps) > 1 << 20
    assert not any(update.changed for update in drive(seed).fetch(rid, laptop.nid).updates)


def test_a_failed_fetch_names_its_cause_and_leaves_no_policy(make_node, drive):
    laptop, mirror, seed = make_node(), make_node(), drive(make_node())
    with pytest.raises(FetchError, match="no peer is connected"):
        seed.fetch(ABSENT)
    with pytest.raises(FetchError, match="not connected"):
        seed.fetch(ABSENT, laptop.nid)
    with pytest.raises(FetchError, match="not seeded"):
        seed.fetch(ABSENT, laptop, seed=False)
    seed.connect(mirror)
    with pytest.raises(FetchError, match="from any peer") as caught:
        seed.fetch(ABSENT)
    assert str(laptop.nid) in str(caught.value)
    assert str(mirror.nid) in str(caught.value)
    assert seed.repos() == []


def test_a_clone_checks_its_folder_before_it_fetches(make_node, source, monkeypatch, tmp_path):
    laptop, seed = make_node(), make_node()
    rid = laptop.publish(source.path, name="..").rid
    with pytest.raises(RadkitError, match="not an empty folder"):
        seed.clone(rid, source.path, laptop)
    assert seed.repos() == []
    monkeypatch.chdir(tmp_path)
    assert seed.clone(rid, peer=laptop).path == Path(rid.bare)


def test_sessions_and_policies(make_node, drive, closed_port):
    laptop, other = drive(make_node()), make_node(alias="seed")
    laptop.connect(other)
    assert [(peer.nid, peer.link, peer.state) for peer in laptop.peers()] == [
        (other.nid, "outbound", "connected")
    ]
    assert [laptop.disconnect(other), laptop.disconnect(other)] == [True, False]
    assert [laptop.follow(other, "friend"), laptop.follow(other.nid.did, "friend")] == [True, False]
    assert laptop.block(other)
    with pytest.raises(ConnectError, match="blocked"):
        laptop.connect(other)
    assert [laptop.unfollow(other), laptop.unfollow(other)] == [True, False]
    assert [laptop.seed(ABSENT, "followed"), laptop.unseed(ABSENT), laptop.unseed(ABSENT)] == [
        True,
        True,
        False,
    ]
    with pytest.raises(ConnectError, match="refused"):
        laptop.connect(f"{STRANGER}@127.0.0.1:{closed_port}")


def test_a_silent_peer_times_out(make_node, drive):
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(ConnectError, match="no handshake"):
        drive(make_node()).connect(f"{STRANGER}@127.0.0.1:{silent.getsockname()[1]}", timeout=0.05)


def test_bad_arguments_are_named(make_node):
    node = make_node()
    for call, words in [
        (lambda: node.seed("notes"), "not a repository id"),
        (lambda: node.seed(ABSENT, "some"), "is not one of"),
        (lambda: node.connect("127.0.0.1:1"), "not a peer address"),
        (lambda: node.follow(STRANGER, "two words"), "space"),
        (lambda: node.fetch(ABSENT, timeout=float("nan")), "timeout"),
        (lambda: node.fetch(ABSENT, timeout="5"), "timeout"),
        (lambda: node.connect(f"{STRANGER}@127.0.0.1:1", timeout=-1), "timeout"),
        (lambda: Logging(sys.stderr, level="loud"), "is not one of"),
        (lambda: Logging(sys.stderr, format="JSON"), "is not one of"),
        (lambda: node.wait_for("no.such"), "no event named"),
        (lambda: node.wait_for(FetchSucceeded, repo=ABSENT), "no field 'repo'"),
    ]:
        with pytest.raises(InvalidValueError, match=words):
            call()


def test_a_route_is_in_the_database_before_the_caller_hears_of_it(make_node, source, monkeypatch):
    monkeypatch.setattr(ledger, "SAVE_DELAY_MS", 3_600_000)
    node = make_node()
    rid = AttachedNode(node.home.path).publish(source.path).rid
    with node.home.open_nodes(node.config) as database:
        assert list(database.load().routes[node.nid]) == [rid]


def test_commands_that_share_a_reply_are_each_answered(make_node):
    handle, answers = make_node().engine.handle, []

    def submit_both(_):
        for _ in range(2):
            handle.submit(commands.ListSessions(), answers.append)

    handle.query(submit_both)
    handle.ask(commands.ListSessions())
    assert answers == [[], []]


def test_an_endless_timeout_is_a_long_one(make_node, source):
    laptop, seed, endless = make_node(), make_node(), float("inf")
    rid = laptop.publish(source.path).rid
    seed.connect(laptop, timeout=endless)
    assert seed.fetch(rid, laptop, timeout=endless).repo.name == "notes"
    Client.for_home(seed.home).shutdown()
    assert seed.wait(endless)


def test_a_failure_keeps_its_kind_across_the_control_socket(make_node):
    attached, other = AttachedNode(make_node().home.path), make_node()
    for options, kind in [({"seed": False}, "not-seeded"), ({}, "refused")]:
        with pytest.raises(FetchError) as raised:
            attached.fetch(ABSENT, other, **options)
        assert raised.value.kind == kind


def test_waiting_sees_the_past_unless_told_not_to(make_node):
    node = make_node()
    node.seed(ABSENT)
    seeded = node.wait_for("service.seeding", lambda event: event.scope == "all", rid=ABSENT)
    with pytest.raises(TimeoutError, match=r"service\.seeding"):
        node.wait_for("service.seeding", after=seeded.seq, timeout=0.01)


def test_with_no_node_running_files_are_changed_and_the_rest_is_refused(short_path, source, make_node):
    home = Home.create(short_path, "laptop", listen=[])
    private = load_fixture(home.storage_path, "private")
    (home.storage_path / ABSENT.bare / "objects").mkdir(parents=True)
    (home.storage_path / "zoo").mkdir()
    attached = AttachedNode(home)
    rid = attached.publish(source.path).rid
    repos = {repo.rid: repo for repo in attached.repos()}
    assert (repos[rid].policy, repos[private].public, len(repos)) == ("allow", False, 3)
    assert "refs/rad/id" in repos[ABSENT].problem
    assert not attached.status().running
    with pytest.raises(NotRunningError, match="radkit node"):
        attached.peers()

    seed = make_node()
    make_node(home, connect=[seed])
    seed.wait_for("service.inventory", size=1)
    assert seed.fetch(rid).repo.name == "notes"


def test_a_wrong_ring_key_or_event_type_is_named(make_node):
    for ring in (-1, "many", 2**80):
        with pytest.raises(RadkitError, match="`ring` is a number of events"):
            Node(ring=ring)
    with pytest.raises(RadkitError, match="32 bytes, not a str"):
        Node(key="k" * 32).start()
    for kind in (int, 7):
        with pytest.raises(RadkitError, match="there is no event named"):
            make_node().wait_for(kind)
