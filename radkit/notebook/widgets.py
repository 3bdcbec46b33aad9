"""The widgets. They show the very SVG that is saved, as an image, so the browser draws nothing by itself."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from radkit.analysis.moments import Moment, last_moment, replay
from radkit.analysis.trace import Trace
from radkit.notebook.figure import Panel, draw
from radkit.notebook.picture import Picture
from radkit.protocol.errors import RadkitError

try:
    from anywidget import AnyWidget
    from traitlets import Bool, Dict, Unicode
except ImportError:
    raise RadkitError("sliders and live views need anywidget: install radkit's `notebooks` extra") from None

MOST_FRAMES = 200

_FOLDER = Path(__file__).parent


class _Widget(AnyWidget):
    # As paths, these two would be watched for changes, on a thread that never ends.
    _esm = (_FOLDER / "widgets.js").read_text(encoding="utf-8")
    _css = (_FOLDER / "widgets.css").read_text(encoding="utf-8")

    picture: Picture
    """What the saved notebook shows."""

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return bundle | self.picture.bundle(), metadata

    def __repr__(self) -> str:
        return str(self.picture)


class Scrubber(_Widget):
    """Every frame is drawn beforehand. Frames have most of their elements in common, so each is sent once."""

    reel = Dict().tag(sync=True)
    """`pieces` of SVG, `frames` as lists of their numbers, and a caption for each frame."""

    def __init__(self, trace: Trace, panels: Sequence[Panel]) -> None:
        numbers: dict[str, int] = {}
        frames: list[list[int]] = []
        captions: list[str] = []

        def add(moment: Moment, caption: str) -> None:
            self.picture = draw(panels, moment)
            frame = [numbers.setdefault(piece, len(numbers)) for piece in self.picture.pieces()]
            if not frames or frame != frames[-1]:
                frames.append(frame)
                captions.append(caption)

        for moment in replay(trace, lambda event: any(one.matters(event) for one in panels), MOST_FRAMES - 1):
            event, names = moment.events[-1], moment.names
            add(moment, f"{names.alias(event.node)}: {names.say(event)}".removeprefix(": "))
        add(last_moment(trace), "the end of the recording")
        super().__init__(reel={"pieces": list(numbers), "frames": frames, "captions": captions})


class Monitor(_Widget):
    """While it is `following`, the browser asks for news a few times a second."""

    svg = Unicode().tag(sync=True)
    caption = Unicode().tag(sync=True)
    following = Bool(True).tag(sync=True)
