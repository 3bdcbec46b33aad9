"""What the wire format raises. Bytes from a peer, however bad, raise nothing else."""

from radkit.protocol.errors import RadkitError


class WireError(RadkitError):
    """Bytes that break the protocol, or a value that would if it were sent."""


class HandshakeError(WireError):
    """The other end is not the node we expected, or no Radicle node at all."""
