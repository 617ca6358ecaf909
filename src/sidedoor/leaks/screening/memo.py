"""A cache for what is looked up for every word. It is a plain dict, and some times faster than `lru_cache`."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MOST_ENTRIES = 200_000
_LONGEST_KEY = 100


class _Memo(dict[str, T]):
    def __init__(self, find: Callable[[str], T]) -> None:
        self._find = find

    def __missing__(self, key: str) -> T:
        if len(self) >= _MOST_ENTRIES:
            self.clear()
        found = self._find(key)
        if len(key) <= _LONGEST_KEY:
            self[key] = found
        return found


def memoised(find: Callable[[str], T]) -> Callable[[str], T]:
    return _Memo(find).__getitem__
