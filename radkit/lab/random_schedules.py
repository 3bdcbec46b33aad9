"""Drawing a schedule from a seed. It knows nothing of the code that the schedule will be run on.

Bugs need several things to go wrong in one place, which evenly spread faults seldom do. So each seed first
draws a character: a few kinds of trouble, and a node that gets most of it. This is known as swarm testing.
"""

from collections.abc import Iterator
from random import Random

from radkit.lab.schedule import NODES, REPOS, Schedule, Step, parameters

Pause = tuple[int, int]

EPISODES = (2, 6)
FOCUS = 0.85
"""How often a step falls on the chosen node and its chosen peer."""
EITHER_SIDE = ("publish", "dial", "disconnect", "restart", "jump_clock")

WORK = ("publish", "fetch", "fetch")
"""Every schedule has these, or its faults would have nothing to disturb."""
BREAKS = ("reset", "close", "disconnect", "restart", "cross_dials")
"""These end a connection."""
REDIAL = 0.7
"""How often somebody then dials at once. Without that, a long schedule would kick a dead network."""
CONDITIONS = (
    ("delay", "mend"),
    ("stall", "mend"),
    ("partition", "mend"),
    ("unseed", "seed"),
    ("fill_channel", "empty_channel"),
    ("hold_workers", "release_workers"),
    ("jump_clock",),
)
"""These last, until the action beside them."""

WORK_PER_EPISODE = (0, 0, 1, 1, 2, 3)

# Pauses, in milliseconds.
AT_ONCE = (0, 4)
DURING_A_FETCH = (0, 50)
BETWEEN_EPISODES = ((10, 60), (40, 200), (40, 200), (40, 200), (40, 200), (4_000, 9_000))
"""In mid-handshake, after it, or around the time of a redial."""

DELAYS_MS = (10, 50, 400, 3_000)
MOST_SKEW_MINUTES = 55
"""Radicle refuses what is dated over an hour ahead, so a larger jump shuts a node out until then."""


def draw(seed: int) -> Schedule:
    dice = Random(f"schedule {seed}")
    first, middle, last = dice.sample(NODES, len(NODES))
    links = [*_join(dice, first, middle), *_join(dice, middle, last)]
    if dice.random() < 0.2:
        links += _join(dice, first, last)
    steps = [_step(dice, action, pause, (first, middle)) for action, pause in _actions(dice)]
    return Schedule(tuple(sorted(links)), tuple(steps))


def _join(dice: Random, one: str, other: str) -> list[tuple[str, str]]:
    """Either of them lists the other or, as often, both do."""
    both = [(one, other), (other, one)]
    return both if dice.random() < 0.5 else [dice.choice(both)]


def _actions(dice: Random) -> Iterator[tuple[str, Pause]]:
    """Episodes, each of some work and then a fault while that is under way."""
    troubles = dice.sample(BREAKS, dice.choice((0, 1, 1, 1, 2)))
    for condition in dice.sample(CONDITIONS, dice.choice((0, 1, 1, 2) if troubles else (1, 2, 3))):
        troubles += condition
    yield "publish", AT_ONCE
    for _ in range(dice.randint(*EPISODES)):
        pause = dice.choice(BETWEEN_EPISODES)
        for action in dice.choices(WORK, k=dice.choice(WORK_PER_EPISODE)):
            yield action, pause
            pause = AT_ONCE if dice.random() < 0.5 else DURING_A_FETCH
        trouble = dice.choice(troubles)
        yield trouble, pause
        if trouble in BREAKS and dice.random() < REDIAL:
            yield "dial", DURING_A_FETCH


def _step(dice: Random, action: str, pause: Pause, focus: tuple[str, str]) -> Step:
    node, peer = focus if dice.random() < FOCUS else dice.sample(NODES, 2)
    if action in EITHER_SIDE and dice.random() < 0.5:
        node, peer = peer, node
    values: dict[str, str | int] = {
        "node": node,
        "peer": peer,
        "repo": dice.choice((*REPOS, REPOS[0])),
        "ms": dice.choice(DELAYS_MS),
        "minutes": dice.randint(-MOST_SKEW_MINUTES, MOST_SKEW_MINUTES),
    }
    return Step(dice.randint(*pause), action, tuple(values[name] for name in parameters(action)))
