from radkit.trace.bus import Bus
from radkit.trace.events.base import Gap
from radkit.trace.events.reactor import TimerFired
from radkit.trace.events.service import RefsListed, RefsSynced


def test_a_reader_that_fell_behind_is_told_how_much_it_missed():
    bus = Bus(size=3)
    for count in range(10):
        bus.tracer("test").emit(TimerFired(count))
    gap, *kept = bus.since(2)
    assert (type(gap), gap.lost, gap.seq) == (Gap, 5, 7)
    assert [event.seq for event in kept] == [8, 9, 10]


def test_a_subscription_outlasts_a_burst_and_counts_what_it_has_no_room_for():
    bus = Bus(size=1)
    tracer = bus.tracer("test")
    with bus.subscribe([RefsSynced], size=2) as subscription:
        for at in "abc":
            tracer.emit(RefsSynced(at))
            tracer.emit(TimerFired(1))
        first, second, gap = subscription.take(0)
    assert (first.at, second.at, gap.lost) == ("a", "b", 1)


def test_a_bulky_event_goes_only_to_those_who_ask():
    bus = Bus()
    tracer, listed = bus.tracer("test"), RefsListed(1, ())
    with bus.subscribe([RefsListed]) as subscription:
        assert tracer.wants(RefsListed)
        tracer.offer(listed)
        assert (subscription.take(0), bus.since()) == ([listed], [])
    assert not tracer.wants(RefsListed)
