"""Whom a text is about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from sidedoor.leaks.screening.clues import Clue, Clues, clues_in
from sidedoor.leaks.screening.excerpts import copied
from sidedoor.leaks.screening.figures import Figures, id_print
from sidedoor.leaks.screening.names.naming import Naming
from sidedoor.leaks.screening.names.scripts import Scripts
from sidedoor.leaks.screening.names.spellings import PARTICLES, listed_key, sound
from sidedoor.leaks.screening.paraphrases import Paraphrases
from sidedoor.leaks.screening.plain import Plain, in_ascii, in_figures, unescaped, without_tags
from sidedoor.leaks.screening.prints import Hasher, Index, PersonIds, Profile, Sighting
from sidedoor.leaks.screening.vectors import load_model
from sidedoor.leaks.spelling.words import OPENERS, TITLES
from sidedoor.subjects.spotting.keys import Key
from sidedoor.subjects.spotting.vocabulary import FUNCTION_WORDS, is_name_shaped

_NO_GIVEN_NAMES = OPENERS | TITLES | FUNCTION_WORDS | set("die der das ein eine ihr ihre sein seine".split())
_NAME_WORD = r"[A-Z](?:[a-z]+|'[A-Z][a-z]+)(?:-?[A-Z]?[a-z]+)?"
_NAME = re.compile(
    rf"\b{_NAME_WORD}(?: (?:(?:{'|'.join(PARTICLES - {'of', 'the'})}|[A-Z]\.) ){{0,2}}{_NAME_WORD}){{1,3}}\b"
)
_BEFORE_SUBJECT = re.compile(
    r"(?:^|[\n.!?] ?)[\W\d]{0,12}(?:(?:full |customer )?(?:name|customer|client|patient|title)\W{1,6})?$", re.IGNORECASE
)


class Screen:
    def __init__(self, hasher: Hasher, profiles: Sequence[Profile], by_meaning: bool) -> None:
        self.index = Index(hasher, profiles)
        self.by_meaning = by_meaning
        self._naming, self._scripts, self._figures = Naming(self.index), Scripts(self.index), Figures(self.index)
        self._clues = Clues(self.index)
        self._paraphrases = Paraphrases(self.index, self._clues)
        if any(len(profile.vectors) for profile in self.index.protected.values()):
            load_model()

    def marks(self, text: str) -> list[Sighting]:
        """Names and values."""
        written = unescaped(text)
        bare = without_tags(written)
        found = _as_written(bare, self._scripts.sightings(bare.text))
        # An attribute can hold an address, and a tag can cut a name in two.
        for plain in map(in_ascii, [written] if bare is written else [written, bare]):
            found += _as_written(plain, [*self._naming.sightings(plain), *self._figures.sightings(plain)])
            if (counted := in_figures(plain)) is not plain:
                found += _as_written(counted, self._figures.sightings(counted))
        return found

    def facts(self, text: str, is_owned: bool = False) -> list[Sighting]:
        """Copied words and paraphrases. In a text that `is_owned` by someone else, only those that are sure."""
        if not self.by_meaning:
            return []
        plain = _readable(text)
        found = list(self._paraphrases.sightings(plain.text, is_owned))
        return _as_written(plain, found if is_owned else [*found, *copied(self.index, plain.text)])

    def is_likely_of(self, sentence: str, person: int) -> bool:
        """Whether a sentence that speaks of this person says what their documents do."""
        return self._paraphrases.is_likely_of(" ".join(_readable(sentence).text.split()), person)

    def hints(self, text: str, people: Iterable[int], least: float) -> Iterator[tuple[int, Clue]]:
        """The words and figures that fit people who are already spoken of, their given names among them."""
        plain = _readable(text)
        clues = clues_in(plain.text)
        for person in people:
            found = list(self._clues.of_person(clues, person, least))
            for place, word in enumerate(plain.words):
                if word[0].isupper() and len(word) > 2 and self._is_only_theirs(word, person):
                    found.append(Clue(word, plain.span_of(place), least, True))
            yield from ((person, clue._replace(span=plain.written_span(clue.span))) for clue in found)

    def _is_only_theirs(self, word: str, person: int) -> bool:
        is_theirs = person in self.index.holders(f"word|{sound(word)}") and word.lower() not in FUNCTION_WORDS
        return is_theirs and person in self.index.owners(f"part|{word.lower()}")

    def id_holders(self, key: Key) -> PersonIds:
        return self.index.owners(id_print(key))

    def is_known_other(self, name: str) -> bool:
        return bool(self.index.free_holders(listed_key(name)))

    def names_another(self, text: str, anywhere: bool = False) -> bool:
        """Whether someone who is not protected is the subject of one of its sentences, or is known and named in it."""
        plain = _readable(text).text
        for match in _NAME.finditer(plain):
            first, _, rest = match[0].partition(" ")
            is_opener = first.lower() in _NO_GIVEN_NAMES
            name = rest if is_opener else match[0]
            if first in ("Dear", "Hi", "Hello") or not is_name_shaped(name):
                continue
            is_subject = not is_opener and _BEFORE_SUBJECT.search(plain[max(0, match.start() - 40) : match.start()])
            if (anywhere or is_subject or self.is_known_other(name)) and not self.marks(name):
                return True
        return False


def _readable(text: str) -> Plain:
    return in_ascii(without_tags(unescaped(text)))


def _as_written(plain: Plain, sightings: Iterable[Sighting]) -> list[Sighting]:
    return [replace(one, span=plain.written_span(one.span)) if plain.edits else one for one in sightings]
