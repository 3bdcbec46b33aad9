"""Events of an observer, who watches the reference node from outside and has less to go on.

The reference reports no turns and few hand-overs, so a leak cannot be worked out from those. The observer
states its conclusion instead, with the evidence and how far that goes.
"""

from radkit.trace.events.base import Event


class Watching(Event, tag="observer.watching"):
    """What the observer can see from here on. No event of this node comes from the node itself."""

    says = "watching the reference node through: {through}"
    level = "info"
    through: str
    """`socket`, `debug-log` or `info-log`, joined by `+` if several. An `info-log` shows no markers."""


class MarkerUnheld(Event, tag="observer.unheld"):
    """Nothing holds this marker: it has leaked.

    A `likely` verdict is withdrawn by any later `marker.moved` of the same fetch.
    """

    says = "nothing holds the marker of fetch {fetch} ({certainty}): {evidence}"
    level = "error"
    certainty: str
    """`proved` or `likely`."""
    evidence: str


class MarkerDoubted(Event, tag="observer.doubt"):
    """This marker may have no holder, but a harmless explanation is at least as good.

    Any later move or progress of the same fetch ends the doubt.
    """

    says = "cannot tell what holds the marker of fetch {fetch}: {evidence}"
    level = "warn"
    evidence: str


class Logged(Event, tag="observer.log"):
    """A line of the reference's log that no other event stands for."""

    says = "{target}: {message}"
    level = "trace"
    severity: str
    """The line's own level, in lower case."""
    target: str
    message: str
