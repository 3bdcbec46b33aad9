"""The inspector in a terminal: keys go to the commands, the mouse to the screen, and a loop feeds the desk.

No message is sent for an event of the trace. The loop takes them in slices of a few milliseconds, between
which keys are served, and draws at a pace of its own.
"""

import asyncio
import gc
import signal
import time

from textual import events

from radkit.tui import commands
from radkit.tui.canvas import CanvasApp
from radkit.tui.desk import Desk
from radkit.tui.drawing.look import Look
from radkit.tui.drawing.text import Line
from radkit.tui.screen import Screen

FRAME_SECONDS = 0.1
"""The least time between two frames that no key asked for."""
HURRY_SECONDS, BUSY_SECONDS, QUIET_SECONDS = 0.001, 0.005, 0.1
"""How long the loop sleeps with work in hand, while events keep coming, and while none do."""
PAINT_SECONDS = 0.01
"""After a key the loop stands back for this long, which lets Textual paint the answer first."""
CLOCK_SECONDS = 1.0
"""How often ages are brought up to date while a running node is silent."""
DRAWING_SHARE = 0.2
"""The most of the time that goes into frames that no key asked for."""
_WHEEL_LINES = 3


class Inspector(CanvasApp[None]):
    TITLE = "radkit"

    def __init__(self, desk: Desk, look: Look | None = None) -> None:
        super().__init__()
        self.desk = desk
        self._pressed_at = 0.0
        desk.look = look or Look.of_terminal()

    def draw(self, width: int, height: int) -> tuple[list[Line], Look]:
        self._drawn = Screen(self.desk, width, height)
        return self._drawn.lines, self.desk.look

    def press(self, key: str) -> None:
        desk, self._pressed_at = self.desk, time.monotonic()
        commands.press(desk, key)
        if desk.clipboard is not None:
            self.copy_to_clipboard(desk.clipboard)
            desk.clipboard = None
        if desk.finished:
            self.exit()

    def on_mount(self) -> None:
        if not self.is_headless:
            gc.freeze()  # Or else each full collection walks all that was imported, and a key has to wait.
            for ending in (signal.SIGTERM, signal.SIGHUP):  # Give the terminal back, and let callers tidy up.
                asyncio.get_running_loop().add_signal_handler(ending, self.exit)
        self.run_worker(self._keep_up())

    def on_paste(self, event: events.Paste) -> None:
        if self.desk.prompt:
            self.desk.prompt.paste(event.text)
            self.repaint()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._drawn.click(event.screen_x, event.screen_y)
        self.repaint()

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._drawn.scroll(event.screen_x, event.screen_y, -_WHEEL_LINES)
        self.repaint()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._drawn.scroll(event.screen_x, event.screen_y, _WHEEL_LINES)
        self.repaint()

    async def _keep_up(self) -> None:
        desk = self.desk
        last = drawn_at = time.monotonic()
        stale, interval = False, FRAME_SECONDS
        while True:
            if self._pressed_at > last:
                await asyncio.sleep(PAINT_SECONDS)
            now = time.monotonic()
            news = desk.take_in(now - last)
            stale, last = stale or news, now
            ticking = desk.narration or desk.view.source.now() is not None
            if now - drawn_at >= (interval if stale else CLOCK_SECONDS) and (stale or ticking):
                began = time.monotonic()
                desk.view.renew()
                self.repaint()
                stale, drawn_at = False, time.monotonic()
                interval = max((drawn_at - began) / DRAWING_SHARE, FRAME_SECONDS)
            usual = BUSY_SECONDS if news or stale else QUIET_SECONDS
            await asyncio.sleep(HURRY_SECONDS if desk.in_a_hurry else usual)
