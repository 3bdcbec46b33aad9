"""Saved logs and replies of the reference node, and the stories that they must tell."""

import gzip
import json
import re
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from radkit.analysis import History, SourceError, Trace
from radkit.analysis.diagnosis import diagnose
from radkit.analysis.explain import explain
from radkit.analysis.reference import STUCK_RECORDING, LogSource
from radkit.analysis.reference.log import file as log_file
from radkit.trace.events import fetcher, observer, service, worker
from radkit.trace.file import encode
from tests.support.control import RECORDINGS

STUCK = (STUCK_RECORDING / "node.log").read_text()
JAMMED_RID = "rad:z4JHgMNf5FtmS2j4UQLvD2i7Fufso"
PEER = "z6MknB8mgLALthx7D3P7j3BN3whDBBibtAjho68yf8Jiq2JW"
OTHER = "z6Mkt58AjtEZiQsGZTpBaP2u77qPRMCAG25vUyhSK7gMNMpE"
ASSETS, DOCS = "rad:zZbNxVAB176uUTKTJ84kQKA2AeXQ", "rad:z2Y1883G6iTcdjufSm71Rc1bpK643"
BOTH_FORMATS = pytest.mark.parametrize("suffix", ["log", "jsonl"])

IN_MID_PACK = STUCK[: STUCK.index("2027-01-04T08:52:01.473Z")]
CONNECTED = STUCK[: STUCK.index("2027-01-04T08:51:55.208Z")]
STALE_SESSION = STUCK[: STUCK.index("2027-01-04T08:52:01.451Z")]


@pytest.fixture
def load(tmp_path):
    def load(content):
        path = tmp_path / "node.log"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return Trace.load(path)

    return load


def later(*messages, second=10):
    """More lines for the stuck log. `{R}` is its repository, `{P}` its peer and `{O}` another node."""
    lines = "".join(f"2027-01-04T08:52:{second}.000Z DEBUG service  {message}\n" for message in messages)
    return lines.format(R=JAMMED_RID, P=PEER, O=OTHER)


STARTED = ("Starting fetch for {R} from {P}", "Opened new stream with id 20 for {R} and remote {P}")
WORKING = (*STARTED, "Worker processing outgoing fetch for {R}", "{O} pulling from {P}")


def leaks(trace, **options):
    return [(f.certainty, f.cause) for f in trace.findings(**options) if f.check == "marker-leak"]


def fetches(trace):
    [node] = trace.model.nodes.values()
    return sorted((f.id, f.rid, f.trigger, f.ended_by, f.outcome) for f in node.ended.values())


def test_the_stuck_log_proves_the_leak_and_its_cause():
    trace = Trace.load(STUCK_RECORDING / "node.log")
    [finding] = trace.findings()
    assert (finding.certainty, finding.cause, finding.rid, finding.peer) == (
        "proved",
        "leak-2",
        JAMMED_RID,
        PEER,
    )
    assert "the session says inbound, but the connection was outbound" in finding.evidence
    assert trace.explain(JAMMED_RID).up_to_date is False
    assert trace.why(finding).steps[0].event.command == "fetch"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (STUCK_RECORDING / "debug.json", [("likely", JAMMED_RID)]),
        (RECORDINGS / "debug-stuck.json", [("likely", ASSETS)]),
        *((RECORDINGS / f"debug-{name}.json", []) for name in ("idle", "active", "queued")),
    ],
)
def test_a_saved_debug_reply_gives_at_most_a_likely_leak(path, expected):
    assert [(finding.certainty, finding.rid) for finding in Trace.load(path).findings()] == expected


@BOTH_FORMATS
@pytest.mark.parametrize("name", ["clone-fetcher", "clone-server", "cut-fetcher", "cut-server"])
def test_a_healthy_run_has_no_finding_at_any_point(name, suffix):
    trace = Trace.load(RECORDINGS / f"{name}.{suffix}")
    assert trace.findings(healed=True) == []
    assert not trace.filter(observer.MarkerUnheld)
    [node] = trace.model.nodes.values()
    assert (node.active, node.queued, node.running, node.unsure) == ({}, {}, False, False)


@BOTH_FORMATS
def test_a_cut_link_cancels_two_fetches_and_gossip_brings_both_back(suffix):
    assert fetches(Trace.load(RECORDINGS / f"cut-fetcher.{suffix}")) == [
        (1, ASSETS, "command", "cancel", "reset"),
        (2, DOCS, "command", "cancel", "reset"),
        (3, DOCS, "refs", "fetched", "success"),
        (4, ASSETS, "refs", "fetched", "success"),
    ]


@BOTH_FORMATS
def test_a_clone_goes_through_its_stages(suffix):
    trace = Trace.load(RECORDINGS / f"clone-fetcher.{suffix}")
    stages = [event.stage for event in trace.filter(worker.StageBegan)]
    assert stages == ["identity", "sigrefs", "data", "validate", "apply", "canonical"]
    [success] = trace.filter(service.FetchSucceeded)
    assert (success.clone, success.changed) == (True, 5)


@BOTH_FORMATS
def test_the_server_side_shows_its_uploads(suffix):
    finished = Trace.load(RECORDINGS / f"cut-server.{suffix}").filter(worker.TaskFinished)
    assert [(e.rid, e.outcome) for e in finished] == [
        (ASSETS, "reset"),
        (DOCS, "success"),
        (ASSETS, "success"),
    ]


def in_zone(match):
    moment = datetime.fromisoformat(match[0]).astimezone(timezone(timedelta(hours=-3, minutes=-30)))
    return moment.isoformat(timespec="milliseconds")


VARIANTS = {
    "crlf": STUCK.replace("\n", "\r\n"),
    "cr": STUCK.replace("\n", "\r"),
    "no-break-spaces": STUCK.replace("  ", "\xa0 "),
    "bom": "\ufeff" + STUCK,
    "no-final-newline": STUCK.rstrip(),
    "blank-lines": "\n" + STUCK.replace("\n", "\n\n"),
    "gzip": gzip.compress(STUCK.encode()),
    "gzip-cut-off": gzip.compress(STUCK.encode())[:-8],
    "colour": re.sub(
        r"(?m)^(\S+ .{5} )(\S+ *) (.*)$", "\x1b[2m\\1\x1b[36m\\2\x1b[0m\x1b[2m \\3\x1b[0m", STUCK
    ),
    "local-time": re.sub(r"(?m)^\S+Z", in_zone, STUCK),
    "journal": re.sub(r"(?m)^(?=.)", "Jan 04 08:51:55 host radicle-node[81]: ", STUCK),
    "after-other-output": "Jan 04 08:51:54 host systemd[1]: Starting the node\n" * 400 + STUCK,
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_log_as_people_save_it_gives_the_same_events(load, variant):
    clean = Trace.load(STUCK_RECORDING / "node.log")
    trace = load(VARIANTS[variant])
    assert (list(trace), trace.header) == (list(clean), clean.header)


def test_lines_without_a_stamp_join_the_message_before(load):
    trace = load(STUCK + later("A dump {{\n  of: 1\n}}") + "fatal: a child's complaint\n")
    assert trace[-1].message == "A dump {\nof: 1\n}\nfatal: a child's complaint"
    assert leaks(trace) == [("proved", "leak-2")]


@pytest.mark.parametrize("follow", [False, True])
def test_it_does_not_matter_where_a_read_of_the_log_ends(tmp_path, monkeypatch, follow):
    def told():
        """Each batch is encoded as it comes, as in a recording."""
        with LogSource(path, follow) as source:
            return b"".join(map(encode, source.batches()))

    path, log = tmp_path / "node.log", (RECORDINGS / "clone-fetcher.log").read_text()
    path.write_text(log + later("A dump {{\n" + "  of: 1\n" * 3 + "}}"))
    at_once = told()
    assert b'"changed":5' in at_once
    for cut in ("Fetched rad:", "Ref updated", "of: 1"):
        monkeypatch.setattr(log_file, "CHUNK_SIZE", re.search(f"{cut}.*\n", path.read_text()).end())
        assert told() == at_once, cut


def test_a_log_that_is_cut_off_anywhere_claims_no_leak_before_its_proof(load):
    for end in range(len(IN_MID_PACK) - 400, len(STUCK) - 2, 23):
        assert leaks(load(STUCK[:end])) == []


def test_a_stalled_transfer_is_slow_and_no_leak(load):
    trace = load(IN_MID_PACK + later("Received subscription filter from {P}", second=59))
    assert {finding.check for finding in trace.findings()} == {"slow-fetch", "session-mismatch"}


def test_a_log_alone_does_not_hold_a_long_transfer_against_the_node(load):
    trace = load(CONNECTED + later(*WORKING) + later("Received subscription filter from {P}", second=59))
    assert diagnose(trace.history).verdict == "unknown"
    assert "0 B" not in f"{trace.findings()[0]} {trace.explain(JAMMED_RID)}"


def test_the_default_policy_in_a_log_says_nothing_of_one_repository(load):
    [served] = explain(Trace.load(RECORDINGS / "clone-server.log").model, None)
    assert served.cause == "up-to-date-or-out-of-scope"
    failure = "Fetch failed for {R} from {P}: timed out"
    assert load(CONNECTED + later(*WORKING, failure)).explain(JAMMED_RID).cause == "timed-out"


def test_a_discarded_upload_is_not_taken_for_the_fetch(load):
    upload = later("Worker processing incoming fetch for {P} on stream 13..")
    discard = later("Peer {P} not found; ignoring fetch result")
    assert leaks(load(IN_MID_PACK + upload + discard)) == []
    assert leaks(load(IN_MID_PACK + upload + discard + discard)) == [("proved", "leak-2")]


def test_a_leak_heals_at_a_cancel_and_is_gone_after_a_restart(load):
    healed = load(
        STUCK + later("Connected to {P} (127.0.0.1:1) (Inbound)", "Disconnected from {P} (command)")
    )
    restarted = load(STUCK + CONNECTED.replace("T08:51", "T08:53"))
    for trace in (healed, restarted):
        assert (leaks(trace), leaks(trace, healed=True)) == ([], [("proved", "leak-2")])


def test_a_dropped_fetch_leaks_only_if_no_failure_follows(load):
    dropped = STALE_SESSION + later(STARTED[0], "Peer {P} is not connected: dropping fetch")
    more = later("Anything", second=20)
    assert leaks(load(dropped)) == [("likely", "leak-1")]
    assert leaks(load(dropped + more)) == [("proved", "leak-1")]
    assert leaks(load(dropped + later("Fetch failed for {R} from {P}: peer disconnected") + more)) == []


def test_a_task_that_no_worker_takes_leaks(load):
    trace = load(CONNECTED + later(*STARTED, "Worker pool failed to accept outgoing fetch request: full"))
    assert [certainty for certainty, _ in leaks(trace)] == ["proved"]


def test_the_next_fetch_of_a_repository_is_logged_before_the_last_result(load):
    again = ("Queued fetch for {R} from {P}", "Dequeued fetch for {R} from {P}", STARTED[0])
    trace = load(CONNECTED + later(*WORKING, *again, "Fetched {R} from {P} successfully"))
    markers = trace.filter("event=marker.set,marker.cleared,service.fetched")
    assert [(type(event), event.fetch) for event in markers] == [
        (fetcher.MarkerSet, 1),
        (fetcher.MarkerCleared, 1),
        (fetcher.MarkerSet, 2),
        (service.FetchSucceeded, 1),
    ]


FAILED = "Fetch failed for {R} from {P}: "
PACK = FAILED + "gix fetch error: Failed to consume the pack sent by the remote"
PULL_ENDED = "Finished pull of {R} (9ms)"
STREAM = "Stream 20 of {P} %s with 0 byte(s) sent and 0 byte(s) received"


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ((PULL_ENDED, STREAM % "closing", PACK), "timeout"),
        ((STREAM % "closed", PULL_ENDED, PACK), "reset"),
        (
            (FAILED + "an I/O error occurred during the fetch handshake (connection reset)",),
            "refused",
        ),
        ((FAILED + "validation of the storage repository failed",), "validation"),
        ((FAILED + "something new",), "unknown"),
    ],
)
def test_a_failure_gets_the_name_that_the_log_withholds(load, ending, kind):
    [failure] = load(CONNECTED + later(*WORKING) + later(*ending, second=19)).filter(service.FetchFailed)
    assert (failure.kind, failure.fetch) == (kind, 1)


HEARD = "Received refs announcement of {O} for {R} with 1 remote(s) from {P} (t=5)"
FRESH = (HEARD, "Stored announcement from {O} to be broadcast in 0 millisecond(s) (t=5)")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (FRESH, "not-connected"),
        ((HEARD, "Ignoring stale announcement from {O} (t=5)"), "stale"),
        ((*FRESH, "Ignoring refs announcement from {O}: repository {R} isn't seeded (t=5)"), "not-seeded"),
        ((*FRESH, "Skipping fetch for {R}, all refs are already in storage"), "up-to-date-or-out-of-scope"),
    ],
)
def test_the_fate_of_an_announcement(load, lines, cause):
    [node] = load(CONNECTED + later(*lines)).model.nodes.values()
    news = node.repositories[JAMMED_RID].news[OTHER]
    assert (news.reason or news.fate) == cause


def without_debug(log):
    return "".join(line for line in log.splitlines(keepends=True) if " DEBUG " not in line)


@pytest.mark.parametrize(
    "log",
    [without_debug(STUCK), CONNECTED + without_debug(STUCK), "".join(STUCK.splitlines(keepends=True)[-3:])],
    ids=["info", "info-after-a-restart", "only-the-end"],
)
def test_a_log_that_cannot_show_markers_is_not_called_healthy(load, log):
    assert diagnose(load(log).history).verdict == "unknown"


def test_a_debug_log_that_opens_with_polling_is_known_for_what_it_is(load):
    polling = "2027-01-04T08:52:00.000Z INFO  service  Received command QueryState(..)\n" * 200
    trace = load(polling + later(*WORKING))
    assert trace.header.node == OTHER
    assert [event.through for event in trace.filter(observer.Watching)] == ["debug-log"]
    assert load(polling + CONNECTED).filter(observer.Watching)[0].through == "info-log"


def test_a_log_at_level_info_claims_neither_a_count_of_refs_nor_to_be_up_to_date(load):
    trace = load(without_debug((RECORDINGS / "clone-fetcher.log").read_text()))
    [success] = trace.filter(service.FetchSucceeded)
    assert "an unknown number of ref(s)" in trace.names.say(success)
    explanation = trace.explain(success.rid)
    assert explanation.up_to_date is None
    assert "changed" not in str(explanation)


def test_a_growing_log_is_followed_across_a_rotation(tmp_path):
    path = tmp_path / "node.log"
    path.write_text(STUCK[:-20])
    with History(LogSource(path, follow=True)).catch_up() as history:
        assert leaks(history) == []
        with path.open("a") as log:
            log.write(STUCK[-20:])
        assert leaks(history.catch_up()) == [("proved", "leak-2")]
        path.rename(tmp_path / "node.log.1")
        path.write_text(CONNECTED)
        assert leaks(history.catch_up()) == []


def test_the_story_of_an_old_marker_is_found_in_a_long_log(tmp_path, load, monkeypatch):
    monkeypatch.setattr(log_file, "RECENT_SIZE", 4000)
    path = tmp_path / "long.log"
    path.write_text(STUCK + later("Received subscription filter from {O}") * 500)
    log = log_file.LogFile(path)
    excerpt = log.skip_to_recent([(JAMMED_RID, PEER)]) + log.read()
    log.close()
    assert len(excerpt) < 10_000
    assert ("proved", "leak-2") in leaks(load(excerpt))


@pytest.mark.parametrize("content", [b"", b"hello\n", b"\x1f\x8bnot gzip", STUCK.encode("utf-16")])
def test_what_is_no_log_is_refused_by_name(tmp_path, content):
    path = tmp_path / "node.log"
    path.write_bytes(content)
    with pytest.raises(SourceError, match=r"node\.log"):
        LogSource(path)


def test_a_json_line_of_the_wrong_shape_is_passed_over(load):
    good = (RECORDINGS / "clone-fetcher.jsonl").read_text()
    odd = [{"level": 1}, {"level": "INFO", "target": "x", "message": "y", "timestamp": 10**30}]
    trace = load(good + "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in odd))
    assert len(trace.filter(service.FetchSucceeded)) == 1


LINES = (
    STUCK + (RECORDINGS / "cut-fetcher.log").read_text() + (RECORDINGS / "cut-server.log").read_text()
).splitlines()


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=150))
def test_lines_in_any_order_never_give_a_repository_two_markers(load, lines):
    marked = set()
    for event in load("\n".join(lines)).filter("event=marker.set,marker.cleared,node.*"):
        if isinstance(event, fetcher.MarkerSet):
            assert event.rid not in marked
        marked = marked ^ {event.rid} if event.rid else set()
