"""Fingerprints: salted hashes that tell whether a word or a value is someone's, and cannot be read."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sidedoor.leaks.spelling.tokens import Span

SightingWay = Literal["name", "value", "words", "meaning", "pointer", "follow_up"]
PersonIds = tuple[int, ...]


@dataclass(frozen=True)
class Sighting:
    """A span that is about a protected person. One that is not `sure` could be anyone's in someone else's record."""

    person: int
    span: Span
    way: SightingWay
    sure: bool = True


@dataclass(frozen=True)
class Profile:
    """All that is kept of one person, or of texts that are no one's. `word_count` is the length of their documents."""

    id: int
    is_protected: bool
    word_count: int
    prints: NDArray[np.uint64]
    anchors: NDArray[np.uint64]
    vectors: NDArray[np.int8]


class Hasher:
    def __init__(self, salt: bytes) -> None:
        self.salt = salt
        self._salted = blake2b(digest_size=8, salt=salt)

    def __call__(self, key: str) -> int:
        hashed = self._salted.copy()
        hashed.update(key.encode(errors="replace"))
        return int.from_bytes(hashed.digest())


class Index:
    """Who has a key, such as "phone|7700900123"."""

    def __init__(self, hasher: Hasher, profiles: Sequence[Profile]) -> None:
        self.hasher = hasher
        self.protected = {profile.id: profile for profile in profiles if profile.is_protected}
        self.free = [profile for profile in profiles if not profile.is_protected]
        holders = defaultdict(list)
        for profile in self.protected.values():
            for one in profile.prints.tolist():
                holders[one].append(profile.id)
        # Most prints have one holder, and can share one tuple.
        distinct: dict[PersonIds, PersonIds] = {}
        self._holders = {one: distinct.setdefault(tuple(ids), tuple(ids)) for one, ids in holders.items()}
        self._free = np.sort(np.concatenate([np.empty(0, np.uint64), *(profile.prints for profile in self.free)]))

    def holders(self, key: str) -> PersonIds:
        """The protected people who have it."""
        return self._holders.get(self.hasher(key), ())

    def free_holders(self, key: str) -> int:
        """How many others have it."""
        wanted = np.uint64(self.hasher(key))
        return int(self._free.searchsorted(wanted, "right") - self._free.searchsorted(wanted))

    def owners(self, key: str) -> PersonIds:
        """As `holders`, but no one if it is free to show."""
        people = self.holders(key)
        return () if people and self.free_holders(key) else people
