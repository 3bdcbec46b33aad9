"""The same work at one size and at ten times that size."""

import shutil

from tests.benchmarks.inputs import gossip as bursts
from tests.benchmarks.inputs import repositories as stored_repositories
from tests.benchmarks.inputs.traces import trace
from tests.benchmarks.meter import Stopwatch, peak_memory, settle
from tests.benchmarks.model import Row, Sample, expect, expect_in, workload
from tests.benchmarks.pinger import Pinger
from tests.benchmarks.workloads.gossip import connect_idle_peers, count_connected, deliver, stored
from tests.benchmarks.workloads.transfers import timed_clone

MEMORY = Row("… peak memory", "bytes")


def _memory(*hosts):
    return Sample(max(peak_memory(host.process.pid) for host in hosts))


def _clones(stage, repository):
    while True:
        server, client = stage.host("seed", repository), stage.host("laptop")
        with stage.running(server, client):
            samples = [timed_clone(client, server, repository.rid), _memory(server, client)]
        yield samples


@workload(Row("Start with 1,000 or 10,000 repositories"), MEMORY, rounds=3, is_slow=True)
def repositories(stage):
    count = stage.sized(1_000, 10_000)
    while True:
        host = stage.host("seed", seed_all=True)
        shutil.rmtree(host.home / "storage")
        (host.home / "storage").symlink_to(stored_repositories.crowd(count))
        started = stage.launch(host)
        settle(host)
        samples = [started, _memory(host)]
        expect(host.stop(), 0, "the exit status")
        expect(stored(host, "routing"), count, "repositories in the inventory")
        yield samples


@workload(Row("Clone of 4,200 or 42,000 objects"), MEMORY, rounds=3)
def objects(stage):
    return _clones(stage, stored_repositories.project(stage.sized(4_200, 42_000)))


@workload(Row("Clone of 100 or 1,000 namespaces"), MEMORY, rounds=3)
def namespaces(stage):
    return _clones(stage, stored_repositories.many_namespaces(stage.sized(100, 1_000)))


@workload(Row("Greeting 100 or 1,000 peers"), MEMORY, rounds=3)
def peers(stage):
    count = stage.sized(100, 1_000)
    while True:
        host = stage.host("seed")
        with stage.running(host):
            stopwatch = Stopwatch(host)
            with stopwatch.lap():
                connect_idle_peers(stage, host, count)
            samples = [stopwatch.sample(), _memory(host)]
            expect(count_connected(host), count, "connected peers")
        yield samples


@workload(
    Row("Learning 50,000 or 500,000 routes"),
    MEMORY,
    Row("Start with those routes stored"),
    MEMORY,
    rounds=3,
)
def routes(stage):
    nodes = stage.sized(20, 200)
    while True:
        host = stage.host("seed")
        with stage.running(host):
            sender = Pinger(stage, host)
            sender.ping(after=bursts.node_announcements(nodes))
            samples = [deliver(host, sender, bursts.inventories(nodes, 2_500)), _memory(host)]
            expect(stored(host, "routing"), nodes * 2_500, "routes")
        samples += [stage.launch(host), _memory(host)]
        stage.kill(host)
        yield samples


@workload(Row("`trace stats` of 100,000 or 1,000,000 events"), MEMORY, rounds=3)
def events(stage):
    path = trace(stage.sized(100_000, 1_000_000))
    while True:
        finished = stage.radkit("trace", "stats", path)
        expect_in("wire.message-in", finished.output)
        yield [finished.time, finished.memory]
