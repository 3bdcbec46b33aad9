"""How much a peer's pack may ask of us. Each limit lies well above what real histories need."""

from radkit.protocol.worker import FetchError

MAX_IN_MEMORY = 16 << 20
"""The largest object that is ever held whole. Only a blob may be larger, and then it is streamed."""

MAX_BLOB = 4 << 30
MAX_OBJECTS = 1 << 22
MAX_DELTA_DEPTH = 10_000
"""Git makes chains of 50 unless told otherwise, and none of its tools goes past 8,191."""


class LargeObjectError(FetchError):
    """An object, or one that it is built from, is too large to hold in memory."""

    def __init__(self, size: int) -> None:
        limit = f"the limit of {MAX_IN_MEMORY >> 20} MiB for anything but a file"
        super().__init__("limit", f"an object of {size} bytes passes {limit}")


def check_blob_size(size: int) -> None:
    if size > MAX_BLOB:
        raise FetchError("limit", f"a file of {size} bytes passes the limit of {MAX_BLOB >> 30} GiB")


class Budget:
    """Keeps the work that a pack causes in proportion to its size, which is what defuses a bomb."""

    def __init__(self, work: str, gibibytes: int, ratio: int) -> None:
        self._refusal = f"the pack {work} more than the limit of {gibibytes} GiB plus {ratio} times its size"
        self._ratio = ratio
        self._allowed = gibibytes << 30
        self.spent = 0

    def earn(self, received: int) -> None:
        self._allowed += received * self._ratio

    def spend(self, produced: int) -> None:
        self.spent += produced
        if self.spent > self._allowed:
            raise FetchError("limit", self._refusal)


class Limits:
    """The budgets of one fetch."""

    def __init__(self) -> None:
        # Source code inflates about 4 times, and a run of zeros 1,000 times.
        self.inflation = Budget("inflates to", gibibytes=1, ratio=100)
        # Deltas rightly yield far more: a few bytes give one more version of a large file.
        self.deltas = Budget("has deltas that yield", gibibytes=4, ratio=1000)

    def earn(self, received: int) -> None:
        self.inflation.earn(received)
        self.deltas.earn(received)

    @classmethod
    def lifted(cls) -> "Limits":
        """For the user's own repository, which is no attack however well it compresses."""
        limits = cls()
        limits.earn(1 << 60)
        return limits
