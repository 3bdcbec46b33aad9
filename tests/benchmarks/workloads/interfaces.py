"""Every command, the Python API and the notebook views, on a small and a large input."""

import gc
import shlex
import shutil
import time

from radkit import Node, notebook
from radkit.analysis import Trace
from tests.benchmarks.inputs import repositories
from tests.benchmarks.inputs.traces import trace
from tests.benchmarks.model import Row, Sample, expect, expect_in, workload
from tests.benchmarks.workloads.gossip import connect_idle_peers
from tests.support.repos import git

VIEWS = ("turns", "markers", "fetcher", "onion", "peers", "sequence", "frames")

_PLAIN = {
    "--version": "radkit",
    "--help": "demo",
    "lab list": "leak-2",
    "lab run clean-fetch": "clean-fetch",
    "lab explore --seeds 20": "20 seeds",
    "lab replay 'a>b; 100 publish b notes; 25 reset a b'": "notes",
    "lab races": "LEAK",
    "notebooks --copy-only": "radkit-notebooks",
    "demo --plain": "mirror",
}
_ON_TRACES = {
    "doctor": "",
    "explain --repo notes": "notes",
    "trace show --tail 10": "reactor.",
    "trace show --pane fetches": "notes",
    "trace stats": "wire.message-in",
    "trace record --force -o copy.jsonl": "copy.jsonl",
}
"""Each command line, and words that it must print."""

_EVERYDAY = (
    *("init", "config", "publish", "status", "repos", "peers", "doctor"),
    *(
        "connect",
        "seed",
        "fetch",
        "clone",
        "pull",
        "unseed",
        "follow",
        "unfollow",
        "disconnect",
        "block",
        "stop",
    ),
)
_METHODS = ("start", "publish", "connect", "fetch", "clone", "status", "repos", "peers", "checkpoint", "stop")


def _run_all(stage, lines, *arguments):
    for line, words in lines.items():
        finished = stage.radkit(*shlex.split(line), *arguments)
        expect_in(words, finished.output)
        yield finished.time


def _timed(samples, name, action, *arguments):
    gc.collect()  # Or the garbage of earlier workloads may be collected in the middle of this one.
    began = time.perf_counter()
    result = action(*arguments)
    samples[name] = Sample(time.perf_counter() - began)
    return result


def _working_copy(stage):
    path = stage.folder / "project"
    shutil.rmtree(path, ignore_errors=True)
    git(stage.folder, "clone", "--quiet", repositories.project(stage.sized(700, 42_000)).path, path)
    return path


def _crowded_host(stage):
    host = stage.host("seed", seed_all=True)
    crowd = repositories.crowd(stage.sized(10, 1_000))
    shutil.copytree(crowd, host.home / "storage", dirs_exist_ok=True)
    return host


@workload(*(Row(f"`radkit {line}`") for line in _PLAIN), rounds=1)
def plain_commands(stage):
    while True:
        yield list(_run_all(stage, _PLAIN))


@workload(*(Row(f"`radkit {line}`") for line in _ON_TRACES), rounds=1)
def trace_commands(stage):
    path = trace(stage.sized(1_000, 1_000_000))
    while True:
        yield list(_run_all(stage, _ON_TRACES, path))


@workload(*(Row(f"`radkit {name}`") for name in _EVERYDAY), rounds=1)
def node_commands(stage):
    samples = {}

    def run(host, name, *arguments, words=""):
        finished = stage.radkit(name, *arguments, home=host.home)
        expect_in(words, finished.output)
        samples[name] = finished.time

    while True:
        seed, laptop, source = _crowded_host(stage), stage.host("laptop"), _working_copy(stage)
        stage.start(seed, laptop)
        connect_idle_peers(stage, seed, stage.sized(1, 1_000))
        samples["init"] = stage.radkit("init", home=seed.folder / "new").time
        run(seed, "config", words=seed.alias)
        run(seed, "publish", source, words="rad:")
        rid = "rad:" + git(source, "remote", "get-url", "rad").removeprefix("rad://")
        run(seed, "status", words=seed.nid)
        run(seed, "repos", words=rid)
        run(seed, "peers", words="inbound")
        run(seed, "doctor", seed.home)
        run(laptop, "connect", seed.address)
        run(laptop, "seed", rid)
        run(laptop, "fetch", rid)
        run(laptop, "clone", rid, laptop.folder / "copy")
        expect(git(laptop.folder / "copy", "rev-parse", "HEAD"), git(source, "rev-parse", "HEAD"), "the head")
        run(laptop, "pull", laptop.folder / "copy")
        run(seed, "unseed", rid)
        for name in ("follow", "unfollow", "disconnect", "block"):
            run(seed, name, laptop.nid)
        run(seed, "stop")
        expect(seed.wait(), 0, "the exit status")
        stage.kill(laptop)
        yield [samples[name] for name in _EVERYDAY]


@workload(*(Row(f"`Node.{name}`") for name in _METHODS), rounds=1)
def api(stage):
    samples = {}
    while True:
        host, source = _crowded_host(stage), _working_copy(stage)
        with Node() as laptop, _timed(samples, "start", Node(host.home).start) as seed:
            rid = _timed(samples, "publish", seed.publish, source).rid
            _timed(samples, "connect", laptop.connect, seed)
            _timed(samples, "fetch", laptop.fetch, rid, seed)
            copy = _timed(samples, "clone", laptop.clone, rid, host.folder / "copy")
            expect(str(copy.head), git(source, "rev-parse", "HEAD"), "the head")
            stored = len(list((host.home / "storage").iterdir()))
            expect(_timed(samples, "status", seed.status).repositories, stored, "repositories")
            expect(len(_timed(samples, "repos", seed.repos)), stored, "repositories")
            expect(len(_timed(samples, "peers", seed.peers)), 1, "peers")
            _timed(samples, "checkpoint", seed.checkpoint)
            _timed(samples, "stop", seed.stop)
        yield [samples[name] for name in _METHODS]


@workload(Row("`Trace.load`"), *(Row(f"`notebook.{name}`, as SVG") for name in VIEWS), rounds=3)
def views(stage):
    path, samples = trace(stage.sized(1_000, 1_000_000)), {}
    while True:
        loaded = _timed(samples, "load", Trace.load, path)
        for name in VIEWS:
            expect_in("<svg", _timed(samples, name, _draw, getattr(notebook, name), loaded))
        yield [samples[name] for name in ("load", *VIEWS)]


def _draw(view, subject):
    return view(subject).picture.svg
