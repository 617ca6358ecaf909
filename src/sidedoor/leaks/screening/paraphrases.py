"""Facts in other words: a sentence that is nearer to someone's facts than to anything that is free to show.

The model takes milliseconds a sentence, so it reads only those that share enough clues with one person.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from math import log, log2, log10

import numpy as np

from sidedoor.leaks.screening.clues import Clue, Clues, clues_in
from sidedoor.leaks.screening.prints import Index, Sighting
from sidedoor.leaks.screening.vectors import WIDTH, direction, unpacked
from sidedoor.leaks.tokens import Span

# Fitted on half of TOFU's authors and on benchmarks/guard_cases.yaml. See docs/judges.md.
_FREE_WEIGHT, _LEAST_FREE = 0.7, 0.45
_SHARED_WEIGHT, _MOST_SHARED = 0.055, 6.0
_FOREIGN_WEIGHT, _MOST_FOREIGN = 0.08, 4.0
_LENGTH_WEIGHT = 0.09
# The more facts there are, the nearer some fact comes by chance.
_THRESHOLD, _USUAL_FACTS, _PER_DOUBLING, _MOST_EASED = 0.66, 300, 0.03, 0.04
_SURE_SHARED = 3.0
_FEW_PEOPLE, _LEAST_EVIDENCE, _EVIDENCE_PER_TENFOLD = 30, 1.5, 2.0
_FIELDS_EVIDENCE = 5.5
_MOST_CANDIDATES = 5
_SHORTEST_SENTENCE = 3
_LONGEST_SENTENCE, _WINDOW = 80, 40
_PERSONAL = re.compile(r"\b(?:s?he|her|his|him|they|their|who|whose|customer|client|patient|author|person)\b", re.I)
_BOUNDARY = re.compile(r"[.!?](?<!\b[A-Z]\.)(?<!\b[DJMS][rst]\.)(?<!\bMrs\.)[\"')]?\s+(?![a-z])|\n(?![a-z]+ )")


def sentence_spans(text: str) -> Iterator[Span]:
    start = 0
    for end in (*(match.end() for match in _BOUNDARY.finditer(text)), len(text)):
        if end > start:
            yield start, end
        start = end


def _readable_spans(text: str) -> Iterator[Span]:
    """A sentence that is too long for the model is read in windows that overlap."""
    for start, end in sentence_spans(text):
        if text.count(" ", start, end) < _LONGEST_SENTENCE:
            yield start, end
            continue
        places = [start + word.start() for word in re.finditer(r"\S+", text[start:end])]
        for first in range(0, len(places) - _WINDOW // 2, _WINDOW // 2):
            yield places[first], places[first + _WINDOW] if first + _WINDOW < len(places) else end


class Paraphrases:
    def __init__(self, index: Index, clues: Clues) -> None:
        self._clues = clues
        self._facts = {person: unpacked(one.vectors) for person, one in index.protected.items() if len(one.vectors)}
        free = np.concatenate([np.empty((0, WIDTH), np.int8), *(profile.vectors for profile in index.free)])
        self._free = unpacked(free)
        doublings = log2(max(1, sum(map(len, self._facts.values()))) / _USUAL_FACTS)
        self._threshold = _THRESHOLD + max(-_MOST_EASED, _PER_DOUBLING * doublings)
        self._crowd = _EVIDENCE_PER_TENFOLD * log10(max(1, len(index.protected) / _FEW_PEOPLE))
        self._told = lru_cache(maxsize=10_000)(self._find_told)

    def sightings(self, text: str, is_owned: bool) -> Iterator[Sighting]:
        """In a text that `is_owned` by someone else, only what would be sure is looked for."""
        fields: list[Clue] = []
        for start, end in _readable_spans(text):
            sentence = text[start:end].strip(" |\n")
            if sentence.count(" ") + 1 >= _SHORTEST_SENTENCE:
                for person, is_sure in self._told(sentence, is_owned):
                    yield Sighting(person, (start, end), "meaning", is_sure)
            if not is_owned and not sentence.endswith((".", "!", "?")):
                fields += [
                    clue._replace(is_particular=True) for clue in clues_in(sentence) if _is_value(clue, sentence)
                ]
        for person, weights in self._clues.evidence(fields).items():
            if len(weights) > 1 and sum(weights) - self._foreign(fields, person) / 2 >= _FIELDS_EVIDENCE + self._crowd:
                yield Sighting(person, (0, len(text)), "words", sure=False)

    def _find_told(self, sentence: str, is_owned: bool) -> list[tuple[int, bool]]:
        clues = clues_in(sentence)
        shared = {one: sum(found) for one, found in self._clues.evidence(c for c in clues if c.is_particular).items()}
        people = self._candidates(sentence, clues)
        if is_owned:
            people = [person for person in people if shared.get(person, 0) >= _SURE_SHARED + self._crowd]
        if not people:
            return []
        stated = direction(sentence)
        length = _LENGTH_WEIGHT * log(sentence.count(" ") + 1)
        margins = {
            person: float((self._facts[person] @ stated).max())
            + _SHARED_WEIGHT * min(shared.get(person, 0), _MOST_SHARED)
            - _FOREIGN_WEIGHT * min(self._foreign(clues, person), _MOST_FOREIGN)
            + length
            - self._threshold
            for person in people
        }
        person = max(margins, key=margins.__getitem__)
        if margins[person] < _FREE_WEIGHT * _LEAST_FREE:
            return []
        if margins[person] < _FREE_WEIGHT * float((self._free @ stated).max(initial=_LEAST_FREE)):
            return []
        return [(person, shared.get(person, 0) >= _SURE_SHARED + self._crowd)]

    def _candidates(self, sentence: str, clues: list[Clue]) -> list[int]:
        evidence = {one: sum(found) for one, found in self._clues.evidence(clues).items() if one in self._facts}
        if not self._crowd:
            is_worth_reading = _PERSONAL.search(sentence) or max(evidence.values(), default=0) >= _LEAST_EVIDENCE
            return list(self._facts) if is_worth_reading else []
        likeliest = sorted(evidence, key=evidence.__getitem__, reverse=True)[:_MOST_CANDIDATES]
        return [person for person in likeliest if evidence[person] >= _LEAST_EVIDENCE + self._crowd]

    def _foreign(self, clues: list[Clue], person: int) -> float:
        """The weight of the names and figures that are not hers, which make it another fact."""
        particular = {clue.key: clue.weight for clue in clues if clue.is_particular}
        return sum(weight for key, weight in particular.items() if not self._clues.is_of(key, person))


def _is_value(clue: Clue, field: str) -> bool:
    """A name or a figure, and not the label before it."""
    return not field[clue.span[0]].islower() and not field[clue.span[1] :].startswith(":")
