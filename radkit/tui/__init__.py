"""The inspector: a terminal view of one node or several, live or recorded.

It only draws; whatever has to be worked out comes from `radkit.analysis`. Read it from the inside out:

- `drawing/` has lines of text, tables and layout, and knows nothing of nodes;
- `view` is the moment that is looked at. `panes/` show parts of it, and `pages/` put panes together;
- `desk` holds the pages, and `commands/` has all that a key can do to it, some of it through `prompts`;
- `screen` draws the desk, with the `bars` around its page;
- `app` paints that on the Textual app in `canvas`, and keeps the desk fed with events.
"""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from radkit.analysis.sources import Target

__all__ = ["inspect"]

# Textual reads these as it is imported. By default a key waits up to 17 ms for the next frame, and Esc waits
# 100 ms for the rest of a sequence. Frames cost nothing while nothing changes.
os.environ.setdefault("TEXTUAL_FPS", "240")
os.environ.setdefault("ESCDELAY", "30")


def inspect(
    *targets: "Target",
    page: str = "overview",
    title: str = "",
    narration: Callable[[], str] | None = None,
    follow: bool = False,
) -> None:
    """Show whatever `open_source` can open, until the user quits.

    `narration` is asked a few times a second for a line to show above the page.
    """
    from radkit.tui.app import Inspector
    from radkit.tui.desk import Desk

    with Desk.open(*targets, follow=follow) as desk:
        desk.title, desk.narration = title or desk.title, narration
        desk.turn_to(page)
        Inspector(desk).run_or_raise()
