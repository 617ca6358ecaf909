"""Names in scripts that have no spaces, and names that were carried over from one script into another."""

import re
from collections.abc import Iterator
from itertools import pairwise

from anyascii import anyascii

from sidedoor.leaks.screening.memo import memoised
from sidedoor.leaks.screening.names.spellings import FOREIGN_WORD, skeleton_key
from sidedoor.leaks.screening.plain import UNSPACED
from sidedoor.leaks.screening.prints import Index, PersonIds, Sighting
from sidedoor.leaks.screening.squeezed import squeeze

_UNSPACED_RUN = re.compile(rf"[{UNSPACED}](?: ?[{UNSPACED}])*")
_BEYOND_LATIN = re.compile("[\u0370-\u1dff\u3040-\ufaff]")
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+\b")
_LONGEST_NAME = 24
_SHORT_SKELETON = 6
_SYLLABLES = (3, 4)


class Scripts:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._holders = memoised(index.holders)
        self._written_unspaced = set(index.holders("script|unspaced"))
        self._written_foreign = set(index.holders("script|foreign"))

    def sightings(self, text: str) -> Iterator[Sighting]:
        if self._written_foreign:
            yield from (one for one in self._by_skeleton(_CAPITALISED, text) if one.person in self._written_foreign)
        if not text.isascii() and _BEYOND_LATIN.search(text):
            yield from self._by_skeleton(FOREIGN_WORD, text)
            for run in _UNSPACED_RUN.finditer(text):
                yield from self._in_run(run)

    def _by_skeleton(self, word: re.Pattern[str], text: str) -> Iterator[Sighting]:
        for first, second in pairwise(word.finditer(text)):
            if second.start() - first.end() > 2 or first[0][0].islower() or second[0][0].islower():
                continue
            key = skeleton_key(first[0], second[0])
            # With no capitals to go by, a short skeleton fits too many pairs of words.
            if key and (first[0][0].isupper() or len(key.partition("|")[2]) > _SHORT_SKELETON):
                yield from (Sighting(one, (first.start(), second.end()), "name") for one in self._index.owners(key))

    def _in_run(self, run: re.Match[str]) -> Iterator[Sighting]:
        places = [place for place, character in enumerate(run[0], run.start()) if character not in " ・"]
        characters = "".join(run.string[place] for place in places)
        for start in range(len(characters) - 1):
            if self._holders(f"opens|{characters[start : start + 2]}"):
                for end in range(start + 2, min(len(characters), start + _LONGEST_NAME) + 1):
                    for person in self._index.holders(f"characters|{characters[start:end]}"):
                        yield Sighting(person, (places[start], places[end - 1] + 1), "name")
            # Two syllables sound like too many words, unless they are all that there is.
            sizes = _SYLLABLES if len(characters) > 2 else (2,)
            for size in sizes:
                if len(some := characters[start : start + size]) == size:
                    for person in self._sounding_like(some):
                        yield Sighting(person, (places[start], places[start + size - 1] + 1), "name")

    def _sounding_like(self, characters: str) -> PersonIds:
        """Where her own characters are known, one must agree: 陈美玲 is 陳美玲 in the simplified script."""
        people = self._index.holders(f"joined|{squeeze(anyascii(characters))}")
        if not people or self._index.free_holders(f"characters|{characters}"):
            return ()
        sharing = {one for character in characters for one in self._index.holders(f"character|{character}")}
        return tuple(one for one in people if one in sharing or one not in self._written_unspaced)
