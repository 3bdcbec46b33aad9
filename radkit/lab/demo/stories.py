"""What happens in the demo. A story yields a line of narration before each thing that it does.

Whoever reads the lines sets the pace. When a person is `watching`, packs also trickle, so that a fetch lasts
a few seconds, and a story goes on for longer.
"""

from collections.abc import Callable, Iterator

from msgspec import Struct

from radkit.lab.demo.network import PATIENCE_S, DemoNetwork
from radkit.lab.errors import LabError
from radkit.node.node import Node
from radkit.protocol.service import commands
from radkit.trace.events.fetcher import MarkerCleared, MarkerMoved
from radkit.trace.events.service import FetchSucceeded

Lines = Iterator[str]

TRICKLE_BYTES_PER_SECOND = 250_000
INTO_THE_PACK = 600_000
"""After this many bytes a fetch has the signed refs, and a part of the pack."""
WATCHED_ROUNDS = 20


def sync(network: DemoNetwork, watching: bool) -> Lines:
    laptop, seed, mirror = network.nodes
    commit = network.publish(laptop)
    for follower, source in ((mirror, seed), (seed, laptop)):
        follower.seed(network.rid)
        if watching:
            network.link(follower, source).trickle(TRICKLE_BYTES_PER_SECOND)
    yield f"laptop has published notes at {commit[:7]}. Now seed dials laptop, and mirror dials seed."
    network.connect(mirror, seed, persistent=True)
    network.connect(seed, laptop, persistent=True)
    yield from _spread(network, "inventory", since={seed: 0, mirror: 0}, watching=watching)

    for number in range(WATCHED_ROUNDS if watching else 1):
        is_cut = number % 2 == 1
        yield "laptop makes a commit, and announces its new signed refs."
        since = {node: node.bus.seq for node in (seed, mirror)}
        if is_cut:
            network.link(seed, laptop).stall(after=INTO_THE_PACK)
        network.publish(laptop)
        if is_cut:
            yield from _cut(network)
        yield from _spread(network, "announcement", since, watching)


def _spread(network: DemoNetwork, news: str, since: dict[Node, int], watching: bool) -> Lines:
    """Follow a change from the laptop to the seed and on to the mirror, and verify both copies."""
    laptop, seed, mirror = network.nodes
    for follower, source in ((seed, laptop), (mirror, seed)):
        yield f"{follower.alias} fetches on the {news} of {source.alias}. A worker holds its marker."
        done = follower.wait_for(FetchSucceeded, after=since[follower], timeout=PATIENCE_S)
        if not watching:  # The inspector shows it better.
            yield _journey(follower, done.fetch)
    for follower in (seed, mirror):
        network.verify(follower, laptop)
    files = len(network.project.files)
    yield f"Verified: seed and mirror have the signed refs of laptop, and the same {files} files."


def _cut(network: DemoNetwork) -> Lines:
    laptop, seed, _ = network.nodes
    link = network.link(seed, laptop)
    link.wait_stalled()
    yield "This time the link stalls in mid-pack. A worker of seed still holds the marker."
    network.reset(seed, laptop)
    link.resume()
    link.trickle(TRICKLE_BYTES_PER_SECOND)
    yield "The link is reset, and cancel has cleared the marker. seed dials again."
    network.connect(seed, laptop)


def _journey(node: Node, fetch: int) -> str:
    cleared = node.wait_for(MarkerCleared, fetch=fetch, timeout=PATIENCE_S)
    events = [event for event in node.bus.since() if event.fetch == fetch]
    holders = " -> ".join(event.to for event in events if isinstance(event, MarkerMoved))
    return f"  marker: set -> {holders} -> cleared by {cleared.by}"


def leak_1(network: DemoNetwork, watching: bool) -> Lines:
    laptop, seed, _ = network.nodes
    yield from _turn_the_direction_stale(network)
    yield "Step 4: the link is reset while it is idle, and then laptop is asked to fetch."
    network.reset(laptop, seed)
    _ask_for_notes(network)
    yield from _aftermath(network, watching)


def leak_2(network: DemoNetwork, watching: bool) -> Lines:
    laptop, seed, _ = network.nodes
    yield from _turn_the_direction_stale(network)
    link = network.link(laptop, seed)
    link.stall(after=INTO_THE_PACK)
    if watching:
        link.trickle(TRICKLE_BYTES_PER_SECOND)
    _ask_for_notes(network)
    yield "Step 4: laptop starts a fetch, and the link is reset in mid-pack."
    link.wait_stalled()
    network.reset(laptop, seed)
    link.resume()
    since = laptop.wait_for(MarkerMoved, to="result", timeout=PATIENCE_S).seq
    laptop.wait_for(MarkerMoved, to="reactor", after=since, timeout=PATIENCE_S)
    yield from _aftermath(network, watching)


def _turn_the_direction_stale(network: DemoNetwork) -> Lines:
    laptop, seed, _ = network.nodes
    network.publish(seed)
    network.connect(laptop, seed, persistent=True)
    yield f"seed has published notes. laptop runs the variant {network.variant.name}, and has dialled seed."
    yield "Step 1: the link is reset."
    network.reset(laptop, seed)
    network.connect(seed, laptop)
    yield "Step 2: seed has dialled in first, so laptop's session is inbound. That link is reset too."
    network.reset(seed, laptop)
    network.connect(laptop, seed)
    direction = laptop.peers()[0].link
    yield f"Step 3: laptop has dialled again. The connection is outbound, and the session says {direction}."


def _ask_for_notes(network: DemoNetwork) -> None:
    """The answer may never come, so this waits only until the service has acted on the request."""
    laptop = network.laptop
    laptop.seed(network.rid)
    laptop.engine.handle.submit(commands.Fetch(network.rid, network.seed.nid), lambda answer: None)
    laptop.seeds(network.rid)  # This goes by way of the same disk queue, so it is answered later.


def _aftermath(network: DemoNetwork, watching: bool) -> Lines:
    laptop, seed, _ = network.nodes
    leaks = [finding for finding in network.trace().findings() if finding.check == "marker-leak"]
    if bool(leaks) != (network.variant.symptom == "marker-leak"):
        raise LabError(f"the demo went wrong: {len(leaks)} markers leaked on {network.variant.name}")
    if not leaks:
        yield "No marker is left: the service saw the disconnect. laptop dials again."
        network.connect(laptop, seed)
    elif watching:
        yield "The marker has leaked: nothing holds it, and no fetch of notes can start."
        return
    else:
        yield str(leaks[0])
        yield "The remedy: seed dials in, and is disconnected. That disconnect counts, so cancel runs."
        network.connect(seed, laptop)
        laptop.disconnect(seed)
        network.connect(laptop, seed)
    laptop.fetch(network.rid, seed.nid)
    network.verify(laptop, seed)
    yield "Verified: laptop has fetched notes after all, and has the same signed refs and files as seed."


class Story(Struct, frozen=True):
    tell: Callable[[DemoNetwork, bool], Lines]
    variant: str


STORIES = {"sync": Story(sync, "fixed"), "leak-1": Story(leak_1, "leak-1"), "leak-2": Story(leak_2, "leak-2")}
