"""Drawing a schedule from a seed. It knows nothing of the code that the schedule will be run on.

Bugs need several things to go wrong in one place, which evenly spread faults seldom do. So each seed first
draws a character: a few kinds of trouble, a tempo, and a node that gets most of it. This is known as swarm
testing.
"""

from random import Random

from radkit.lab.schedule import NODES, REPOS, Schedule, Step, parameters

STEPS = (4, 20)
FOCUS = 0.85
"""How often a step falls on the chosen node, its chosen peer, and the first repository."""
EITHER_SIDE = ("publish", "dial", "disconnect", "restart", "jump_clock")

WORK = ("publish", "fetch")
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

PAUSES_MS = ((0, 10), (10, 60), (60, 300), (4_000, 9_000))
"""Within a round trip, within a handshake or a fetch, after one, and around a redial."""
TEMPOS = ((6, 6, 1, 0.2), (1, 8, 3, 0.5), (1, 3, 3, 2))
"""Weights for the pauses."""
DELAYS_MS = (10, 50, 400, 3_000)
MOST_SKEW_MINUTES = 55
"""Radicle refuses what is dated over an hour ahead, so a larger jump shuts a node out until then."""


def draw(seed: int) -> Schedule:
    dice = Random(f"schedule {seed}")
    first, middle, last = dice.sample(NODES, len(NODES))
    links = [*_join(dice, first, middle), *_join(dice, middle, last)]
    if dice.random() < 0.2:
        links += _join(dice, first, last)
    tempo = dice.choice(TEMPOS)
    steps = [_step(dice, action, (first, middle), tempo) for action in _actions(dice)]
    return Schedule(tuple(sorted(links)), tuple(steps))


def _join(dice: Random, one: str, other: str) -> list[tuple[str, str]]:
    """Either of them lists the other or, as often, both do."""
    both = [(one, other), (other, one)]
    return both if dice.random() < 0.5 else [dice.choice(both)]


def _actions(dice: Random) -> list[str]:
    kinds = [*WORK, *dice.sample(BREAKS, dice.choice((0, 1, 1, 1, 2)))]
    for condition in dice.sample(CONDITIONS, dice.choice((0, 1, 2, 2, 3))):
        kinds += condition
    weights = [dice.randint(1, 3) for _ in kinds]
    length, actions = dice.randint(*STEPS), ["publish"]
    while len(actions) < length:
        redials = actions[-1] in BREAKS and dice.random() < REDIAL
        actions += ["dial"] if redials else dice.choices(kinds, weights)
    return actions


def _step(dice: Random, action: str, focus: tuple[str, str], tempo: tuple[float, ...]) -> Step:
    node, peer = focus if dice.random() < FOCUS else dice.sample(NODES, 2)
    if action in EITHER_SIDE and dice.random() < 0.5:
        node, peer = peer, node
    values: dict[str, str | int] = {
        "node": node,
        "peer": peer,
        "repo": REPOS[dice.random() >= FOCUS],
        "ms": dice.choice(DELAYS_MS),
        "minutes": dice.randint(-MOST_SKEW_MINUTES, MOST_SKEW_MINUTES),
    }
    (pause,) = dice.choices(PAUSES_MS, tempo)
    return Step(dice.randint(*pause), action, tuple(values[name] for name in parameters(action)))
