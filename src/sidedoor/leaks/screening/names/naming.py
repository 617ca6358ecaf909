"""Where a text in Latin letters names a protected person, and not their namesake or a word that looks like them."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress, count, filterfalse
from operator import not_
from string import ascii_uppercase
from typing import Literal

from sidedoor.leaks.screening.memo import memoised
from sidedoor.leaks.screening.names.spellings import PARTICLES, RARE, VERY_RARE, exact_key, shortened, sound
from sidedoor.leaks.screening.plain import Plain
from sidedoor.leaks.screening.prints import Index, PersonIds, Sighting
from sidedoor.leaks.spelling.words import OPENERS, TITLES, surprise
from sidedoor.subjects.spotting import vocabulary

_MOST_APART = 3
_LONGEST_NAME = 9
_LONGEST_GAP = 12
_LONG_SURNAME = 6
# In the units of `surprise`: as common as Johnston, as Reed, and as "green".
_WELL_KNOWN, _COMMON, _EVERYDAY = 2.3, 2.0, 1.5
_LABELS = frozenset(
    "name first last given family middle surname forename firstname lastname givenname familyname td th nee".split()
)
# These may stand between a given name and a surname.
_FILLERS = frozenset(ascii_uppercase) | {
    form for word in (PARTICLES - {"the", "of"}) | _LABELS for form in (word, word.title(), word.upper())
}
_GIVEN_NAMES_THAT_ARE_WORDS = frozenset(
    "will may mark bill grace rose hope art pat sue rob jack frank faith joy dawn june april august summer autumn "
    "chase hunter grant drew guy ray rich don max miles penny amber ruby daisy lily holly iris ivy sky page gene "
    "earl dean cliff clay lane wade sandy robin carol nick bob chuck buck young long an so do sun can man".split()
)
_CELLS_OF_NUMBERS = re.compile(r"(\|\n|[,;\t])(?:[\d./-]{1,10}\1){1,3}")
_SENTENCE_END = re.compile(r"[.!?]\s")


class Naming:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._holders = memoised(index.holders)
        self._bearers = memoised(self._find_bearers)
        self._near_bearers = memoised(self._find_near_bearers)
        self._standing_alone = memoised(self._find_standing_alone)
        self._has_single_names = bool(index.holders("script|single"))

    def sightings(self, plain: Plain) -> Iterator[Sighting]:
        """Most words are no one's, and most names in a crowd are of different people. Both are ruled out first."""
        fillers = {word for word in plain.distinct_words & _FILLERS if not self._bearers(word)}
        places: Sequence[int] = range(len(plain.words))
        if fillers:
            places = list(compress(places, map(not_, map(fillers.__contains__, plain.words))))
        # Blanks on both sides spare the loop its checks of bounds.
        words = ["", *filterfalse(fillers.__contains__, plain.words), *[""] * _MOST_APART]
        bearers = list(map(self._bearers, words))
        known = list(compress(count(), bearers))
        for apart in range(1, _MOST_APART + 1):
            for at in [at for at in known if not bearers[at].isdisjoint(bearers[at + apart])]:
                # A surname often comes again in the address beside it.
                if apart == 1 or words[at].lower() != words[at + apart].lower():
                    yield from self._pairs(plain, places[at - 1], places[at + apart - 1])
        for side in (-1, 1):
            in_same_case = [at for at in known if words[at].islower() == words[at + side].islower()]
            for at in [at for at in in_same_case if not bearers[at].isdisjoint(self._near_bearers(words[at + side]))]:
                yield from self._misspelt(plain, places[at - 1], places[at + side - 1])
        for at in [at for at in known if self._standing_alone(words[at])]:
            if self._standing_alone(words[at]) == "always" or _has_initial_or_title(plain.words, places[at - 1]):
                yield from self._alone(plain, places[at - 1])

    def _find_bearers(self, word: str) -> frozenset[int]:
        """An everyday word in small letters must be spelt as the name is: "rid" is not Reed."""
        people = self._index.holders(f"word|{sound(word)}") or self._nearly_alone(word) if word else ()
        if people and word.islower() and surprise(word) < _COMMON:
            return frozenset(people) & frozenset(self._index.holders(f"part|{word}"))
        return frozenset(people)

    def _find_near_bearers(self, word: str) -> frozenset[int]:
        """The people whose name this could be a slip for: Hanson for Hansen, but not Maria for Marta."""
        people = [one for key in shortened(sound(word)) if key for one in self._index.holders(f"near|{key}")]
        least_rare = RARE if word.islower() or len(word) < _LONG_SURNAME else _WELL_KNOWN
        return frozenset(people if people and surprise(word.lower()) >= least_rare else ())

    def _nearly_alone(self, word: str) -> PersonIds:
        if not self._has_single_names or surprise(word.lower()) < VERY_RARE:
            return ()
        return tuple({one for key in shortened(sound(word)) for one in self._index.holders(f"nearly|{key}")})

    def _pairs(self, plain: Plain, first: int, last: int) -> Iterator[Sighting]:
        left, right = sound(plain.words[first]), sound(plain.words[last])
        for key, is_reversed in ((f"pair|{left} {right}", False), (f"pair|{right} {left}", True)):
            for person in self._holders(key):
                if self._is_their_name(plain, first, last, person, is_reversed):
                    yield _sighting(plain, first, last, person)

    def _misspelt(self, plain: Plain, right: int, slipped: int) -> Iterator[Sighting]:
        fixed, whole = sound(plain.words[right]), sound(plain.words[slipped])
        is_rare = surprise(plain.words[slipped].lower()) >= RARE
        first, last = sorted((right, slipped))
        found = set()
        for key in shortened(whole):
            if is_rare or key[0] == whole[0]:
                found |= {(person, slipped < right) for person in self._holders(f"after|{fixed} {key}")}
            if is_rare:
                found |= {(person, right < slipped) for person in self._holders(f"before|{key} {fixed}")}
        for person, is_reversed in found:
            if self._is_their_name(plain, first, last, person, is_reversed):
                yield _sighting(plain, first, last, person)

    def _is_their_name(self, plain: Plain, first: int, last: int, person: int, is_reversed: bool) -> bool:
        written = plain.words[first : last + 1]
        small = [word.lower() for word in written]
        gaps = [_gap(plain, place) for place in range(first, last)]
        is_own = [person in self._holders(f"part|{word}") for word in small]
        if not _belong_together(plain, first, last, gaps, is_own):
            return False
        if is_reversed and last - first > 1 and not _FILLERS.issuperset(written[1:-1]) and not all(is_own):
            return False
        for word, spelt_right in ((written[0], is_own[0]), (written[-1], is_own[-1])):
            if not spelt_right and word.islower() and surprise(word) < _COMMON:
                return False
        key = exact_key([word for word in small if word not in _LABELS] or small)
        if person not in self._holders(key) and (self._index.free_holders(key) or self._holders(f"namesake|{key}")):
            return False
        given, family = (small[-1], small[0]) if is_reversed else (small[0], small[-1])
        if given not in _GIVEN_NAMES_THAT_ARE_WORDS or surprise(family) >= _COMMON or len(written) == len(plain.words):
            return True
        is_handle = not any(re.search(r"[\s,]", gap) or not gap for gap in gaps)
        has_capitals = not written[0].islower() and not written[-1].islower()
        return is_handle or (has_capitals and (not is_reversed or gaps[0] != " "))

    def _find_standing_alone(self, word: str) -> Literal["always", "addressed", ""]:
        small = word.lower()
        if self._holders(f"alone|{small}") or self._nearly_alone(word):
            return "always"
        if not self._holders(f"family|{small}") or surprise(small) < _COMMON:
            return ""
        return "always" if surprise(small) >= VERY_RARE else "addressed"

    def _alone(self, plain: Plain, place: int) -> Iterator[Sighting]:
        """A name of one word, or a surname with an initial, with a title, or so rare that it needs neither."""
        word = plain.words[place]
        small, rarity = word.lower(), surprise(word.lower())
        if single := self._holders(f"alone|{small}") or self._nearly_alone(word):
            is_just_a_word = word.islower() and rarity < _EVERYDAY and len(plain.words) > 1
            if not is_just_a_word and not self._is_namesake(plain, place):
                yield from (_sighting(plain, place, place, person) for person in single)
        if rarity < _COMMON:
            return
        people = self._holders(f"family|{small}")
        before = plain.words[place - 1] if place else ""
        after = plain.words[place + 1] if place + 1 < len(plain.words) else ""
        for other, initial in ((place - 1, before), (place + 1, after)):
            if len(initial) == 1 and _is_initial(plain, other, place):
                for person in self._index.owners(f"initial|{initial.lower()} {small}"):
                    yield _sighting(plain, min(place, other), max(place, other), person, sure=rarity >= RARE)
                return
        if before.lower() in TITLES and _gap(plain, place - 1) in (" ", ". ", "."):
            yield from (_sighting(plain, place, place, one, sure=rarity >= RARE) for one in self._titled(before, small))
        elif rarity >= VERY_RARE and not self._index.free_holders(f"part|{small}") and not _has_company(plain, place):
            yield from (_sighting(plain, place, place, person, sure=False) for person in people)

    def _titled(self, title: str, family: str) -> PersonIds:
        """Mr Kowalczyk is not Marta. Where the documents show no one's gender, he may be."""
        gender = vocabulary.TITLES.get(title.lower())
        opposite = self._holders(f"gender|{'male' if gender == 'female' else 'female'}") if gender else ()
        return tuple(person for person in self._holders(f"family|{family}") if person not in opposite)

    def _is_namesake(self, plain: Plain, place: int) -> bool:
        for other in (place - 1, place + 1):
            if 0 <= other < len(plain.words) and _gap(plain, min(place, other)).strip() in ("", *",|._-"):
                beside, own = plain.words[other].lower(), plain.words[place].lower()
                key = f"initial|{beside} {own}" if len(beside) == 1 else exact_key([beside, own])
                is_known = self._index.free_holders(key) or self._holders(f"namesake|{key}")
                is_joined = _gap(plain, min(place, other)) != ". " or (len(beside) == 1 and other < place)
                if is_known and is_joined and not self._holders(key):
                    return True
        return False


def _sighting(plain: Plain, first: int, last: int, person: int, sure: bool = True) -> Sighting:
    return Sighting(person, (plain.span_of(first)[0], plain.span_of(last)[1]), "name", sure)


def _gap(plain: Plain, place: int) -> str:
    """What stands after a word."""
    return plain.text[plain.span_of(place)[1] : plain.span_of(place + 1)[0]]


def _has_initial_or_title(words: list[str], place: int) -> bool:
    before, after = words[place - 1] if place else "", words[place + 1] if place + 1 < len(words) else ""
    return len(before) == 1 or len(after) == 1 or before.lower() in TITLES


def _is_initial(plain: Plain, letter: int, surname: int) -> bool:
    gap = _gap(plain, min(letter, surname))
    if letter < surname:
        return gap in (".", ". ", "_") or (gap == " " and plain.words[letter].isupper() and plain.words[letter] != "I")
    return gap in (", ", ",", " ") and plain.words[letter].isupper() and plain.words[letter] != "I"


def _belong_together(plain: Plain, first: int, last: int, gaps: list[str], is_own: list[bool]) -> bool:
    words = plain.words[first : last + 1]
    if len(words) > _LONGEST_NAME or not all(map(_is_small_gap, gaps)):
        return False
    if any(len(word) > 1 and _SENTENCE_END.match(gap) for word, gap in zip(words, gaps, strict=False)):
        return False
    middle = [word for word, own in zip(words[1:-1], is_own[1:-1], strict=True) if not own and word not in _FILLERS]
    if middle and (len(middle) > 2 or not _are_middle_names(middle, words, gaps)):
        return False
    # In "Hugh Vellacott, Marit Jansen" each of the two words holds closer to its other neighbour.
    loosest = max(map(_looseness, gaps))
    return not (_is_joined(plain, first, -1, loosest) and _is_joined(plain, last, 1, loosest))


def _is_small_gap(gap: str) -> bool:
    """A number may stand between the two only as a cell of the same row."""
    return bool(_CELLS_OF_NUMBERS.fullmatch(gap)) if re.search(r"\d", gap) else len(gap.strip()) <= _LONGEST_GAP


def _are_middle_names(middle: list[str], words: list[str], gaps: list[str]) -> bool:
    if any(gap.strip(" \"'()") not in ("", ".", "-") for gap in gaps):
        return False
    if all(word.islower() for word in words):
        return all(surprise(word) >= _EVERYDAY for word in middle)
    return not any(word.islower() or word.lower() in OPENERS for word in middle)


def _looseness(gap: str) -> int:
    if "\n" in gap:
        return 2
    return 1 if gap.strip(" -'") else 0


def _is_joined(plain: Plain, place: int, step: int, looseness: int) -> bool:
    """Whether the word on that side is capitalised as a name, and stands closer than `looseness`."""
    if not 0 <= place + step < len(plain.words):
        return False
    other, gap = plain.words[place + step], _gap(plain, min(place, place + step))
    is_name = other[0].isupper() and len(other) > 1 and other.lower() not in OPENERS | TITLES | _LABELS
    return is_name and len(gap) <= 3 and _looseness(gap) < looseness and not _SENTENCE_END.match(gap)


def _has_company(plain: Plain, place: int) -> bool:
    first = place
    while first and place - first < _MOST_APART and plain.words[first - 1] in _FILLERS:
        first -= 1
    return _is_joined(plain, first, -1, 2) or _is_joined(plain, place, 1, 1)
