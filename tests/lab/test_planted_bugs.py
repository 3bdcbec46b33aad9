"""Every check can fire: each has a bug of its own here, and is silent without it."""

import pytest

from radkit.analysis.checks import CHECKS
from radkit.lab import Simulation, run
from radkit.lab.scenarios import ask_for_notes, two_nodes
from radkit.lab.simulator.timeline import SECOND
from radkit.lab.simulator.truth import LAB_CHECKS
from radkit.node.reactor import SetTimer
from radkit.node.wire import Wire
from radkit.protocol.service.service import Service


class NeverDequeues(Service):
    def dequeue(self):
        return


class AnswersTwice(Service):
    def fetched(self, request, result):
        for waiter in self.fetcher.waiters.get(request.id, ()):
            waiter.subscriber(result)
        super().fetched(request, result)


class NeverRedials(Service):
    def disconnected(self, *news):
        self.peers.stopping = True
        super().disconnected(*news)


class Raises(Service):
    def received(self, nid, message):
        raise KeyError(nid)


class ClearsInSilence(Wire):
    def report(self, done):
        if request := done.task.request:
            del self.service.fetcher.state.active[request.rid]


class ForgetsToOpen(Wire):
    def dispatch(self, fetch):
        super().dispatch(fetch)
        self.live(fetch.conn).take_output()


class Spins(Wire):
    def timer_reacted(self):
        super().timer_reacted()
        self.act(SetTimer(0))


class Blocks(Wire):
    def worker_result(self, done):
        self.blocking_call()
        super().worker_result(done)


FAILURES = {
    "marker-leak": ("leak-2", "leak-2"),
    "stranded-waiter": ("stranded-waiter", "forget-waiters"),
    "session-mismatch": ("stale-direction", "stale-direction"),
    "stuck-queue": ("merged-requests", NeverDequeues),
    "wrong-fetch-ended": ("late-result", "match-by-peer"),
    "answered-twice": ("clean-fetch", AnswersTwice),
    "no-convergence": ("disconnect", NeverRedials),
    "crash": ("clean-fetch", Raises),
    "checks-disagree": ("clean-fetch", ClearsInSilence),
}
WARNINGS = {"slow-fetch": (ForgetsToOpen, 15), "slow-reactor": (Blocks, 5), "spinning-reactor": (Spins, 0.16)}


def test_no_check_is_left_out():
    assert {*FAILURES, *WARNINGS} == {*CHECKS, *LAB_CHECKS}


@pytest.mark.parametrize("check", FAILURES)
def test_a_bug_fails_its_check(check):
    scenario, bug = FAILURES[check]
    assert check in [failure.check for failure in run(scenario, variant=bug).failures]
    assert run(scenario, fixed=True).ok


@pytest.mark.parametrize("check", WARNINGS)
def test_a_bug_raises_its_warning(check):
    bug, seconds = WARNINGS[check]

    def checks_that_fire(variant):
        sim = Simulation(variant)
        sim.play(two_nodes(sim))
        for node in sim.nodes.values():
            node.wire.blocking_call = lambda: setattr(sim.timeline, "now", sim.timeline.now + SECOND)
        ask_for_notes(sim)
        sim.run(seconds)
        return {finding.check for finding in sim.findings()}

    assert checks_that_fire(bug) == {check}
    assert checks_that_fire("fixed") == set()
