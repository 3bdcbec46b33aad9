"""Events of the event loop, which knows only sockets, timers and commands."""

from radkit.trace.events.base import Event

STEPS = ("tick", "timers", "io", "commands", "actions")
"""The five steps of a turn, in order."""


class TurnBegan(Event, tag="reactor.turn"):
    """The poll returned."""

    says = "turn {turn} woken by {woken}"
    level = "trace"
    woken: str
    """`io`, `wake` or `timer`, joined by `+` if several; `nothing` for a spurious return."""


class TurnEnded(Event, tag="reactor.turn-ended"):
    """All five steps are done. The reactor now holds no marker in its hand."""

    says = "turn {turn} ended: {reactions} reactions, {commands} commands, {actions} actions"
    level = "trace"
    steps_ns: tuple[int, int, int, int, int]
    """Time spent in each step: tick, timers, io, commands, actions."""
    reactions: int
    commands: int
    actions: int


class Lagged(Event, tag="reactor.lag"):
    """A turn took more than 100 ms, during which no socket was looked at."""

    says = "the reactor was busy for {busy_ms} ms"
    level = "warn"
    busy_ms: int


class TimerFired(Event, tag="reactor.timer"):
    """One or more timers ran out."""

    says = "{count} timer(s) fired"
    level = "trace"
    count: int


class Reacted(Event, tag="reactor.reaction"):
    """A resource turned readiness into a reaction."""

    says = "connection {conn}: {kind} ({size} bytes)"
    level = "trace"
    kind: str
    """`Accepted`, `AcceptFailed`, `Received`, `Drained` or `Ended`."""
    size: int = 0


class Commanded(Event, tag="reactor.command"):
    """A message from another thread was taken from the controller."""

    says = "took {kind} from the controller"
    level = "trace"
    kind: str


class Acted(Event, tag="reactor.action"):
    """The reactor carried out one of the handler's actions."""

    says = "{kind} (connection {conn}, {size} bytes)"
    level = "trace"
    kind: str
    """`RegisterListener`, `RegisterTransport`, `UnregisterListener`, `UnregisterTransport`, `Send` or
    `SetTimer`."""
    size: int = 0
