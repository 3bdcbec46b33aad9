"""`Monitor`: the widget of a live view."""

from typing import Any

from radkit.notebook import browser
from radkit.notebook.picture import Picture
from radkit.protocol.errors import RadkitError

try:
    from anywidget import AnyWidget
    from traitlets import Bool, Unicode
except ImportError:
    raise RadkitError("a live view needs anywidget: install radkit's `notebooks` extra") from None


class Monitor(AnyWidget):
    """While it is `following`, the browser asks for news a few times a second."""

    # As paths, these two would be watched for changes, on a thread that never ends.
    _esm = browser.read("screen.js", "monitor.js")
    _css = browser.read("screen.css")

    svg = Unicode().tag(sync=True)
    caption = Unicode().tag(sync=True)
    following = Bool(True).tag(sync=True)

    def show(self, picture: Picture) -> None:
        self._picture, self.svg = picture, picture.svg

    def _repr_mimebundle_(self, **options: Any) -> Any:
        bundle, metadata = super()._repr_mimebundle_(**options) or ({}, {})
        return bundle | self._picture.bundle(), metadata

    def __repr__(self) -> str:
        return str(self._picture)
