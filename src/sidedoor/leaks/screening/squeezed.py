"""Finding values in any grouping, by looking at a text's letters and digits alone.

Hashing every stretch of a text would be slow. So each value has an anchor: its length, a short hash of its last
characters, and one of its first and last. These are looked up for the whole text at once, and only what fits is hashed.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sidedoor.leaks.screening.prints import Hasher, Index
from sidedoor.leaks.spelling.tokens import Span

SHORTEST, LONGEST = 5, 255

_SLOT_BITS = 20
_OTHER, _DIGIT, _SMALL, _CAPITAL = range(4)


def _kind_of(char: str) -> int:
    if char.isdigit():
        return _DIGIT
    if char.islower():
        return _SMALL
    return _CAPITAL if char.isupper() else _OTHER


_KINDS = bytes(_kind_of(chr(code)) for code in range(128)).ljust(256, b"\0")
_NEITHER = bytes(code for code in range(256) if _KINDS[code] == _OTHER)


@dataclass(frozen=True)
class Stretch:
    """`key` is its letters and digits. It ends where a word or a number does, and starts there if it `is_whole`."""

    key: str
    span: Span
    is_whole: bool


def squeeze(text: str) -> str:
    return text.encode().lower().translate(None, _NEITHER).decode()


def anchors_of(hasher: Hasher, keys: Iterable[str]) -> NDArray[np.uint64]:
    fitting = [key for key in keys if SHORTEST <= len(key) <= LONGEST]
    lengths = np.array([len(key) for key in fitting], dtype=np.intp)
    lasts, mixed = np.cumsum(lengths) - 1, _mixed(hasher("anchor"), "".join(fitting).encode())
    ends = _slots(mixed[lasts]) << _SLOT_BITS | _both_ends(mixed, lasts, lengths)
    return np.unique(ends << 8 | lengths).astype(np.uint64)


def _mixed(multiplier: int, squeezed: bytes) -> NDArray[np.uint64]:
    """For each character, a hash of the few that end with it."""
    ending_at = np.ndarray((len(squeezed),), "<u8", bytes(7) + squeezed, strides=(1,))
    mixed: NDArray[np.uint64] = (ending_at >> np.uint64(8 * (8 - SHORTEST))) * np.uint64(multiplier | 1)
    return mixed


def _slots(mixed: NDArray[np.uint64]) -> NDArray[np.intp]:
    return np.asarray(mixed >> np.uint64(64 - _SLOT_BITS), dtype=np.intp)


def _both_ends(mixed: NDArray[np.uint64], lasts: NDArray[np.intp], lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    heads = mixed[np.maximum(lasts - lengths + SHORTEST, 0)]
    return _slots(mixed[lasts] + heads * np.uint64(3)) ^ lengths


class Anchors:
    def __init__(self, index: Index) -> None:
        self._multiplier = index.hasher("anchor")
        own = (profile.anchors for profile in index.protected.values())
        anchors = np.concatenate([np.empty(0, np.uint64), *own]).astype(np.intp)
        self._tails, rows = np.unique(anchors >> 8 >> _SLOT_BITS, return_inverse=True)
        self._lengths, columns = np.unique(anchors & LONGEST, return_inverse=True)
        self._has_length = np.zeros((len(self._tails), len(self._lengths)), dtype=bool)
        self._has_length[rows, columns] = True
        self._is_tail, self._is_both = np.zeros((2, 1 << _SLOT_BITS), dtype=bool)
        self._is_tail[self._tails] = True
        self._is_both[anchors >> 8 & (1 << _SLOT_BITS) - 1] = True

    def stretches(self, text: str) -> Iterator[Stretch]:
        """The stretches of an ASCII text that could be a protected value."""
        raw = text.encode()
        squeezed = raw.lower().translate(None, _NEITHER)
        kinds = np.frombuffer(raw.translate(_KINDS) + b"\0", np.uint8)
        (places,) = (kinds != _OTHER).nonzero()
        own, following = kinds[places], kinds[places + 1]
        is_last = (own != following) & ((own != _CAPITAL) | (following != _SMALL))
        mixed = _mixed(self._multiplier, squeezed)
        (lasts,) = is_last.nonzero()
        tails = _slots(mixed[lasts])
        (known,) = self._is_tail[tails].nonzero()
        rows, columns = self._has_length[self._tails.searchsorted(tails[known])].nonzero()
        lasts, lengths = lasts[known][rows], self._lengths[columns]
        fits = self._is_both[_both_ends(mixed, lasts, lengths)] & (lengths <= lasts + 1)
        for last, length in zip(lasts[fits].tolist(), lengths[fits].tolist(), strict=True):
            first = last + 1 - length
            span, is_whole = (int(places[first]), int(places[last]) + 1), first == 0 or is_last[first - 1]
            yield Stretch(squeezed[first : last + 1].decode(), span, bool(is_whole))
