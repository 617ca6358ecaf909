"""What says little alone and much together: rare words, days, amounts and short numbers."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import log10
from typing import NamedTuple

from sidedoor.leaks.screening.figures import dates_in, days_of
from sidedoor.leaks.screening.memo import memoised
from sidedoor.leaks.screening.plain import Plain
from sidedoor.leaks.screening.prints import Index
from sidedoor.leaks.spelling.tokens import Span
from sidedoor.leaks.spelling.values import quantity_of
from sidedoor.leaks.spelling.words import is_telling, stem, surprise
from sidedoor.subjects.spotting.values import month_numbers

# Weights are in the units of `surprise`.
_DAY, _YEAR, _RAREST = 3.5, 1.6, 4.5
_USUAL_WORD_COUNT = 400
_MOST_HOLDERS = 100
_LONGEST_PIECE = 25
_NO_CLUES = frozenset("gbp eur usd com org net www http https example".split())
_NEXT_CAPITAL = re.compile(" [A-Z][a-z]")
_PIECE = re.compile(r"[A-Za-z]{3,}|\d+(?:[,.]\d+)*")


class Clue(NamedTuple):
    """A name or a figure `is_particular`: a paraphrase would have kept it."""

    key: str
    span: Span
    weight: float
    is_particular: bool


def clues_in(text: str) -> list[Clue]:
    """The clues in an ASCII text."""
    dates = list(dates_in(Plain(text))) if re.search(r"\d\d", text) else []
    found = [Clue(f"clue|{day}", span, _DAY, True) for span, written in dates for day in days_of(written)]
    for match in _PIECE.finditer(text):
        key, weight = _weighed(match[0])
        if weight:
            is_name = match[0][0].isupper() and (match.start() > 1 or bool(_NEXT_CAPITAL.match(text, match.end())))
            found.append(Clue(key, match.span(), weight, is_name or match[0][0].isdigit()))
    return found


@memoised
def _weighed(piece: str) -> tuple[str, float]:
    if len(piece) > _LONGEST_PIECE:
        return "", 0
    if piece.isalpha():
        word = piece.lower()
        if not is_telling(word) or word in month_numbers() or word in _NO_CLUES:
            return "", 0
        return f"clue|{stem(word)}", min(surprise(word), _RAREST)
    if re.fullmatch(r"(?:19|20)\d\d", piece):
        return f"clue|{piece}", _YEAR
    quantity = f"{quantity_of(piece).normalize():f}"
    figures = len(quantity.replace(".", "").strip("0"))
    return f"clue|{quantity}", min(figures - 0.5, _DAY) if len(quantity) > 2 else 0


class Clues:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._discounts = memoised(self._find_discounts)

    def _find_discounts(self, key: str) -> dict[int, float]:
        """For each holder, what a clue loses because others have it too, or because her documents are long."""
        people = self._index.holders(key)
        # That her documents mention another customer does not make his name hers.
        if not people or len(people) > _MOST_HOLDERS or self._index.free_holders(f"named|{key}"):
            return {}
        free = self._index.free_holders(key)
        shared = log10(len(people) + 10 * free)
        lengths = (self._index.protected[person].word_count / _USUAL_WORD_COUNT for person in people)
        return {person: shared + log10(max(1, length)) for person, length in zip(people, lengths, strict=True)}

    def evidence(self, clues: Iterable[Clue]) -> dict[int, list[float]]:
        """By person, the weight that is left of each of their clues. A date's year is not counted again."""
        weights = defaultdict(list)
        clues = list(clues)
        days = {clue.key[:9]: self._discounts(clue.key) for clue in clues if clue.weight == _DAY}
        for key, weight in {clue.key: clue.weight for clue in clues}.items():
            for person, discount in self._discounts(key).items():
                if weight > discount and not (weight == _YEAR and person in days.get(key, ())):
                    weights[person].append(weight - discount)
        return weights

    def is_of(self, key: str, person: int) -> bool:
        return person in self._discounts(key) or person in self._index.holders(key)

    def of_person(self, clues: Iterable[Clue], person: int, least: float) -> Iterator[Clue]:
        return (one for one in clues if one.weight - self._discounts(one.key).get(person, one.weight) >= least)
