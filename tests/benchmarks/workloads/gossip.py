"""Announcements and pings, from a scripted peer."""

import sqlite3
from contextlib import closing

from tests.benchmarks.inputs import gossip as bursts
from tests.benchmarks.meter import Stopwatch
from tests.benchmarks.model import Row, Sample, expect, workload
from tests.benchmarks.pinger import Pinger
from tests.support.peer import Peer


def stored(host, rows):
    """How many of these rows `node.db` has, such as `routing WHERE ...`."""
    with closing(sqlite3.connect(f"file:{host.home}/node/node.db?mode=ro", uri=True)) as database:
        return database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]


def deliver(host, sender, burst):
    """Time a burst until the node has dealt with all of it. The CPU time runs on until it is stored."""
    stopwatch = Stopwatch(host)
    with stopwatch.lap():
        sender.ping(after=burst)
    return stopwatch.sample()


def connect_idle_peers(stage, host, count):
    peers = [stage.enter_context(Peer.dial(host.address)) for _ in range(count)]
    peers[-1].sync()


def count_connected(host):
    return sum(session.phase == "connected" for session in host.client.sessions())


@workload(
    Row("40 node announcements", target=50),
    Row("Worst ping of another peer meanwhile", target=100),
    Row("40 inventories of 500 repositories", target=5),
    Row("4,000 refs announcements", target=2),
)
def gossip(stage):
    nodes = bursts.node_announcements(40)
    inventories, refs = bursts.inventories(40, 500), bursts.refs_announcements(40, 100)
    while True:
        host = stage.host("seed")
        with stage.running(host):
            sender, bystander = Pinger(stage, host), Pinger(stage, host)
            stopwatch = Stopwatch(host)
            with bystander.meanwhile(pause=0.001) as pings, stopwatch.lap():
                sender.ping(after=nodes)
            samples = [stopwatch.sample(), Sample(max(pings))]
            expect(stored(host, "nodes WHERE alias LIKE 'node%'"), 40, "nodes in the address book")
            samples.append(deliver(host, sender, inventories))
            expect(stored(host, "routing"), 20_000, "routes")
            samples.append(deliver(host, sender, refs))
            expect(stored(host, "announcements WHERE type = 'refs'"), 4_000, "stored announcements")
            expect(stored(host, "routing"), 24_000, "routes")
        yield samples


@workload(Row("Ping with 1,000 idle peers", target=5), rounds=7)
def ping(stage):
    host = stage.host("seed")
    stage.start(host)
    connect_idle_peers(stage, host, 1_000)
    pinger = Pinger(stage, host)
    while True:
        stopwatch = Stopwatch(host)
        stopwatch.laps += [pinger.timed_ping() for _ in range(500)]
        sample = stopwatch.sample()
        expect(count_connected(host), 1_001, "connected peers")
        yield [sample]
