"""The event loop itself.

It blocks in one place, the poll, and wakes for one of three reasons: a socket is ready, another thread
has sent a command, or a timer has run out. Then it takes one *turn* of five steps.
"""

import time
from collections.abc import Callable

from radkit.node.reactor.actions import (
    Action,
    RegisterListener,
    RegisterTransport,
    Send,
    SetTimer,
    UnregisterListener,
    UnregisterTransport,
)
from radkit.node.reactor.controller import Controller, Shutdown
from radkit.node.reactor.handler import ReactionHandler
from radkit.node.reactor.poller import Poller
from radkit.node.reactor.resources import Listener, Received, Transport
from radkit.node.reactor.timers import Timers
from radkit.trace.events.reactor import Acted, Commanded, Lagged, Reacted, TimerFired, TurnBegan, TurnEnded
from radkit.trace.tracer import Tracer

LAG_TIMEOUT_MS = 100
NS_PER_MS = 1_000_000

# Indexed by three bits: sockets are ready, commands are waiting, timers have run out.
_WAKE_REASONS = ("nothing", "io", "wake", "io+wake", "timer", "io+timer", "wake+timer", "io+wake+timer")


class Runtime:
    def __init__(
        self,
        handler: ReactionHandler,
        poller: Poller,
        controller: Controller,
        tracer: Tracer | None = None,
        clock: Callable[[], int] = time.monotonic_ns,
    ) -> None:
        self.handler = handler
        self.poller = poller
        self.controller = controller
        self.tracer = tracer or Tracer()
        self.clock = clock
        self.listeners: dict[int, Listener] = {}
        self.transports: dict[int, Transport] = {}
        self.timers = Timers()
        self.running = True

    def run(self) -> None:
        """Take turns until told to shut down, then give every resource back."""
        try:
            self.turn(wait=False)  # The handler may have come with actions.
            while self.running:
                self.turn()
        finally:
            self.hand_over_everything()

    def turn(self, wait: bool = True) -> None:
        """Poll once, and take the five steps."""
        ready = self.poller.poll(self._timeout() if wait else 0)
        began = self.clock()
        expired = self.timers.expire(began)
        woken = _WAKE_REASONS[bool(ready) + 2 * bool(self.controller.pending) + 4 * bool(expired)]
        turn = self.tracer.begin_turn(TurnBegan(woken))

        # 1. Tell the handler what time it is.
        self.handler.tick(began // NS_PER_MS)
        ticked = self.clock()

        # 2. Fire the timers.
        if expired:
            self.tracer.step(TimerFired(expired))
            self.handler.timer_reacted()
        fired = self.clock()

        # 3. Turn readiness into reactions.
        reactions = self.handle_events(ready, turn)
        reacted = self.clock()

        # 4. Take in what other threads have sent.
        commands = self.handle_commands(turn)
        commanded = self.clock()

        # 5. Do what the handler now wants done.
        actions = self.handle_actions()
        ended = self.clock()

        self.tracer.cause = turn
        if ended - began > LAG_TIMEOUT_MS * NS_PER_MS:
            self.tracer.emit(Lagged((ended - began) // NS_PER_MS))
        steps = (ticked - began, fired - ticked, reacted - fired, commanded - reacted, ended - commanded)
        self.tracer.emit(TurnEnded(steps, reactions, commands, actions))

    def handle_events(self, ready: list[tuple[int, int]], turn: int) -> int:
        count = 0
        for token, readiness in ready:
            if transport := self.transports.get(token):
                for reaction in transport.handle(readiness):
                    size = len(reaction.data) if isinstance(reaction, Received) else 0
                    self.tracer.step(Reacted(type(reaction).__name__, size, conn=token), cause=turn)
                    self.handler.transport_reacted(token, reaction)
                    count += 1
                self.poller.watch(token, transport, transport.interests())
            elif listener := self.listeners.get(token):
                for visit in listener.handle(readiness):
                    self.tracer.step(Reacted(type(visit).__name__, conn=token), cause=turn)
                    self.handler.listener_reacted(token, visit)
                    count += 1
        return count

    def handle_commands(self, turn: int) -> int:
        count = 0
        for command, cause in self.controller.drain():
            self.tracer.step(Commanded(type(command).__name__), cause=cause or turn)
            if isinstance(command, Shutdown):
                self.running = False
                self.handler.shutdown()
            else:
                self.handler.handle_command(command)
            count += 1
        return count

    def handle_actions(self) -> int:
        count = 0
        for action in self.handler:
            token = 0 if isinstance(action, SetTimer) else action.token
            size = len(action.data) if isinstance(action, Send) else 0
            self.tracer.step(Acted(type(action).__name__, size, conn=token))
            self.handle_action(action)
            count += 1
        return count

    def handle_action(self, action: Action) -> None:
        """Carry out one action. One that names a resource which is already gone does nothing."""
        match action:
            case Send():
                if transport := self.transports.get(action.token):
                    transport.write(action.data)
                    self.poller.watch(action.token, transport, transport.interests())
            case SetTimer():
                self.timers.set(self.clock() + action.delay_ms * NS_PER_MS)
            case RegisterTransport():
                self.transports[action.token] = action.transport
                self.poller.watch(action.token, action.transport, action.transport.interests())
            case RegisterListener():
                self.listeners[action.token] = action.listener
                self.poller.watch(action.token, action.listener, action.listener.interests())
            case UnregisterTransport():
                if transport := self.transports.pop(action.token, None):
                    self.poller.watch(action.token, transport, 0)
                    self.handler.handover_transport(action.token, transport)
            case UnregisterListener():
                if listener := self.listeners.pop(action.token, None):
                    self.poller.watch(action.token, listener, 0)
                    self.handler.handover_listener(action.token, listener)

    def hand_over_everything(self) -> None:
        for token in list(self.listeners):
            self.handle_action(UnregisterListener(token))
        for token in list(self.transports):
            self.handle_action(UnregisterTransport(token))

    def _timeout(self) -> float | None:
        deadline_ns = self.timers.next_deadline_ns
        return None if deadline_ns is None else max(deadline_ns - self.clock(), 0) / 1e9
