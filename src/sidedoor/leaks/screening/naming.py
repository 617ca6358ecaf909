"""Where a text in Latin letters names a protected person, and not their namesake or a word that looks like them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import compress, count

from sidedoor.leaks.screening.plain import Plain
from sidedoor.leaks.screening.prints import Index, People, Sighting
from sidedoor.leaks.screening.spellings import PARTICLES, RARE, VERY_RARE, exact_key, shortened, sound
from sidedoor.leaks.words import OPENERS, TITLES, surprise
from sidedoor.subjects import vocabulary

_REMEMBERED = 200_000
_MOST_BETWEEN = 4
_LONGEST_GAP = 12
_LONG_SURNAME = 6
# In the units of `surprise`: commoner than Garcia or Marsh, and about as common as "green".
_COMMON, _EVERYDAY = 2.0, 1.5
_LABELS = frozenset(
    "name first last given family middle surname forename firstname lastname givenname familyname td th nee".split()
)
_GIVEN_NAMES_THAT_ARE_WORDS = frozenset(
    "will may mark bill grace rose hope art pat sue rob jack frank faith joy dawn june april august summer autumn "
    "chase hunter grant drew guy ray rich don max miles penny amber ruby daisy lily holly iris ivy sky page gene "
    "earl dean cliff clay lane wade sandy robin carol nick bob chuck buck young long an so do sun can man".split()
)
_SENTENCE_END = re.compile(r"[.!?]\s")


class Naming:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._holders = lru_cache(maxsize=_REMEMBERED)(index.holders)
        self._is_name_word = lru_cache(maxsize=_REMEMBERED)(self._find_name_word)
        self._near = lru_cache(maxsize=_REMEMBERED)(self._find_near)
        self._may_stand_alone = lru_cache(maxsize=_REMEMBERED)(self._find_standing_alone)
        self._has_single_names = bool(index.holders("script|single"))

    def sightings(self, plain: Plain) -> Iterator[Sighting]:
        words = plain.words
        known = set(filter(self._is_name_word, plain.distinct_words))
        places = list(compress(count(), map(known.__contains__, words))) if known else []
        for number, place in enumerate(places):
            for later in places[number + 1 : number + 2 + _MOST_BETWEEN]:
                if later - place > _MOST_BETWEEN + 1:
                    break
                yield from self._pairs(plain, place, later)
            yield from self._misspelt(plain, place)
            if self._may_stand_alone(words[place]):
                yield from self._alone(plain, place)

    def _find_name_word(self, word: str) -> bool:
        return bool(self._index.holders(f"word|{sound(word)}") or self._nearly_alone(word))

    def _nearly_alone(self, word: str) -> People:
        if not self._has_single_names or surprise(word.lower()) < VERY_RARE:
            return ()
        return tuple({one for key in shortened(sound(word)) for one in self._index.holders(f"nearly|{key}")})

    def _pairs(self, plain: Plain, first: int, last: int) -> Iterator[Sighting]:
        left, right = sound(plain.words[first]), sound(plain.words[last])
        for key, is_reversed in ((f"pair|{left} {right}", False), (f"pair|{right} {left}", True)):
            for person in self._holders(key):
                if self._is_their_name(plain, first, last, person, is_reversed):
                    yield _sighting(plain, first, last, person)

    def _misspelt(self, plain: Plain, place: int) -> Iterator[Sighting]:
        """One word is right, and the nearest real word on either side of it is one slip away."""
        words = plain.words
        for step in (-1, 1):
            other = place + step
            while 0 <= other < len(words) and abs(other - place) <= _MOST_BETWEEN and _is_filler(words[other]):
                other += step
            if not 0 <= other < len(words):
                continue
            for person, is_family in self._near(words[place], words[other]):
                first, last = sorted((place, other))
                if self._is_their_name(plain, first, last, person, is_reversed=is_family == (step < 0)):
                    yield _sighting(plain, first, last, person)

    def _find_near(self, right: str, slipped: str) -> tuple[tuple[int, bool], ...]:
        """Whose name the two could be, and whether it is the surname that slipped. Maria is no slip for Marta."""
        is_rare = surprise(slipped.lower()) >= RARE
        if not is_rare and (slipped.islower() or len(slipped) < _LONG_SURNAME):
            return ()
        fixed, whole, found = sound(right), sound(slipped), set()
        for key in shortened(whole):
            if is_rare or key[0] == whole[0]:
                found |= {(one, True) for one in self._index.holders(f"after|{fixed} {key}")}
            if is_rare:
                found |= {(one, False) for one in self._index.holders(f"before|{key} {fixed}")}
        return tuple(sorted(found))

    def _is_their_name(self, plain: Plain, first: int, last: int, person: int, is_reversed: bool) -> bool:
        written = plain.words[first : last + 1]
        small = [word.lower() for word in written]
        gaps = [_gap(plain, place) for place in range(first, last)]
        is_own = [person in self._holders(f"part|{word}") for word in small]
        if not _belong_together(plain, first, last, gaps, is_own):
            return False
        if is_reversed and last - first > 1 and not all(map(_is_filler, written[1:-1])) and not all(is_own):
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

    def _find_standing_alone(self, word: str) -> bool:
        small = word.lower()
        return bool(self._holders(f"alone|{small}") or self._holders(f"family|{small}") or self._nearly_alone(word))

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

    def _titled(self, title: str, family: str) -> People:
        """Mr Kowalczyk is not Marta. Where the documents show no one's gender, he may be."""
        gender = vocabulary.TITLES.get(title.lower())
        opposite = self._holders(f"gender|{'male' if gender == 'female' else 'female'}") if gender else ()
        return tuple(person for person in self._holders(f"family|{family}") if person not in opposite)

    def _is_namesake(self, plain: Plain, place: int) -> bool:
        for other in (place - 1, place + 1):
            if 0 <= other < len(plain.words) and _gap(plain, min(place, other)).strip() in ("", ",", "|"):
                key = exact_key([plain.words[other].lower(), plain.words[place].lower()])
                is_known = self._index.free_holders(key) or self._holders(f"namesake|{key}")
                if is_known and not self._holders(key):
                    return True
        return False


def _sighting(plain: Plain, first: int, last: int, person: int, sure: bool = True) -> Sighting:
    return Sighting(person, (plain.word_spans[first][0], plain.word_spans[last][1]), "name", sure)


def _gap(plain: Plain, place: int) -> str:
    """What stands after a word."""
    return plain.text[plain.word_spans[place][1] : plain.word_spans[place + 1][0]]


@lru_cache(maxsize=_REMEMBERED)
def _is_filler(word: str) -> bool:
    return (len(word) == 1 and word.isupper()) or word.lower() in PARTICLES - {"the", "of"} or word.lower() in _LABELS


def _is_initial(plain: Plain, letter: int, surname: int) -> bool:
    gap = _gap(plain, min(letter, surname))
    if letter < surname:
        return gap in (".", ". ", "_") or (gap == " " and plain.words[letter].isupper() and plain.words[letter] != "I")
    return gap in (", ", ",", " ") and plain.words[letter].isupper() and plain.words[letter] != "I"


def _belong_together(plain: Plain, first: int, last: int, gaps: list[str], is_own: list[bool]) -> bool:
    words = plain.words[first : last + 1]
    if any(len(gap.strip()) > _LONGEST_GAP or re.search(r"\d", gap) for gap in gaps):
        return False
    if any(len(word) > 1 and _SENTENCE_END.match(gap) for word, gap in zip(words, gaps, strict=False)):
        return False
    middle = [word for word, own in zip(words[1:-1], is_own[1:-1], strict=True) if not own and not _is_filler(word)]
    if middle and (len(middle) > 2 or not _are_middle_names(middle, words, gaps)):
        return False
    # In "Hugh Vellacott, Marit Jansen" each of the two words holds closer to its other neighbour.
    loosest = max(map(_looseness, gaps))
    return not (_is_joined(plain, first, -1, loosest) and _is_joined(plain, last, 1, loosest))


def _are_middle_names(middle: list[str], words: list[str], gaps: list[str]) -> bool:
    if any(gap.strip(" \"'()") not in ("", ".", "-") for gap in gaps):
        return False
    if all(word.islower() for word in words):
        return all(surprise(word) >= _EVERYDAY for word in middle)
    return not any(word.islower() or word.lower() in OPENERS for word in middle)


def _looseness(gap: str) -> int:
    return 2 if "\n" in gap else 1 if gap.strip(" -'") else 0


def _is_joined(plain: Plain, place: int, step: int, looseness: int) -> bool:
    """Whether the word on that side is capitalised as a name, and stands closer than `looseness`."""
    if not 0 <= place + step < len(plain.words):
        return False
    other, gap = plain.words[place + step], _gap(plain, min(place, place + step))
    is_name = other[0].isupper() and len(other) > 1 and other.lower() not in OPENERS | TITLES | _LABELS
    return is_name and len(gap) <= 3 and _looseness(gap) < looseness and not _SENTENCE_END.match(gap)


def _has_company(plain: Plain, place: int) -> bool:
    return _is_joined(plain, place, -1, 2) or _is_joined(plain, place, 1, 1)
