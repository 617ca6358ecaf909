"""Finding values in any grouping, by looking at a text's letters and digits alone.

Hashing every stretch of a text would be slow. So each value has an anchor, made of its last characters and its length.
Anchors are looked up for the whole text at once, and only a stretch that ends in one is hashed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidedoor.leaks.screening.prints import Hasher, Index
from sidedoor.leaks.tokens import Span

SHORTEST, LONGEST = 5, 255

_SLOT_BITS = 20
_OTHER, _DIGIT, _SMALL, _CAPITAL = range(4)
_KINDS = bytes(
    _DIGIT if char.isdigit() else _SMALL if char.islower() else _CAPITAL if char.isupper() else _OTHER
    for char in map(chr, range(128))
).ljust(256, b"\0")
_NEITHER = bytes(code for code in range(256) if _KINDS[code] == _OTHER)


@dataclass(frozen=True)
class Stretch:
    """`key` is its letters and digits. It ends where a word or a number does, and starts there if it `is_whole`."""

    key: str
    span: Span
    is_whole: bool


def squeeze(text: str) -> str:
    return text.encode().lower().translate(None, _NEITHER).decode()


def anchors_of(hasher: Hasher, keys: Iterable[str]) -> NDArray[np.uint32]:
    fitting = [key for key in keys if SHORTEST <= len(key) <= LONGEST]
    lengths = np.array([len(key) for key in fitting], dtype=np.intp)
    slots = _slots(hasher, "".join(fitting).encode(), np.cumsum(lengths) - 1)
    return np.unique(slots << 8 | lengths).astype(np.uint32)


def _slots(hasher: Hasher, squeezed: bytes, lasts: NDArray[np.intp]) -> NDArray[np.intp]:
    padded = bytes(7) + squeezed
    ending_at = np.ndarray((len(squeezed),), "<u8", padded, strides=(1,))
    tails = ending_at[lasts] >> np.uint64(8 * (8 - SHORTEST))
    mixed = tails * np.uint64(hasher("anchor") | 1)
    return np.asarray(mixed >> np.uint64(64 - _SLOT_BITS), dtype=np.intp)


class Anchors:
    def __init__(self, index: Index) -> None:
        self._hasher = index.hasher
        self._lengths: dict[int, set[int]] = defaultdict(set)
        for profile in index.protected.values():
            for anchor in profile.anchors.tolist():
                self._lengths[anchor >> 8].add(anchor & LONGEST)
        self._is_taken = np.zeros(1 << _SLOT_BITS, dtype=bool)
        self._is_taken[list(self._lengths)] = True

    def stretches(self, text: str) -> Iterator[Stretch]:
        """Those of an ASCII text that could be a protected value."""
        raw = text.encode()
        squeezed = raw.lower().translate(None, _NEITHER)
        kinds = np.frombuffer(raw.translate(_KINDS) + b"\0", np.uint8)
        (places,) = kinds.nonzero()
        own, following = kinds[places], kinds[places + 1]
        is_last = (own != following) & ((own != _CAPITAL) | (following != _SMALL))
        (lasts,) = is_last.nonzero()
        slots = _slots(self._hasher, squeezed, lasts)
        (found,) = self._is_taken[slots].nonzero()
        for last, slot in zip(lasts[found].tolist(), slots[found].tolist(), strict=True):
            for length in self._lengths[slot]:
                if (first := last + 1 - length) < 0:
                    continue
                key, is_whole = squeezed[first : last + 1], first == 0 or bool(is_last[first - 1])
                if is_whole or key.isdigit():
                    yield Stretch(key.decode(), (int(places[first]), int(places[last]) + 1), is_whole)
