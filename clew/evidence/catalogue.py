"""An inverted index, so that a look-up in a long run reads only the results that may hold what it looks for."""

import bisect
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")
Key = str | float

_RECENT = 20


class Catalogue(Generic[T]):
    """An index from texts and numbers to the items that hold them. Every look-up gives its items oldest first.

    The latest items are not indexed, so a short run pays nothing. Nor is one for which `keys_of` returns None.
    Every look-up includes both kinds.
    """

    def __init__(self, keys_of: Callable[[T], Iterable[Key] | None]) -> None:
        self._keys_of = keys_of
        self._order: dict[T, int] = {}
        self._waiting: deque[T] = deque()
        self._unindexed: list[T] = []
        self._holders: dict[Key, list[T]] = defaultdict(list)
        self._numbers: list[float] = []

    def add(self, item: T) -> None:
        """Add an item. It is not read before the next look-up."""
        self._order[item] = len(self._order)
        self._waiting.append(item)

    def with_any(self, keys: Iterable[Key], also: Iterable[T] = ()) -> list[T]:
        """Return the items that may hold one of the keys, together with those in `also`."""
        self._catch_up()
        holders = (item for key in keys for item in self._holders.get(key, ()))
        return sorted({*holders, *also, *self._unindexed, *self._waiting}, key=self._order.__getitem__)

    def with_all(self, keys: list[str]) -> list[T]:
        """Return the items that may hold all the keys."""
        self._catch_up()
        return self.with_any([min(keys, key=lambda key: len(self._holders.get(key, ())))]) if keys else [*self._order]

    def between(self, low: float, high: float, also: Iterable[T] = ()) -> list[T]:
        """Return the items that may hold a number in a range, together with those in `also`."""
        self._catch_up()
        numbers = self._numbers
        return self.with_any(numbers[bisect.bisect_left(numbers, low) : bisect.bisect_right(numbers, high)], also)

    def _catch_up(self) -> None:
        while len(self._waiting) > _RECENT:
            if (keys := self._keys_of(item := self._waiting.popleft())) is None:
                self._unindexed.append(item)
            for key in set(keys or ()):
                if not isinstance(key, str) and key not in self._holders:
                    bisect.insort(self._numbers, key)
                self._holders[key].append(item)
