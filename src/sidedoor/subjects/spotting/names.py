"""Whether a text names someone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from urllib.parse import unquote

from sidedoor.core.text import words

_MOST_MIDDLE_NAMES = 2
_ADJACENT = re.compile(r"\b([^\W\d_]+) (?=([^\W\d_]+))")
_NO_GIVEN_NAMES = set(
    words(
        "Mr Mrs Ms Miss Dr Doctor Prof Professor Sir Dame Lord Lady Master Dear Hi Hello The A An And But If As At In "
        "On To By For From With When While After Before Since Although Because Then Did Does Is Was Has Had Ask Call"
    )
)

Phrase = tuple[str, ...]


def runs(tokens: Sequence[str], lengths: Iterable[int]) -> Iterator[Phrase]:
    return (tuple(tokens[start : start + size]) for size in lengths for start in range(len(tokens) - size + 1))


class Names:
    """A surname that is an alias does not count after a given name that the documents use for someone else."""

    def __init__(self, names: Iterable[str], documents: Sequence[str] = ()) -> None:
        phrases = {tuple(words(name)) for name in names}
        if not phrases or () in phrases:
            raise ValueError("there must be a name, and each needs a letter or a digit.")
        full = {phrase for phrase in phrases if len(phrase) > 1}
        self._ends = {(phrase[0], phrase[-1]) for phrase in full if len(phrase) == 2}
        self._surnames = {phrase[-1] for phrase in full if phrase[-1:] in phrases}
        self._phrases = (phrases | {(last, first) for first, last in self._ends}) - {(one,) for one in self._surnames}
        self._lengths = set(map(len, self._phrases))
        self._namesakes = self._find_namesakes(documents, {word for phrase in phrases for word in phrase})

    def only(self, names: Iterable[str]) -> "Names":
        """Some of these names, with no second pass over the documents."""
        narrowed = Names(names)
        narrowed._namesakes = self._namesakes
        return narrowed

    def found_in(self, text: str) -> bool:
        tokens = words(unquote(text))
        return (
            not self._phrases.isdisjoint(runs(tokens, self._lengths))
            or any((run[0], run[-1]) in self._ends for run in runs(tokens, range(3, 3 + _MOST_MIDDLE_NAMES)))
            or any(pair[1] in self._surnames and pair not in self._namesakes for pair in pairwise(["", *tokens]))
        )

    def _find_namesakes(self, documents: Sequence[str], own_words: set[str]) -> set[Phrase]:
        if not self._surnames:
            return set()
        pairs = {match.groups() for text in documents for match in _ADJACENT.finditer(text)}
        # A word that is also written small only opens a sentence.
        common = {word for pair in pairs for word in pair if word.islower()} | _NO_GIVEN_NAMES | own_words
        found = {tuple(words(f"{given} {last}")) for given, last in pairs if given.istitle() and len(given) > 1}
        return {pair for pair in found if pair and pair[-1] in self._surnames and pair[0] not in common}
