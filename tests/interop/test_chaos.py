"""Three radkit nodes and three of the reference keep publishing while links and processes fail at random.

For a long run, with a table of what one radkit node uses as time goes by:

    RADKIT_CHAOS_SECONDS=600 RADKIT_CHAOS_SEED=1 pytest -s tests/interop/test_chaos.py

The seed fixes the order of the faults. Where exactly each one strikes is up to the machine.
"""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import pytest

from radkit.control.errors import ControlError, ControlTimeoutError
from radkit.lab.relay import Relay
from tests.support.reference import Host, wait_until

SECONDS = float(os.environ.get("RADKIT_CHAOS_SECONDS", "15"))
SEED = int(os.environ.get("RADKIT_CHAOS_SEED", "0"))
FETCH_TIMEOUT = 3
SAMPLES = 10


class Link(NamedTuple):
    dialler: Host
    listener: Host
    relay: Relay

    def is_up(self):
        return self.dialler.link_to(self.listener) and self.listener.link_to(self.dialler)

    def mend(self):
        """Let bytes through again, and dial without waiting out any back-off."""
        self.relay.resume()
        if not self.dialler.link_to(self.listener):
            with suppress(ControlError):
                self.dialler.client.connect(self.listener.address_at(self.relay.port), timeout=1)


class Usage(NamedTuple):
    mebibytes: float
    threads: int
    descriptors: int

    @classmethod
    def of(cls, host):
        process = Path(f"/proc/{host.process.pid}")
        resident_pages = int((process / "statm").read_text().split()[1])
        counts = (len(list((process / folder).iterdir())) for folder in ("task", "fd"))
        return cls(round(resident_pages * os.sysconf("SC_PAGE_SIZE") / 2**20, 1), *counts)


class Chaos:
    """Six hosts, each with a repository of its own and a breakable link to each of the others."""

    def __init__(self, network, cleanup):
        self.chance = random.Random(SEED)
        self.hosts = [network.add(alias, seed_all=True) for alias in "abcdef"]
        self.radkits = self.hosts[::2]
        self.survivor = self.radkits[0]
        """Never killed, so that any growth has time to show."""
        self.rids = {host: host.publish("notes") for host in self.hosts}
        self.links = [
            Link(dialler, listener, cleanup.enter_context(Relay(listener.port)))
            for dialler, listener in combinations(self.hosts, 2)
        ]
        self.callers = cleanup.enter_context(ThreadPoolExecutor(32))
        self.replies = []
        for host in self.hosts:
            host.configure(limits={"fetchTimeout": FETCH_TIMEOUT})
            host.start("radkit" if host in self.radkits else "reference")

    def step(self):
        weights = {self.push: 5, self.ask: 3, self.reset: 3, self.stall: 2, self.kill: 1, self.mend: 4}
        [action] = self.chance.choices(list(weights), list(weights.values()))
        action()
        return action.__name__

    def push(self, host=None):
        host = host or self.chance.choice(self.hosts)
        host.commit("notes", self.chance.randbytes(self.chance.choice([100, 200_000])), "noise")
        host.push("notes")
        host.client.announce_refs(self.rids[host])

    def ask(self):
        """Give a radkit node a caller that waits for a fetch."""
        host = self.chance.choice(self.radkits)
        source = self.chance.choice([other for other in self.hosts if other is not host])
        options = {"timeout": FETCH_TIMEOUT, "patience": 60}
        self.replies.append(self.callers.submit(host.client.fetch, self.rids[source], source.nid, **options))

    def reset(self):
        self.chance.choice(self.links).relay.reset()

    def stall(self):
        self.chance.choice(self.links).relay.stall(after=self.chance.choice([0, 2_000, 100_000]))

    def kill(self):
        """Kill a node just after a push, when it is likely to be writing."""
        host = self.chance.choice([host for host in self.hosts if host is not self.survivor])
        implementation = host.implementation
        self.push()
        time.sleep(self.chance.uniform(0, 0.05))
        host.kill()
        host.start(implementation)

    def mend(self):
        for link in self.chance.sample(self.links, 5):
            link.mend()

    def restart_references(self):
        """Faults can leave the reference with a session that has no socket, which only a restart clears."""
        for host in self.hosts:
            if host not in self.radkits:
                host.kill()
                host.start("reference")

    def heal(self):
        for link in self.links:
            wait_until(lambda link=link: link.mend() or link.is_up(), what=f"{link} to come up")

    def behind(self, hosts):
        """Which of `hosts` lack which author's latest refs."""
        latest = {author: author.refs(rid) for author, rid in self.rids.items()}
        return [
            (host.alias, author.alias)
            for host in hosts
            for author, rid in self.rids.items()
            if host.refs(rid) != latest[author]
        ]

    def converge(self, hosts):
        with suppress(TimeoutError):
            wait_until(lambda: not self.behind(hosts), timeout=90)
        assert self.behind(hosts) == []

    def rest(self):
        def is_idle(host):
            debug = host.client.debug()
            return not (debug.fetching.active or debug.fetching.queued or debug.metrics.open_channels)

        wait_until(lambda: all(map(is_idle, self.radkits)), what="radkit's fetches to end")


@pytest.mark.timeout(SECONDS + 400)
def test_a_mixed_network_converges_after_random_faults(network):
    with ExitStack() as cleanup:
        chaos = Chaos(network, cleanup)
        chaos.heal()
        chaos.converge(chaos.hosts)
        chaos.rest()
        usage = [Usage.of(chaos.survivor)]

        actions = Counter()
        for _ in range(SAMPLES):
            deadline = time.monotonic() + SECONDS / SAMPLES
            while time.monotonic() < deadline:
                actions[chaos.step()] += 1
                time.sleep(0.05)
            usage.append(Usage.of(chaos.survivor))
        print(f"seed {SEED}, {SECONDS:g} s: {dict(actions)}", *usage, sep="\n")

        chaos.restart_references()
        chaos.heal()
        # radkit catches up by itself. The reference never retries a fetch, so it needs fresh news.
        chaos.converge(chaos.radkits)
        for host in chaos.hosts:
            chaos.push(host)
        chaos.converge(chaos.hosts)
        chaos.rest()

        stranded = [reply for reply in chaos.replies if isinstance(reply.exception(), ControlTimeoutError)]
        assert stranded == []
        assert [host.defects() for host in chaos.radkits] == [[], [], []]
        assert {host.fsck(rid) for host in chaos.hosts for rid in chaos.rids.values()} == {""}
        assert not [host for host in chaos.radkits if "Traceback" in host.log()]

        first, halfway, last = usage[0], usage[SAMPLES // 2], Usage.of(chaos.survivor)
        print("at rest:", last)
        assert last.threads <= first.threads + 4
        assert last.descriptors <= first.descriptors + 8
        # The trace ring and the caches of Git objects take minutes to fill.
        assert last.mebibytes <= halfway.mebibytes + 32
