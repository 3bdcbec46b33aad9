"""`Live`: a figure that keeps up with running nodes.

A node never pushes to a view. The view reads what is new, at the pace of whoever drives it:

    the browser    between cells, it asks a few times a second
    `follow`       blocks the cell meanwhile, which suits Run All
    `with`         a thread reads while the block does something else, such as a fetch

Once stopped, the view turns into a slider over what it saw, and the notebook keeps its last picture.
"""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

from msgspec.structs import replace

from radkit.analysis.history import History
from radkit.analysis.sources import Target, open_source
from radkit.analysis.trace import Trace
from radkit.analysis.views.moments import last_moment, tail_of
from radkit.notebook.figure import Panel, draw
from radkit.notebook.monitor import Monitor
from radkit.notebook.scrubber import Scrubber
from radkit.trace.words import counted, harmless

INTERVAL_SECONDS = 0.15

_by_cell: dict[str, tuple[str, list["Live"]]] = {}
"""For each cell, its latest run and the views of that run which are still going."""


class Live:
    trace: Trace
    """What it has seen so far."""

    def __init__(self, targets: Sequence[Target], panels: Sequence[Panel]) -> None:
        from IPython.display import display

        self._panels = panels
        self._history = History(open_source(*targets, follow=True))
        self._reading = threading.RLock()
        self._stopped = threading.Event()
        self._pump: threading.Thread | None = None
        self._drawn_at: tuple[int, int] | None = None
        self._neighbours = _views_of_this_run()
        self._neighbours.append(self)
        self.widget = Monitor()
        self.widget.on_msg(self._asked)
        self.refresh()
        self._display = display(self.widget, display_id=True)  # type: ignore[no-untyped-call]

    def refresh(self) -> None:
        """Read what is new, and draw it."""
        with self._reading:
            if self._stopped.is_set():
                return
            history = self._history
            self.trace = Trace(history)
            # A stalled fetch makes no events, and still has to be seen to grow old.
            if self._drawn_at != (present := (history.end, history.now // 10**9)):
                self._drawn_at = present
                self._draw()
            self.widget.caption = harmless(history.source.status) or counted(history.end, "event")

    def follow(self, seconds: float, until: Callable[[Trace], object] | None = None) -> Self:
        """Block for so many seconds, or less if the trace passes `until`, and then stop."""
        deadline = time.monotonic() + seconds
        try:
            while not (until and until(self.trace)) and (left := deadline - time.monotonic()) > 0:
                if self._stopped.wait(min(left, INTERVAL_SECONDS)):
                    break
                self.refresh()
        finally:
            self.stop()
        return self

    def stop(self) -> None:
        """Let go of the nodes, which run on."""
        if self._let_go() and self._display:
            self._display.update(Scrubber(self.trace, self._panels))

    def __enter__(self) -> Self:
        self._pump = threading.Thread(target=self._keep_refreshing, name="radkit-view", daemon=True)
        self._pump.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _ipython_display_(self) -> None:
        """It has shown itself already."""

    def _draw(self) -> None:
        self.widget.show(draw(self._panels, replace(last_moment(self.trace), now=self.trace.history.now)))

    def _let_go(self) -> bool:
        with self._reading:
            if self._stopped.is_set():
                return False
            with self._history:
                self._stopped.set()
                self.trace = tail_of(self._history.catch_up())
            self._draw()
        if self._pump:
            self._pump.join()
        self._neighbours.remove(self)
        self.widget.following = False
        return True

    def _keep_refreshing(self) -> None:
        while not self._stopped.wait(INTERVAL_SECONDS):
            self.refresh()

    def _asked(self, _widget: Monitor, request: object, _buffers: object) -> None:
        if request == "stop":
            self.stop()
        else:
            self.refresh()
            self.widget.send("polled")


def _views_of_this_run() -> list[Live]:
    """A cell that runs again loses its output, so the views of its earlier run are stopped here."""
    from IPython.core.getipython import get_ipython

    shell: Any = get_ipython()
    request = getattr(shell, "parent_header", None) or {}
    cell = request.get("metadata", {}).get("cellId")
    if cell is None:
        return []
    run, views = _by_cell.get(cell, ("", []))
    if run != request["header"]["msg_id"]:
        for view in list(views):
            view._let_go()
        _by_cell[cell] = request["header"]["msg_id"], views
    return views
