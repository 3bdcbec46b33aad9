"""What is derived from the bus: feeds, trace files, logs, and `rad`'s inbox and cache."""

import io
import json
import os
import re
import sqlite3
from contextlib import closing

import pytest

from radkit.analysis import Trace
from radkit.node.engine import ListenError
from radkit.node.log import Log
from radkit.node.node import Node
from radkit.node.options import Logging, Recording
from radkit.trace.bus import Bus
from radkit.trace.events.base import Gap
from radkit.trace.events.node import DiskWorked, Problem
from radkit.trace.events.service import FetchListed, FetchSucceeded
from radkit.trace.model import fold
from radkit.trace.state import Checkpoint
from tests.support.repos import Source


def chatter(node, count):
    tracer = node.bus.tracer("test")
    for _ in range(count):
        tracer.emit(DiskWorked("nothing", 0))


def test_a_slow_reader_gets_a_gap_and_then_a_checkpoint(make_node):
    node = make_node(ring=64)
    with node.trace(past=False) as feed:
        header, checkpoint, *recent = feed.read()
        assert (header.node, type(checkpoint)) == (str(node.nid), Checkpoint)
        assert all(event.seq > checkpoint.seq for event in recent)
        chatter(node, 1000)
        gap, *events = feed.read()
    assert type(gap) is Gap
    assert gap.lost >= 1000 - 64
    assert Checkpoint in map(type, events)
    assert not fold([checkpoint, *recent, gap, *events]).nodes[header.node].unsure


@pytest.mark.parametrize("suffix", [".jsonl", ".jsonl.gz"])
def test_trace_files_rotate_and_each_stands_alone(make_node, tmp_path, suffix):
    other = make_node()
    with Node(trace=Recording(tmp_path / f"trace{suffix}", file_size=4096, files=3)) as node:
        node.connect(other)
        chatter(node, 20_000)
    names = [f"trace.2{suffix}", f"trace.1{suffix}", f"trace{suffix}"]
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(names)
    seqs = []
    for name in names:
        assert (tmp_path / name).stat().st_size < 100_000
        checkpoint, *events = Trace.load(tmp_path / name)
        assert checkpoint.model.nodes[str(node.nid)].alias == node.alias
        seqs += [event.seq for event in events if type(event) is not Checkpoint]
    assert seqs == list(range(seqs[0], node.bus.seq + 1))


def test_a_restart_keeps_the_earlier_trace_and_a_failed_start_touches_none(make_node, tmp_path):
    for alias in ("first", "second"):
        Node(alias=alias, trace=tmp_path / "trace.jsonl").start().stop()
    with pytest.raises(ListenError):
        Node(listen=[make_node().address.address], trace=tmp_path / "trace.jsonl").start()
    for name, alias in (("trace.1.jsonl", "first"), ("trace.jsonl", "second")):
        [state] = Trace.load(tmp_path / name).model.nodes.values()
        assert (state.alias, state.running) == (alias, False)


def test_a_recording_that_fails_is_reported_and_the_node_goes_on(make_node, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    node = make_node(trace=tmp_path / "pipe")
    os.close(reader)
    chatter(node, 1)
    assert "no longer recorded" in node.wait_for(Problem).detail
    assert node.status().running


def logged(event, **options):
    bus, stream = Bus("z6Mk"), io.StringIO()
    with Log(bus, Logging(stream, **options)):
        bus.tracer("test").emit(event)
    return stream.getvalue()


def test_a_human_log_line_is_one_harmless_line():
    line = logged(Problem("alias", "a\nb\x1b[2J"))
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z WARN  node\.problem +alias: a\\nb\\x1b\[2J\n", line)


def test_a_json_log_line_has_the_events_fields():
    record = json.loads(logged(FetchSucceeded(True, 3, rid="rad:z1", peer="z6Mk"), format="json"))
    assert record.pop("timestamp") > 10**12
    wanted = {"level": "INFO", "target": "service", "event": "service.fetched", "rid": "rad:z1", "changed": 3}
    assert record.items() >= wanted.items()
    assert "3 ref" in record["message"]


def test_the_level_chooses_the_events():
    assert not logged(FetchSucceeded(True, 3), level="warn")
    assert logged(DiskWorked("nothing", 0), level="trace")


def notifications(home):
    with closing(sqlite3.connect(home.notifications_path)) as database:
        return [ref for (ref,) in database.execute('SELECT ref FROM "repository-notifications"')]


def test_others_changes_reach_the_inbox_of_a_node_that_takes_part(make_node, short_path, source, tmp_path):
    laptop, other = make_node(short_path / "laptop"), make_node(short_path / "other")
    rid = laptop.publish(source.path).rid
    other.fetch(rid, laptop)
    fork = Source(tmp_path / "fork", branch="idea")
    fork.commit({"IDEA": "new"})
    other.publish(fork.path, rid=rid)
    laptop.wait_for(FetchSucceeded, lambda event: event.changed)
    laptop.stop()
    assert notifications(laptop.home) == [f"refs/namespaces/{other.nid}/refs/heads/idea"]


@pytest.mark.parametrize("status", [0, 1])
def test_rad_refreshes_its_cache_when_issues_or_patches_changed(monkeypatch, short_path, tmp_path, status):
    rad = tmp_path / "rad"
    rad.write_text(f'#!/bin/sh\necho "$RAD_HOME $*" >> {tmp_path}/calls\nexit {status}\n')
    rad.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    rid, cobs, old, new = (
        "rad:z3gavCdYbXD4nt67k8tfP9vAEArdE",
        "refs/namespaces/n/refs/cobs",
        "a" * 40,
        "b" * 40,
    )
    updates = (
        (f"{cobs}/xyz.radicle.issue/1", "", new),
        (f"{cobs}/xyz.radicle.issue/2", old, new),
        (f"{cobs}/xyz.radicle.patch/3", old, old),
        (f"{cobs}/xyz.radicle.id/4", old, new),
    )
    with Node(short_path) as node:
        node.bus.tracer("test").offer(FetchListed(updates, (), rid=rid))
    assert (tmp_path / "calls").read_text() == f"{short_path} issue cache --repo {rid}\n"
    assert len([event for event in node.bus.since() if isinstance(event, Problem)]) == status
