"""What can go wrong with a source."""

from radkit.protocol.errors import RadkitError


class SourceError(RadkitError):
    """A source cannot be opened or read."""


class NoNodeError(SourceError):
    """No node is running where one was looked for."""
