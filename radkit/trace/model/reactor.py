"""The reactor's statistics. Most events of a trace come here, so these rules do as little as they can."""

from radkit.trace.events.reactor import Acted, Lagged, Reacted, TurnBegan, TurnEnded
from radkit.trace.model.markers import judge_markers_in_hand
from radkit.trace.model.rules import append, rule
from radkit.trace.state import NodeState, Reactor, Second, SlowTurn, Spin

SECOND_NS = 1_000_000_000
SECONDS_KEPT = 120
SLOW_TURN_NS = 100_000_000
SPIN_TURNS = 500
SPIN_WITHIN_NS = 500_000_000
"""`SPIN_TURNS` fruitless turns in a row within this time are a spin."""


@rule
def turn_began(node: NodeState, event: TurnBegan) -> None:
    reactor = node.reactor
    reactor.turn = event.turn
    reactor.woken = event.woken


@rule
def turn_ended(node: NodeState, event: TurnEnded) -> None:
    if node.in_hand:
        judge_markers_in_hand(node, event)
    reactor = node.reactor
    tick, timers, io, commands, actions = event.steps_ns
    busy_ns = tick + timers + io + commands + actions
    reactor.rested = event.seq
    reactor.turns += 1
    reactor.busy_ns += busy_ns
    seconds = reactor.seconds
    if not seconds or event.time - seconds[-1].time >= SECOND_NS:
        append(seconds, Second(event.time - event.time % SECOND_NS), SECONDS_KEPT)
    second = seconds[-1]
    second.turns += 1
    second.busy_ns += busy_ns
    if busy_ns > SLOW_TURN_NS:
        _note_slow_turn(reactor, SlowTurn(event.turn, busy_ns, event.time, event.seq, event.steps_ns))
    if event.commands or not reactor.fruitless:
        reactor.fruitless, reactor.fruitless_at = 1, event.time
    elif reactor.fruitless < SPIN_TURNS:
        reactor.fruitless += 1
    else:
        _judge_fruitless_turns(reactor, event)


@rule
def lagged(node: NodeState, event: Lagged) -> None:
    _note_slow_turn(node.reactor, SlowTurn(event.turn, event.busy_ms * 1_000_000, event.time, event.seq))


@rule
def reacted(node: NodeState, event: Reacted) -> None:
    if event.size:
        node.reactor.fruitless = 0
        if connection := node.connections.get(event.conn):
            connection.received += event.size
            connection.heard_at = event.time
    elif event.kind == "Ended":
        connection = node.connections.get(event.conn)
        if connection and not connection.ended:
            connection.ended = True
            node.reactor.fruitless = 0
    elif event.kind == "Accepted":
        node.reactor.fruitless = 0


@rule
def acted(node: NodeState, event: Acted) -> None:
    if event.size:
        node.reactor.fruitless = 0
        if connection := node.connections.get(event.conn):
            connection.sent += event.size


def _note_slow_turn(reactor: Reactor, slow: SlowTurn) -> None:
    """A slow turn is reported twice, as lag and by its steps. Keep it once, with the steps."""
    if not (slow.turn and reactor.slow and reactor.slow[-1].turn == slow.turn):
        append(reactor.slow, slow)
    elif slow.steps_ns:
        reactor.slow[-1] = slow


def _judge_fruitless_turns(reactor: Reactor, event: TurnEnded) -> None:
    if event.time - reactor.fruitless_at <= SPIN_WITHIN_NS:
        spin = reactor.spin
        if spin is None or spin.time != reactor.fruitless_at:
            spin = reactor.spin = Spin(0, reactor.fruitless_at, event.time)
        spin.turns += reactor.fruitless
        spin.time, spin.seq = event.time, event.seq
    reactor.fruitless, reactor.fruitless_at = 1, event.time
