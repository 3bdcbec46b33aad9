import json
from xml.etree import ElementTree

import pytest

from radkit.analysis import Trace
from radkit.analysis.reference import STUCK_RECORDING
from radkit.lab import SCENARIOS, Simulation, race_map, run
from radkit.notebook import Workbench, fetcher, fields, frames, markers, onion, peers, races, sequence, turns
from radkit.notebook.drawings import cards
from radkit.notebook.picture import PALETTE, WIDTH, width_of
from radkit.protocol.errors import RadkitError
from radkit.protocol.fetcher import FetcherState
from radkit.protocol.signing import Signer
from radkit.protocol.wire.frames import ControlFrame, GitFrame, GossipFrame
from radkit.protocol.wire.messages import NodeAnnouncement, Ping
from radkit.trace.events.service import NodeLearned, RepositoryKnown
from tests.support.story import NOTES, SEED, busy, leak_two

VIEWS = [fetcher, frames, markers, onion, peers, sequence, turns]
SHAPES = {"svg", "style", "rect", "text", "path", "polygon", "circle"}


def elements(picture):
    root = ElementTree.fromstring(getattr(picture, "picture", picture).svg)
    return [(element.tag.rpartition("}")[2], element) for element in root.iter()]


def texts(picture):
    return [element.text for tag, element in elements(picture) if tag == "text"]


def steps(slider):
    """The SVG of each step, put together from the page as the browser does it."""
    script = slider._repr_mimebundle_()["text/html"].partition("previousElementSibling, ")[2]
    reel, _ = json.JSONDecoder().raw_decode(script)
    return ["".join(reel["pieces"][number] for number in frame) for frame in reel["frames"]]


def in_order(words, *wanted):
    remaining = iter(words)
    return all(any(word.startswith(one) for word in remaining) for one in wanted)


@pytest.fixture(scope="module")
def leak():
    return run("leak-2").trace


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_view_of_every_scenario_stays_on_its_page(scenario):
    trace = run(scenario).trace
    for view in VIEWS:
        parts = elements(view(trace))
        height = int(parts[0][1].get("height"))
        for element in (element for tag, element in parts if tag == "text"):
            width = width_of(element.text, (element.get("class") + " plain").split()[1])
            left = int(element.get("x")) - width * {"middle": 0.5, "end": 1}.get(
                element.get("text-anchor"), 0
            )
            assert 0 <= left <= WIDTH - width and 0 < int(element.get("y")) < height, element.text


def test_the_timeline_has_the_holders_in_order_and_says_how_each_fetch_ended(leak):
    assert in_order(
        texts(markers(leak)), "outbox", "channel", "worker", "result", "nobody", "leaked", "reset"
    )
    assert texts(markers(run("clean-fetch"))).count("success") == 2
    assert "nobody" not in texts(markers(run("leak-2", fixed=True)))


def test_a_leak_stays_on_the_timeline_however_many_fetches_follow():
    story = leak_two().connect(peer=str(Signer(bytes(32)).nid))
    for _ in range(30):
        story.fetch(rid="rad:z3gavCdYbXD4nt67k8tfP9vAEArdE", peer=str(Signer(bytes(32)).nid))

    words = texts(markers(story.events, last=5))

    assert words.count("leaked") == 1 and words.count("success") == 4
    assert "26 more are not shown" in words


def test_the_fetcher_shows_markers_queues_and_callers(leak):
    assert {"notes from seed", "held by: nobody", "1: stranded", "2: stranded"} <= set(texts(fetcher(leak)))
    assert "no marker is set" in texts(fetcher(leak, node="seed"))

    bench = Workbench()
    state, (seed,) = FetcherState(tracer=bench.tracer), bench.peers("seed")
    for rid in bench.repos(*"abcdefghij"):
        state.fetch(rid, seed)
    assert in_order(texts(fetcher(bench)), "a from seed", "b from seed", "fetch 2 · peer-busy", "and 3 more")


def test_the_onion_tells_the_two_leaks_apart(leak):
    def missed(trace):
        words = texts(onion(trace))
        return words[words.index("never happened") - 1]

    assert missed(leak) == "fetched clears the marker"
    assert missed(run("leak-1")) == "puts a Task in the channel"


def test_peers_marks_a_wrong_belief(leak):
    assert in_order(texts(peers(leak)), "connected, inbound", "no connection", "they disagree")
    assert "they disagree" not in texts(peers(run("clean-fetch")))


def test_peers_claims_no_connection_that_the_control_socket_does_not_show():
    words = texts(peers(STUCK_RECORDING / "debug.json"))

    assert "not known" in words and not any(word.startswith("connection") for word in words)


def test_turns_have_their_reactions_commands_and_actions(leak):
    assert in_order(texts(turns(leak)), "Received #4", "Ended #4", "UnregisterTransport #4", "TaskResult")
    assert "The reference does not report its turns." in texts(turns(STUCK_RECORDING))


def test_the_sequence_follows_the_marker_to_where_it_is_dropped(leak):
    words = texts(sequence(leak, gossip=False))

    assert in_order(words, "marker set", "Io.Fetch", "Task", "disconnect ignored", "TaskResult", "dropped")
    assert not any("subscribe" in word for word in words)
    assert "Io.Fetch" not in texts(sequence(leak, layers=False))


def test_a_frame_is_shown_once_whether_or_not_its_sender_is_in_the_trace(leak):
    for trace in (leak, leak.filter("node=seed"), leak.filter("node=laptop")):
        assert sum(word.startswith("open") for word in texts(sequence(trace))) == 1


def test_many_nodes_share_the_last_lifeline():
    sim = Simulation()
    for number in range(14):
        sim.node(f"n{number}", connect=["n0"] if number else [])
    sim.run(1)

    assert "others" in texts(sequence(sim))


def test_a_slice_is_drawn_as_of_its_end(leak):
    before_the_reset = leak[: leak.filter("event=lab.fault").positions[-1]]

    assert "held by: worker" in texts(fetcher(before_the_reset))
    assert "held by: nobody" in texts(fetcher(leak.filter("event=marker.set")))


def test_frames_are_annotated_even_when_they_are_bad():
    assert in_order(texts(frames(ControlFrame(0, "open", 12))), "72 61 64 01", "magic", "0c", "target")
    assert in_order(texts(frames(Ping(7))), "A message: ping", "00 07", "ponglen", "7")
    assert "the frame is cut short" in texts(frames(GitFrame(12, b"0000").encode()[:-1]))
    assert "No whole frame" in texts(frames(b""))
    assert "and 3,960 more fields" in texts(frames(GitFrame(12, b"0000").encode() * 1000))
    assert in_order(
        texts(fields("Mine", ("a", b"\1", "one"), ("b", b"\2\3", "two"))), "3 bytes", "02 03", "two"
    )


def test_the_race_map_has_a_cell_for_each_run():
    found = race_map(["fixed", "leak-2"])
    leaks = sum(cell.verdict == "leaks" for cell in found.rows[1].cells)

    assert leaks and texts(races(found)).count("leak-2") == leaks + 1  # And the column's heading.


@pytest.mark.parametrize("text", ["</text><script>a</script>", "]]>&amp;<!--", "\x1b[2J\0\ud800\u202e\n"])
def test_what_peers_say_stays_text(text):
    story = leak_two()
    story.emit(NodeLearned(text, 2, peer=SEED))
    story.emit(RepositoryKnown(text, True, 1, rid=NOTES))
    trace = Trace(story.events)
    drawn = [view(trace) for view in (fetcher, markers, onion, peers, sequence)]
    drawn += [cards.trace(trace), cards.findings(trace.findings()), cards.explanation(trace.explain(NOTES))]

    for picture in drawn:
        assert {tag for tag, _ in elements(picture)} <= SHAPES
        assert all(word.isprintable() for word in texts(picture))
        assert any(trace.names.alias(SEED)[:8] in word for word in texts(picture))
    html = fetcher(trace).scrub()._repr_mimebundle_()["text/html"]
    assert html.count("<script") == html.count("</script") == 1 and "<!--" not in html


def test_an_alias_in_a_frame_stays_text():
    hello = NodeAnnouncement.signed(Signer(bytes(32)), timestamp=1, alias="<b>&lt;</b>")

    assert any("<b>&lt;</b>" in word for word in texts(frames(GossipFrame(2, hello.encode()))))


def test_every_colour_is_legible_on_both_papers():
    def luminance(colour):
        parts = [int(colour[at : at + 2], 16) / 255 for at in (1, 3, 5)]
        red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    for tone in PALETTE.keys() - {"paper", "rule"}:
        for colour, paper in zip(PALETTE[tone], PALETTE["paper"], strict=True):
            darker, lighter = sorted((luminance(colour), luminance(paper)))
            assert lighter / darker >= 4.5, tone


@pytest.mark.parametrize("view", VIEWS)
def test_an_empty_trace_is_drawn_and_scrubbed(view):
    assert len(steps(view([]).scrub())) == 1


def test_a_long_recording_gives_small_pictures_and_a_small_slider(tmp_path):
    Trace(busy(2000).events).save(tmp_path / "long.jsonl")

    for view in VIEWS:
        assert len(view(tmp_path / "long.jsonl").picture.svg) < 25_000
    slider = fetcher(tmp_path / "long.jsonl").scrub()
    assert 1 < len(steps(slider)) <= 200
    assert len(slider._repr_mimebundle_()["text/html"]) < 100_000


def test_the_slider_passes_through_every_holder_and_ends_on_the_saved_picture(leak):
    figure = fetcher(leak)
    shown = steps(figure.scrub())
    holders = [svg.partition("held by: ")[2].partition("<")[0] for svg in shown]

    assert in_order(holders, "outbox", "channel", "worker", "result", "nobody")
    assert shown[-1] == figure.picture.svg == figure.scrub()._repr_mimebundle_()["image/svg+xml"]


def test_figures_of_one_subject_add_up_and_can_be_saved(leak, tmp_path):
    both = (markers(leak) + peers(leak)).save(tmp_path / "both.svg")

    assert texts(both) == texts(markers(leak)) + texts(peers(leak))
    assert (tmp_path / "both.svg").read_text(encoding="utf-8") == both.picture.svg
    assert "they disagree" in repr(both)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda leak: markers(leak) + markers([]), "the same trace"),
        (lambda leak: markers(leak).live(), "use scrub"),
        (lambda leak: markers(leak, last=0), "from 1 to 500"),
        (lambda leak: fetcher(leak, node="nobody"), "known: seed"),
        (lambda leak: frames(leak, b"rad"), "not both"),
        (lambda leak: frames(bytes(5 << 20)), "too many"),
        (lambda leak: markers(42), "not int"),
        (lambda leak: markers(b"rad"), "not bytes"),
        (lambda leak: markers([1, 2]), "not list"),
        (lambda leak: markers("missing.jsonl"), "missing.jsonl"),
        (lambda leak: markers(), "no node is running"),
    ],
)
def test_a_mistake_is_named(leak, mistake, words):
    with pytest.raises(RadkitError, match=words):
        mistake(leak)
