"""The checks, over the lab's scenarios and at every moment of them."""

from functools import cache
from random import Random

import pytest

from radkit.analysis import findings
from radkit.analysis.views.onion import hops
from radkit.lab import SCENARIOS, run
from radkit.trace.model import fold
from radkit.trace.state import Model


@cache
def outcome(scenario, fixed):
    return run(scenario, fixed=fixed)


def errors(model):
    return [finding for finding in findings(model, healed=True) if finding.severity == "error"]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_real_code_raises_no_alarm_after_any_event(scenario):
    model = Model()
    for event in outcome(scenario, True).events:
        assert errors(fold([event], model)) == [], event


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_nor_when_a_stretch_of_its_events_is_lost(scenario):
    events, random = outcome(scenario, True).events, Random(1)
    for _ in range(40):
        start = random.randrange(len(events))
        assert errors(fold(events[:start] + events[start + random.randint(1, 60) :])) == []


@pytest.mark.parametrize(
    ("scenario", "cause", "missing_hop", "bypassed"),
    [
        ("leak-1", "leak-1", 3, True),
        ("leak-2", "leak-2", 7, True),
        ("full-channel", "channel-full", 3, False),
    ],
)
def test_each_leak_is_told_from_the_others(scenario, cause, missing_hop, bypassed):
    trace = outcome(scenario, False).trace
    leak = trace.findings()[0]
    assert (leak.check, leak.certainty, leak.cause) == ("marker-leak", "proved", cause)
    assert ("ignored the disconnect" in leak.evidence) == bypassed
    marker = trace.model.nodes[leak.node].marker(leak.rid)
    assert [hop.state for hop in hops(marker)].index("missing") == missing_hop
    assert trace.explain(leak.rid).cause == "leaked-marker"
    assert trace.why(leak).complete
