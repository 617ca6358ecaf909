"""The keys and values that writing rows have to themselves, side by side, so that one call attends for many rows.

They are copies from the prefix cache. A row stands on the narrowest shelf that holds it, which keeps padding short.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass

from torch import Tensor

from sidedoor.local.engine.prefix_cache import Prefix

_WIDTHS = (64, 128, 256, 512)
# A shelf grows by so many places at a time.
_PLACES_ADDED = 16
# Fewer rows gain less than the copying costs.
_FEWEST_ROWS = 4


@dataclass
class Place:
    """It holds a row's tokens from position `start` up to `end`."""

    row: Hashable
    start: int
    end: int


class Shelf:
    def __init__(self, width: int, like: Tensor) -> None:
        layers, _, heads, _, size = like.shape
        self.width = width
        self.keys_values = like.new_zeros(layers, 2, 0, heads, width, size)
        self.places: list[Place] = []

    @property
    def room(self) -> int:
        return self.keys_values.shape[2]

    def keep_only(self, stays: Callable[[Place], bool]) -> None:
        """The last place moves into each gap."""
        for number in reversed(range(len(self.places))):
            if not stays(self.places[number]):
                last = self.places.pop()
                if number < len(self.places):
                    self.places[number], held = last, slice(last.end - last.start)
                    self.keys_values[:, :, number, :, held] = self.keys_values[:, :, len(self.places), :, held]

    def resize(self, room: int) -> None:
        before, used = self.keys_values, len(self.places)
        # Padding is masked, but a value that is not a number would still spread.
        self.keys_values = before.new_zeros(*before.shape[:2], room, *before.shape[3:])
        self.keys_values[:, :, :used] = before[:, :, :used]

    def add(self, row: Hashable, prefix: Prefix, start: int) -> None:
        own = self.keys_values[:, :, len(self.places)]
        for segment, end in prefix.parts():
            if end > (first := max(start, segment.start)):
                cached = segment.keys_values[:, :, :, first - segment.start : end - segment.start]
                own[:, :, :, first - start : end - start] = cached
        self.places.append(Place(row, start, prefix.length))


class Shelves:
    """Together they take at most `most_tokens`. A row that finds no place reads from the cache."""

    def __init__(self, like: Tensor, most_tokens: int) -> None:
        self.all = [Shelf(width, like) for width in _WIDTHS]
        self._most_tokens = most_tokens

    def clear(self) -> None:
        for shelf in self.all:
            shelf.places.clear()
            shelf.resize(0)

    def arrange(self, writing: Mapping[Hashable, Prefix], shared_length: Callable[[Prefix], int]) -> None:
        """`writing` has each row that adds one token in this pass, with all that comes before it."""
        for shelf in self.all:

            def stays(place: Place, width: int = shelf.width) -> bool:
                goes_on = place.row in writing and writing[place.row].length == place.end
                return goes_on and place.end - place.start < width

            shelf.keep_only(stays)
        placed = {place.row for shelf in self.all for place in shelf.places}
        for row, prefix in writing.items() if len(writing) >= _FEWEST_ROWS else ():
            if row not in placed:
                self._place(row, prefix, shared_length(prefix))

    def _place(self, row: Hashable, prefix: Prefix, start: int) -> None:
        shelf = next((one for one in self.all if prefix.length - start < one.width), None)
        if shelf and len(shelf.places) == shelf.room and self._has_room_to_grow(shelf):
            shelf.resize(shelf.room + _PLACES_ADDED)
        if shelf and len(shelf.places) < shelf.room:
            shelf.add(row, prefix, start)

    def _has_room_to_grow(self, shelf: Shelf) -> bool:
        return sum(one.room * one.width for one in self.all) + _PLACES_ADDED * shelf.width <= self._most_tokens
