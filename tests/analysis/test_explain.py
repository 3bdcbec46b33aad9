import pytest

from radkit.analysis import Trace
from radkit.analysis.explain import explain
from radkit.analysis.reasons import FAILURES, REASONS, SKIPS
from radkit.protocol.errors import InvalidValueError
from radkit.trace.events import service, wire, worker
from radkit.trace.model import fold
from tests.support.story import DOCS, MIRROR, NOTES, SEED, Story, leak_two


def cause(story, repo=NOTES):
    return Trace(story.events).explain(repo).cause


def announce(story, peer=SEED, timestamp=10, skipped=None):
    story.emit(service.RefsLearned(timestamp, 1, rid=NOTES, peer=peer))
    if skipped:
        story.emit(service.FetchSkipped("refs", skipped, rid=NOTES, peer=peer))
    return story


def stale(story, timestamp):
    story.emit(service.AnnouncementIgnored("refs", "stale", timestamp, rid=NOTES, peer=SEED))
    return story


@pytest.mark.parametrize("reason", ["not-seeded", "out-of-scope", "blocked", "not-connected", "private"])
def test_an_announcement_that_was_skipped(reason):
    explanation = Trace(announce(Story(), skipped=reason).events).explain("notes")
    assert (explanation.cause, explanation.up_to_date, explanation.peer) == (reason, False, SEED)
    assert "announced it" in explanation.details[0]
    assert explanation.remedy


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ("refused", "refused"),
        ("timeout", "timed-out"),
        ("validation", "failed-validation"),
        ("new", "failed"),
    ],
)
def test_a_fetch_that_failed_until_one_succeeds(failure, expected):
    story = Story().connect().connect(MIRROR).fetch(failure=failure)
    assert cause(story) == expected
    assert cause(story.fetch(peer=MIRROR)) == "up-to-date"
    assert cause(announce(story, MIRROR, skipped="up-to-date")) == "up-to-date"


def test_one_peer_with_nothing_new_does_not_excuse_a_failure_from_another():
    story = Story().connect().fetch(failure="timeout")
    assert cause(announce(story, MIRROR, skipped="up-to-date")) == "timed-out"


def test_a_fetch_that_brought_nothing_does_not_excuse_what_another_peer_announced():
    story = announce(Story().connect(MIRROR), skipped="not-connected")
    story.emit(service.FetchSucceeded(False, 0, rid=NOTES, peer=MIRROR))
    assert cause(story) == "not-connected"
    assert cause(story.fetch(peer=MIRROR)) == "up-to-date"


@pytest.mark.parametrize("noticed", [True, False])
def test_a_node_without_peers_admits_that_it_hears_nothing(noticed):
    story = Story().connect().fetch()
    assert "No peer is connected" not in str(Trace(story.events).explain(NOTES))
    story.disconnect(cancel=noticed)
    assert "No peer is connected" in str(Trace(story.events).explain(NOTES))


def test_a_repeated_announcement_hides_neither_success_nor_failure():
    story = announce(Story().connect())
    assert cause(stale(story.fetch(), 10)) == "up-to-date"
    explanation = Trace(stale(story.fetch(failure="reset"), 10).events).explain(NOTES)
    assert explanation.cause == "reset"
    assert "stale" in str(explanation)


def test_an_announcement_older_than_the_last_is_stale():
    assert cause(stale(announce(Story().connect()).fetch(), 9)) == "stale"
    assert cause(stale(Story(), 9)) == "stale"


def test_a_blocked_announcer_is_told_from_a_blocked_repository():
    story = Story()
    story.emit(service.FollowingChanged("block", peer=SEED))
    assert cause(announce(story, skipped="blocked")) == "peer-blocked"


def test_policy_as_it_is_now_outranks_the_past():
    story = announce(Story(), skipped="not-seeded")
    story.emit(service.SeedingChanged("allow", "all", rid=NOTES))
    assert cause(story) == "seeded-since"
    story.connect().fetch().emit(service.SeedingChanged("block", "all"))
    assert cause(story) == "up-to-date"
    story.emit(service.SeedingChanged("none", "", rid=NOTES))
    assert cause(story) == "not-seeded"


def test_a_fetch_in_progress_and_one_queued_behind_it():
    story = Story().connect()
    story.start()
    with story.turn():
        story.ask(DOCS)
    trace = Trace(story.events)
    assert (trace.explain(NOTES).cause, trace.explain(DOCS).cause) == ("in-progress", "queued")
    assert "stage data" in str(trace.explain(NOTES))
    assert "behind the fetch of notes" in str(trace.explain(DOCS))


def test_a_leak_explains_its_repository_and_those_queued_behind_it():
    story = leak_two()
    with story.turn():
        story.ask(DOCS)
    trace = Trace(story.events)
    assert trace.explain(NOTES).cause == "leaked-marker"
    assert trace.explain(DOCS).remedy == trace.explain(NOTES).remedy == trace.findings()[0].remedy


@pytest.mark.parametrize("name", [NOTES, NOTES[4:], NOTES[:9], NOTES[4:9], "notes", " Notes "])
def test_a_repository_is_found_by_id_prefix_or_name(name):
    assert Trace(Story().events).explain(name).rid == NOTES


def test_a_name_that_is_too_long_to_show_still_finds_its_repository():
    story, stem = Story(), "a-name-that-goes-on-for-longer-than-is-shown"
    story.emit(service.RepositoryKnown(f"{stem}-1", True, 1, rid=NOTES))
    story.emit(service.RepositoryKnown(f"{stem}-2", True, 1, rid=DOCS))
    assert Trace(story.events).explain(f"{stem}-2").rid == DOCS


def test_a_name_that_fits_none_or_several_lists_the_choices():
    story = Story()
    with pytest.raises(InvalidValueError, match=f"no repository.*notes.*{NOTES}"):
        explain(fold(story.events), "nodes")
    story.emit(service.RepositoryKnown("notes", True, 1, rid=DOCS))
    with pytest.raises(InvalidValueError, match=f"more than one.*{NOTES}.*{DOCS}"):
        explain(fold(story.events), "notes")


def test_a_repository_that_was_only_just_seeded_does_not_blame_the_peers():
    story = Story().connect()
    story.emit(service.SeedingChanged("allow", "all", rid=DOCS))
    assert cause(story, DOCS) == "not-fetched"


def test_a_stalled_fetch_has_the_bytes_that_came_after_its_workers_last_report():
    story = Story().connect()
    request = story.start()
    story.worker.step(worker.Progressed(500, **request.labels))
    story.emit(wire.FrameReceived("git", 65536, conn=story.conns[SEED], stream=4))
    assert "received 64.0 KiB" in str(Trace(story.events).explain(NOTES))


def test_nothing_is_claimed_of_a_repository_that_was_never_seen():
    assert Trace(Story().events).explain(DOCS).up_to_date is None


def test_every_cause_has_words():
    assert {*SKIPS, *FAILURES.values()} <= set(REASONS)
    for reason in REASONS.values():
        assert "{" not in reason.summary.format(peer="p") + reason.remedy_for(
            "rad", peer="p", rid="r", nid="n"
        )


@pytest.mark.parametrize(("trigger", "expected"), [("retry", "timed-out"), ("command", "in-progress")])
def test_a_new_attempt_does_not_hide_why_the_last_one_failed(trigger, expected):
    story = Story().connect().fetch(failure="timeout")
    with story.turn():
        story.ask(trigger=trigger)
    explanation = Trace(story.events).explain(NOTES)
    assert explanation.cause == expected
    assert "(timeout): why" in str(explanation)
