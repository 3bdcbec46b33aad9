"""`Scrubber`: a slider over a recording.

Every frame is drawn beforehand and goes into the cell's output. So the slider needs no kernel: it works while
a cell runs, and again when the saved notebook is opened.
"""

import json
from collections.abc import Sequence
from urllib.parse import quote

from radkit.analysis.trace import Trace
from radkit.analysis.views.moments import Moment, last_moment, replay
from radkit.notebook import browser
from radkit.notebook.figure import Panel, draw

MOST_FRAMES = 200

# The image is for viewers that run no script.
_HTML = """<div class="tex2jax_ignore mathjax_ignore"><style>{style}</style>\
<div><img alt="The end of the recording" src="data:image/svg+xml,{image}"></div>\
<script>(() => {{
{script}
scrubber(document.currentScript.previousElementSibling, {reel});
}})();</script></div>"""


class Scrubber:
    def __init__(self, trace: Trace, panels: Sequence[Panel]) -> None:
        self._panels = panels
        self._pieces: dict[str, int] = {}
        """Frames have most of their SVG elements in common, so each is kept once, under a number."""
        self._frames: list[list[int]] = []
        self._captions: list[str] = []
        for moment in replay(trace, lambda event: any(one.matters(event) for one in panels), MOST_FRAMES - 1):
            event, names = moment.events[-1], moment.names
            self._add(moment, f"{names.alias(event.node)}: {names.say(event)}".removeprefix(": "))
        self._add(last_moment(trace), "the end of the recording")

    def _add(self, moment: Moment, caption: str) -> None:
        self.picture = draw(self._panels, moment)
        frame = [self._pieces.setdefault(piece, len(self._pieces)) for piece in self.picture.pieces()]
        if not self._frames or frame != self._frames[-1]:
            self._frames.append(frame)
            self._captions.append(caption)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        reel = {"pieces": list(self._pieces), "frames": self._frames, "captions": self._captions}
        html = _HTML.format(
            style=browser.read("screen.css"),
            image=quote(self.picture.svg),
            script=browser.read("screen.js", "scrubber.js"),
            # A peer's `</script>` in a caption must not end the script.
            reel=json.dumps(reel, separators=(",", ":")).replace("<", r"\u003c"),
        )
        return {"text/html": html, **self.picture.bundle()}

    def __repr__(self) -> str:
        return str(self.picture)
