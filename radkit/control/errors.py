"""What can go wrong between a caller and a node."""

from radkit.protocol.errors import RadkitError


class ControlError(RadkitError):
    """The control socket could not be used, or what came from it made no sense."""


class NotRunningError(ControlError):
    """No node listens on the socket."""


class ControlTimeoutError(ControlError):
    """The node did not answer in time. It may still be carrying out the request."""


class RefusedError(ControlError):
    """The node answered with an error."""


class NotUnderstoodError(RefusedError):
    """The node does not know the command, or could not read its arguments."""


class BadRequestError(ControlError):
    """A line that a node received is not a request."""
