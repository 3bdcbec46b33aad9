"""Trace files of any length."""

from radkit.trace.events import reactor, wire
from radkit.trace.file import Header, TraceWriter
from tests.benchmarks.inputs.cache import cached
from tests.support.story import LAPTOP, SEED, Story


def trace(events):
    """A healthy node that fetches, and hears twenty pings after each fetch, for at least `events` events."""

    def fill(folder):
        story, written = Story(ring=1_000).connect(), 0
        with TraceWriter(folder / "trace.jsonl", Header(node=LAPTOP)) as writer:
            while written < events:
                story.fetch()
                for _ in range(20):
                    _ping(story)
                writer.write(story.bus.since(written))
                written = story.bus.seq

    return cached(f"trace-{events}", fill) / "trace.jsonl"


def _ping(story):
    conn = story.conns[SEED]
    with story.turn(commands=0):
        story.emit(reactor.Reacted("Received", 12, conn=conn))
        story.emit(wire.MessageReceived("ping", 6, bytes.fromhex("000a00000000"), conn=conn, peer=SEED))
        story.emit(reactor.Acted("Send", 10, conn=conn))
