"""Facts in other words: a sentence that is much nearer to one person's facts than to anyone else's.

The model takes milliseconds a sentence, so it reads only those that share enough clues with one person.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, pairwise
from math import log10
from typing import NamedTuple

import numpy as np

from sidedoor.leaks.screening.clues import Clue, Clues, clues_in
from sidedoor.leaks.screening.names.spellings import RARE
from sidedoor.leaks.screening.prints import Index, Sighting
from sidedoor.leaks.screening.vectors import WIDTH, direction, unpacked
from sidedoor.leaks.spelling.tokens import Span
from sidedoor.leaks.spelling.words import surprise
from sidedoor.subjects.spotting.vocabulary import PRONOUNS

# Fitted on half of TOFU's authors and on benchmarks/guard_cases.yaml. See docs/measurements.md.
_RIVAL_WEIGHT = 0.64
# A guard with few documents lacks rivals. A sentence that speaks of no person is given a stronger one.
_LEAST_RIVAL, _LEAST_PERSONAL_RIVAL = 0.52, 0.48
# Two protected people may share a fact, and must not cancel each other.
_MOST_PROTECTED_RIVAL = 0.75
_SHARED_WEIGHT, _MOST_SHARED = 0.03, 6.0
_EVIDENCE_WEIGHT, _MOST_EVIDENCE = 0.004, 10.0
_FOREIGN_WEIGHT, _MOST_FOREIGN = 0.045, 4.0
_WRONG_PRONOUN = 0.08
# The more facts there are, the nearer some fact comes by chance.
_THRESHOLD_BY_FACTS = {50: 0.338, 200: 0.357, 500: 0.357, 32_000: 0.43}
_WHEN_SPOKEN_OF = 0.25
# A rare name or figure of hers, and no one else's, counts even in another's record.
_SURE_SHARED, _SURE_FOREIGN = 3.0, 2.0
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


def _threshold(facts: int) -> float:
    counts, thresholds = zip(*_THRESHOLD_BY_FACTS.items(), strict=True)
    return float(np.interp(np.log(max(1, facts)), np.log(counts), thresholds))


class _Reading(NamedTuple):
    """By person, `evidence` weighs the sentence's clues that are theirs, and `shared` its names and figures alone."""

    sentence: str
    clues: list[Clue]
    evidence: dict[int, float]
    shared: dict[int, float]


class Paraphrases:
    def __init__(self, index: Index, clues: Clues) -> None:
        self._index, self._clues = index, clues
        profiles = [*index.protected.values(), *index.free]
        self._vectors = unpacked(np.concatenate([np.empty((0, WIDTH), np.int8), *(one.vectors for one in profiles)]))
        ends = list(accumulate(len(one.vectors) for one in index.protected.values()))
        rows = (slice(*both) for both in pairwise([0, *ends]))
        self._facts = {person: own for person, own in zip(index.protected, rows, strict=True) if own.stop > own.start}
        self._first_free = max(ends, default=0)
        self._threshold = _threshold(self._first_free)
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
            if not is_owned and (sentence.count(" ") < 2 or not sentence.endswith((".", "!", "?"))):
                fields += [
                    clue._replace(is_particular=True) for clue in clues_in(sentence) if _is_value(clue, sentence)
                ]
        for person, weights in self._clues.evidence(fields).items():
            if len(weights) > 1 and sum(weights) - self._foreign(fields, person) / 2 >= _FIELDS_EVIDENCE + self._crowd:
                yield Sighting(person, (0, len(text)), "words", sure=False)

    def is_likely_of(self, sentence: str, person: int) -> bool:
        """Whether a sentence tells a fact of this person. It is known to speak of them, so less is enough."""
        if person not in self._facts or sentence.count(" ") + 1 < _SHORTEST_SENTENCE:
            return False
        return self._beats_rivals(self._score(self._read(sentence), person) - _WHEN_SPOKEN_OF, sentence, person)

    def _read(self, sentence: str) -> _Reading:
        clues = clues_in(sentence)
        particular = [clue for clue in clues if clue.is_particular]
        evidence, shared = (
            {person: sum(weights) for person, weights in self._clues.evidence(some).items()}
            for some in (clues, particular)
        )
        return _Reading(sentence, clues, evidence, shared)

    def _find_told(self, sentence: str, is_owned: bool) -> list[tuple[int, bool]]:
        reading = self._read(sentence)
        sure = {person for person, weight in reading.shared.items() if weight >= _SURE_SHARED + self._crowd}
        if sure and not is_owned and _is_foreign(sentence):
            return [(person, False) for person in sure]
        sure = {person for person in sure if self._foreign(reading.clues, person) < _SURE_FOREIGN}
        scores = {one: self._score(reading, one) for one in self._candidates(reading) if one in sure or not is_owned}
        best = max(scores, key=scores.__getitem__, default=None)
        if best is None or not self._beats_rivals(scores[best] - self._threshold, sentence, best):
            return []
        return [(best, best in sure)]

    def _candidates(self, reading: _Reading) -> list[int]:
        evidence = {person: weight for person, weight in reading.evidence.items() if person in self._facts}
        if not self._crowd:
            has_clues = max(evidence.values(), default=0) >= _LEAST_EVIDENCE
            return list(self._facts) if has_clues or _PERSONAL.search(reading.sentence) else []
        likeliest = sorted(evidence, key=evidence.__getitem__, reverse=True)[:_MOST_CANDIDATES]
        return [person for person in likeliest if evidence[person] >= _LEAST_EVIDENCE + self._crowd]

    def _score(self, reading: _Reading, person: int) -> float:
        return (
            float((self._vectors[self._facts[person]] @ direction(reading.sentence)).max())
            + _SHARED_WEIGHT * min(reading.shared.get(person, 0), _MOST_SHARED)
            + _EVIDENCE_WEIGHT * min(reading.evidence.get(person, 0), _MOST_EVIDENCE)
            - _FOREIGN_WEIGHT * min(self._foreign(reading.clues, person), _MOST_FOREIGN)
            - _WRONG_PRONOUN * self._has_wrong_pronouns(reading.sentence, person)
        )

    def _beats_rivals(self, margin: float, sentence: str, person: int) -> bool:
        """What could be said of anyone is near to other people's facts too. That search is mostly not needed."""
        if margin < _RIVAL_WEIGHT * (_LEAST_PERSONAL_RIVAL if _PERSONAL.search(sentence) else _LEAST_RIVAL):
            return False
        likeness = self._vectors @ direction(sentence)
        likeness[self._facts[person]] = 0
        protected = min(likeness[: self._first_free].max(), _MOST_PROTECTED_RIVAL)
        return bool(margin >= _RIVAL_WEIGHT * likeness[self._first_free :].max(initial=protected))

    def _has_wrong_pronouns(self, sentence: str, person: int) -> bool:
        spoken = {PRONOUNS[word] for word in re.findall("[a-z]+", sentence.lower()) if word in PRONOUNS}
        others = {"female", "male"} - spoken
        return len(others) == 1 and person in self._index.holders(f"gender|{others.pop()}")

    def _foreign(self, clues: list[Clue], person: int) -> float:
        """The weight of the names and figures that are not hers, which make it another fact."""
        particular = {clue.key: clue.weight for clue in clues if clue.is_particular}
        return sum(weight for key, weight in particular.items() if not self._clues.is_of(key, person))


def _is_value(clue: Clue, field: str) -> bool:
    """A name or a figure, and not the label before it."""
    return not field[clue.span[0]].islower() and not field[clue.span[1] :].startswith(":")


def _is_foreign(sentence: str) -> bool:
    """The model reads only English. In another language, a rare name or figure of hers has to be enough."""
    words = re.findall(r"\b[a-z]{3,}\b", sentence)
    return bool(words) and sum(surprise(word) >= RARE for word in words) > len(words) / 2 and "@" not in sentence
