"""Targets that radkit has on its own."""

import json
import os
import shutil
import time
from statistics import quantiles

from radkit import Node
from tests.benchmarks.inputs import repositories
from tests.benchmarks.inputs.traces import trace
from tests.benchmarks.inspector import EVENTS_PER_SECOND, Terminal, flooding
from tests.benchmarks.meter import cpu_time, peak_memory
from tests.benchmarks.model import OutcomeError, Row, Sample, expect, expect_in, workload
from tests.benchmarks.pinger import Pinger
from tests.benchmarks.stage import CHECKOUT
from tests.benchmarks.workloads.transfers import clone, prepare_clone

MIB = 1 << 20
MILLION = 1_000_000
EXPORTS = ("perfetto", "chrome", "otlp", "mermaid")


def _slow_key(terminal, seconds):
    """The time that one key in twenty exceeds."""
    return Sample(quantiles(terminal.time_keys(seconds), n=20)[-1])


@workload(
    Row("Inspector on an idle node: CPU", "share", target=0.02),
    Row("Inspector at 50,000 events a second: a key, 95th percentile", target=0.05),
    Row("… growth of its memory over another 10 s", "share", target=0.05),
    rounds=1,
)
def inspector_live(stage):
    while True:
        with Node() as node, Terminal(node.home.path) as terminal:
            pid = terminal.process.pid
            terminal.time_to("LIVE")
            terminal.wait_for(None, 1)
            before = cpu_time(pid)
            terminal.wait_for(None, 5)
            idle = Sample((cpu_time(pid) - before) / 5)
            with flooding(node):
                began, first = time.monotonic(), node.bus.seq
                terminal.time_keys(5)
                peak = peak_memory(pid)
                key = _slow_key(terminal, 10)
                growth = Sample(peak_memory(pid) / peak - 1)
                rate = (node.bus.seq - first) / (time.monotonic() - began)
        if rate < 0.95 * EVENTS_PER_SECOND:
            raise OutcomeError(f"the node emitted only {rate:,.0f} events a second")
        yield [idle, key, growth]


@workload(
    Row("Inspector on 1,000,000 events: first screen", target=1),
    Row("… a filter over all of them", target=5),
    Row("… a key, 95th percentile", target=0.05),
    Row("… peak memory", "bytes", target=300 * MIB),
    rounds=3,
)
def inspector_file(stage):
    path = trace(MILLION)
    while True:
        began = time.perf_counter()
        with Terminal(path, "--no-follow", "--page", "events") as terminal:
            terminal.time_to(" END ")
            first = Sample(time.perf_counter() - began)
            filtered = Sample(terminal.time_to("Nothing passes", "/level>=error\r"))
            terminal.time_to("what happened", "\x7f")
            samples = [first, filtered, _slow_key(terminal, 3), Sample(peak_memory(terminal.process.pid))]
        yield samples


@workload(
    Row("1,000,000 events: `doctor`", target=5),
    Row("… `trace show --filter`", target=5),
    *(Row(f"… `trace export --format {name}`", target=5) for name in EXPORTS),
    Row("… the highest peak memory of these", "bytes", target=300 * MIB),
    rounds=1,
)
def long_trace(stage):
    path, output = trace(MILLION), stage.folder / "exported"
    while True:
        doctor = stage.radkit("doctor", path, "--json")
        expect(json.loads(doctor.output)["findings"], [], "the findings")
        shown = stage.radkit("trace", "show", path, "--filter", "event=marker.* and fetch=5000")
        expect_in("marker.moved", shown.output)
        runs = [doctor, shown]
        for name in EXPORTS:
            runs.append(stage.radkit("trace", "export", path, "--format", name, "--output", output))
            expect(output.stat().st_size > 0, True, f"whether the {name} export has content")
            output.unlink()
        yield [*(run.time for run in runs), Sample(max(run.memory.value for run in runs))]


@workload(Row("The slowest notebook, top to bottom, without the kernel's start", target=5), rounds=1)
def notebooks(stage):
    paths = sorted((CHECKOUT / "notebooks").glob("*.ipynb"))
    while True:
        yield [max((_execute(path, stage.folder) for path in paths), key=lambda sample: sample.value)]


def _execute(path, folder):
    """A cell that raises an exception fails the workload."""
    import nbformat
    from nbclient import NotebookClient
    from traitlets.config import Config

    began, ended = [], []
    NotebookClient(
        nbformat.read(path, as_version=4),
        config=Config(KernelManager={"transport": "ipc", "ip": os.fspath(folder / "kernel")}),
        resources={"metadata": {"path": os.fspath(folder)}},
        on_cell_start=lambda **_: began.append(time.perf_counter()),
        on_cell_executed=lambda **_: ended.append(time.perf_counter()),
    ).execute()
    return Sample(ended[-1] - began[0])


@workload(Row("Simulator: three-node fault schedules on one core", "rate", target=100), rounds=3)
def simulator(stage):
    while True:
        report = json.loads(stage.radkit("lab", "explore", "--seeds", 300, "--jobs", 1, "--json").output)
        expect(report["explored"], 300, "schedules explored")
        yield [Sample(report["explored"] / report["seconds"])]


@workload(
    Row("Clone of 1 GiB: peak memory of the fetching node", "bytes", target=200 * MIB),
    Row("… of the serving node", "bytes", target=200 * MIB),
    Row("… worst ping of either meanwhile", target=0.1),
    rounds=1,
    is_slow=True,
)
def gibibyte(stage):
    repository = repositories.binaries(8, 128 * MIB)
    while True:
        server, client = stage.host("seed", repository), stage.host("laptop")
        client.configure(limits={"fetchPackReceive": "2 GiB"})
        with stage.running(server, client):
            prepare_clone(client, server, repository.rid)
            here, there = Pinger(stage, client), Pinger(stage, server)
            with here.meanwhile(pause=0.01) as pings_here, there.meanwhile(pause=0.01) as pings_there:
                clone(client, server, repository.rid)
            peaks = [Sample(peak_memory(host.process.pid)) for host in (client, server)]
        repository.check_copy(client)
        shutil.rmtree(client.folder)
        yield [*peaks, Sample(max(pings_here + pings_there))]
