"""The public handle: a runtime on a thread of its own."""

import threading
from collections.abc import Callable
from typing import Self

from radkit.node.reactor.controller import Controller
from radkit.node.reactor.handler import ReactionHandler
from radkit.node.reactor.poller import SelectorPoller
from radkit.node.reactor.runtime import Runtime
from radkit.trace.tracer import Tracer


class Reactor:
    """`with Reactor().start(handler) as reactor:` runs the handler until the block ends.

    The controller exists before the start, so that the handler and its helpers can be built with it.
    """

    def __init__(self, tracer: Tracer | None = None) -> None:
        self._tracer = tracer
        self._poller = SelectorPoller()
        self._thread: threading.Thread | None = None
        self.controller = Controller(self._poller.wake)
        self.failure: Exception | None = None
        """What the handler raised, if that is why the loop ended. `stop` raises it again."""

    def start(self, handler: ReactionHandler, on_exit: Callable[[], None] = lambda: None) -> Self:
        runtime = Runtime(handler, self._poller, self.controller, self._tracer)
        self._thread = threading.Thread(
            target=self._run, args=(runtime, on_exit), name="reactor", daemon=True
        )
        self._thread.start()
        return self

    def stop(self) -> None:
        """Shut the loop down and wait for its thread."""
        self.controller.shutdown()
        if self._thread is not None:
            self._thread.join()
        self._poller.close()
        if self.failure is not None:
            raise self.failure

    def _run(self, runtime: Runtime, on_exit: Callable[[], None]) -> None:
        try:
            runtime.run()
        except Exception as error:
            self.failure = error
        finally:
            on_exit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
