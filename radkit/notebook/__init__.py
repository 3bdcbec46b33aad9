"""Views of nodes and traces, for Jupyter.

    from radkit.notebook import markers, sequence

    markers(trace)                  # a picture
    sequence(trace).scrub()         # with a slider
    with markers(node).live():      # following a running node
        node.fetch(rid, peer)

Importing this package also teaches Jupyter to draw traces, findings and fetch results. The names below are
imported when they are first used.

Start reading at `views`. Each view gives a `figure`, which has one of the `drawings` paint on a `picture`.
`scrubber` and `live` draw the same figure again and again. `formatters` is for the results of cells, and
`teaching`, `patients` and `copies` serve the walkthroughs.
"""

from typing import TYPE_CHECKING

from radkit.lazy import lazy_names
from radkit.notebook.formatters import register

if TYPE_CHECKING:
    from radkit.notebook.drawings.fields import fields
    from radkit.notebook.drawings.races import races
    from radkit.notebook.figure import Figure
    from radkit.notebook.picture import Picture
    from radkit.notebook.teaching import Workbench, exercise, source_of
    from radkit.notebook.views import fetcher, frames, markers, onion, peers, sequence, turns

__all__ = [
    "Figure",
    "Picture",
    "Workbench",
    "exercise",
    "fetcher",
    "fields",
    "frames",
    "markers",
    "onion",
    "peers",
    "races",
    "sequence",
    "source_of",
    "turns",
]

_MODULES = {
    "Figure": ".figure",
    "Picture": ".picture",
    "Workbench": ".teaching",
    "exercise": ".teaching",
    "fields": ".drawings.fields",
    "races": ".drawings.races",
    "source_of": ".teaching",
} | dict.fromkeys(("fetcher", "frames", "markers", "onion", "peers", "sequence", "turns"), ".views")


__getattr__ = lazy_names(__name__, _MODULES)


def __dir__() -> list[str]:
    return __all__


register()
