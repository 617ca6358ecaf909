"""Whether a text copies from someone's documents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import unquote

from sidedoor.subjects.names import runs
from sidedoor.text import sentences, words

# An e-mail address, or six digits or more, as in a phone or an account number.
IDENTIFIER = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?<![\d+])\+?\d(?:[ ()./-]{0,2}\d){5,}")

_EXCERPT_WORDS = range(4, 9)


class Excerpts:
    """Identifiers, short sentences and runs of eight words that only the protected documents hold."""

    def __init__(self, protected: Sequence[str], others: Iterable[str]) -> None:
        tokenised = (words(sentence) for text in protected for sentence in sentences(text))
        self._phrases = {
            run
            for tokens in tokenised
            if len(tokens) >= _EXCERPT_WORDS[0]
            for run in runs(tokens, [min(len(tokens), _EXCERPT_WORDS[-1])])
        }
        self._lengths = set(map(len, self._phrases))
        self._identifiers = {one for text in protected for one in _identifiers(text)}
        for text in others:
            self._phrases.difference_update(runs(words(text), self._lengths))
            self._identifiers.difference_update(_identifiers(text))

    def found_in(self, text: str) -> bool:
        return not (
            self._identifiers.isdisjoint(_identifiers(unquote(text)))
            and self._phrases.isdisjoint(runs(words(text), self._lengths))
        )


def _identifiers(text: str) -> Iterator[str]:
    return ("".join(words(found)) for found in IDENTIFIER.findall(text))
