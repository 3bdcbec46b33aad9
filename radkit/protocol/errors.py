"""The root of every error that radkit expects to happen."""


class RadkitError(Exception):
    """Something went wrong that is no bug in radkit. The message names the cause, for a person to read."""


class InvalidValueError(RadkitError, ValueError):
    """Text or bytes that are not what they claim to be: an id, an address, an alias."""
