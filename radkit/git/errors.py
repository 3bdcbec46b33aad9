"""What can be wrong with a repository, sorted by which part of it is at fault."""

from collections.abc import Iterator
from contextlib import contextmanager

from radkit.protocol.errors import RadkitError
from radkit.protocol.worker import FetchError


class StorageError(RadkitError):
    """A stored repository is missing, damaged or locked."""


class IdentityError(RadkitError):
    """An identity document, or the history that leads to it, does not hold."""


class SigrefsError(RadkitError):
    """A namespace's signed refs do not hold."""


class RulesError(RadkitError):
    """The rules for canonical refs contradict themselves."""


class WorkingCopyError(RadkitError):
    """A user's Git repository cannot be published, or a working copy cannot be made."""


def describe(error: Exception) -> str:
    """The error in words. For the operating system's, that is its complaint and the file concerned."""
    if not isinstance(error, OSError):
        return str(error)
    complaint = error.strerror or str(error)
    if isinstance(error.filename, bytes):
        return f"{complaint}: {error.filename.decode(errors='replace')}"
    return f"{complaint}: {error.filename}" if error.filename else complaint


@contextmanager
def as_fetch_error() -> Iterator[None]:
    """Give whatever is expected to go wrong in a worker the one type that its caller handles."""
    try:
        yield
    except IdentityError as error:
        raise FetchError("validation", str(error)) from error
    except StorageError as error:
        raise FetchError("storage", str(error)) from error
    except OSError as error:
        raise FetchError("storage", describe(error)) from error
