"""Feeding a log's lines to the rules, across restarts of the node."""

import re
from itertools import islice

from radkit.analysis.reference.log.fetches import TURN_NS, FetchRules
from radkit.analysis.reference.log.gossip import GossipRules
from radkit.analysis.reference.log.lines import Line, parse_lines
from radkit.analysis.reference.log.rules import Handler, on, rules_of
from radkit.analysis.reference.log.sessions import SessionRules
from radkit.analysis.reference.log.tasks import TaskRules
from radkit.analysis.reference.observed.node import ObservedNode
from radkit.trace.events.observer import Logged
from radkit.trace.words import NODE_ID_PATTERN

UNKNOWN_NODE = "reference"
"""Stands for the node's id in a log that does not give it."""

_DETAILED = ("DEBUG", "TRACE")
_OPENING_LINES = 32
"""A starting node gives its id within this many lines."""

_OWN_ID = re.compile(
    f"(?:Node ID is|Running node) ({NODE_ID_PATTERN})|({NODE_ID_PATTERN}) (?:cloning|pulling) from".encode()
)


def own_id(head: bytes) -> str:
    """The id of the node that wrote the log."""
    found = _OWN_ID.search(head)
    return (found[1] or found[2]).decode() if found else UNKNOWN_NODE


def opens_with_start(head: bytes) -> bool:
    """Whether the log begins where a run of the node did."""
    return any(line.message.startswith("Node ID is") for line in islice(parse_lines(head), _OPENING_LINES))


def log_kind(data: bytes) -> str:
    """`debug-log` if any line is that detailed, and else `info-log`."""
    return "debug-log" if any(line.level in _DETAILED for line in parse_lines(data)) else "info-log"


class LogReader:
    def __init__(self, observed: ObservedNode, alias: str = "", workers: int = 0) -> None:
        """The log has neither the node's alias nor the size of its pool; the socket does."""
        self._observed = observed
        self._emitter = observed.emitter
        self._alias = alias
        self._workers = workers
        self._last: Line | None = None
        self._reset()

    def _reset(self) -> None:
        observed = self._observed
        self._detailed = False
        self._gossip = GossipRules(observed)
        tasks = TaskRules(observed)
        self._fetches = FetchRules(observed, self._gossip, tasks)
        self._rules: dict[str, list[tuple[re.Pattern[str], Handler]]] = {}
        for owner in (self, SessionRules(observed), self._gossip, tasks, self._fetches):
            for first_word, pattern, handler in rules_of(owner):
                self._rules.setdefault(first_word, []).append((pattern, handler))

    def feed(self, data: bytes) -> None:
        """Take whole lines. The last one waits for the next call or for `flush`, as its message may go on."""
        lines = list(parse_lines(data, self._last))
        self._last = lines.pop() if lines else None
        for line in lines:
            self._understand(line)

    def flush(self) -> None:
        """The log has no more for now."""
        line, self._last = self._last, None
        if line:
            self._understand(line)
        self._emitter.release()

    def advance(self, epoch_ns: int) -> None:
        """Let time pass, and draw the conclusions that rest on a line not having come."""
        long_ago = epoch_ns - self._emitter.origin_ns - TURN_NS
        self._gossip.settle(before=long_ago)
        self._fetches.settle("proved", before=long_ago)
        self._emitter.advance(epoch_ns)

    def finish(self) -> None:
        """The log ends here. It may have been cut off, so the lines that did not come prove nothing."""
        self.flush()
        self._gossip.settle()
        self._fetches.settle("likely")

    def _understand(self, line: Line) -> None:
        self.advance(line.timestamp * 10**6)
        if not self._detailed and line.level in _DETAILED:
            self._detailed = True
            self._observed.watch(self._observed.through.replace("info-log", "debug-log"))
        message = line.message
        first_word = "{NID}" if message.startswith("z6Mk") else message.partition(" ")[0]
        for pattern, handler in self._rules.get(first_word, ()):
            if found := pattern.match(message):
                handler(*found.groups())
                return
        self._emitter.emit(Logged(line.level.lower(), line.target, message))

    @on("Node ID is {NID}")
    def started(self, node: str) -> None:
        self._emitter.node = node
        self._observed.started(self._alias, self._workers)
        self._reset()

    @on("Entering reactor event loop")
    def running(self) -> None:
        """Each run has its own level. One that logs at debug has shown it by now."""
        if not self._detailed:
            self._observed.watch(self._observed.through.replace("debug-log", "info-log"))

    @on("Node shutdown completed")
    def stopped(self) -> None:
        self._observed.stopped()
        self._reset()
