"""A bounded cache that is cheap enough to consult for every object."""

from typing import Generic, TypeVar

Value = TypeVar("Value")

ITEM_WEIGHT = 256
"""About how many bytes it takes to keep anything at all."""


class Cache(Generic[Value]):
    """Keeps what was used lately, up to twice `capacity` in weight, or else two heavier items.

    There are two generations. When the young one is full it becomes the old one, and whatever was not used
    in the meantime is dropped. Threads may share a cache without a lock: a race can only lose an item.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._weight = 0
        self._young: dict[int, tuple[Value, int]] = {}
        self._old: dict[int, tuple[Value, int]] = {}

    def get(self, key: int) -> Value | None:
        item = self._young.get(key)
        if item is None:
            item = self._old.pop(key, None)
            if item is None:
                return None
            self.put(key, *item)
        return item[0]

    def put(self, key: int, value: Value, weight: int) -> None:
        if self._weight + weight > self._capacity:
            self._old, self._young, self._weight = self._young, {}, 0
        self._young[key] = (value, weight)
        self._weight += weight

    def discard(self, key: int) -> None:
        self._young.pop(key, None)
        self._old.pop(key, None)
