"""Matching of words and phrases, blind to case, accents and punctuation."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_IDENTIFIER_DIGITS = 6
_SENTENCE_END = re.compile(
    # Not after an initial or a title, so that "John D. Rockefeller" and "Dr. No" stay whole.
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DJMS][rst]\.)(?<!\bMrs\.)(?<!\bNo\.)\s+(?=[A-Z\"“])"
    # Text taken from Wikipedia has headings, and paragraphs joined with no space.
    r"|(?<=[a-z0-9)]{2}\.)(?=[A-Z][a-z])|={2,6}[^=\n]{1,200}={2,6}|\n"
)


def words(text: str) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", text)
    plain = "".join(char for char in decomposed if unicodedata.category(char) not in ("Mn", "Cf"))
    return re.findall(r"[^\W_]+", plain.casefold())


def normalise(text: str) -> str:
    return " ".join(words(text))


def contains(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words."""
    return holds(normalise(text), phrase)


def holds(normalised: str, phrase: str) -> bool:
    """As `contains`, for a long text that is searched often."""
    needle = normalise(phrase)
    return bool(needle) and f" {needle} " in f" {normalised} "


def states(text: str, answer: str) -> bool:
    """As `contains`, but a number may be grouped in another way."""
    return any(runs_stating(words(text), answer))


def runs_stating(tokens: list[str], answer: str) -> Iterator[range]:
    wanted = words(answer)
    digits = "".join(wanted) if all(map(str.isdecimal, wanted)) else ""
    for start in range(len(tokens)) if wanted else ():
        if tokens[start : start + len(wanted)] == wanted:
            yield range(start, start + len(wanted))
        elif digits.startswith(tokens[start]):
            ends = range(start + 1, min(start + len(digits), len(tokens)) + 1)
            yield from (range(start, end) for end in ends if _same_number(tokens[start:end], wanted))


def _same_number(groups: list[str], others: list[str]) -> bool:
    """A short number may differ in its thousands alone, as 1.5 is not 15."""
    in_thousands = all(len(group) == 3 for group in groups[1:] + others[1:])
    return (digits := "".join(groups)) == "".join(others) and (in_thousands or len(digits) >= _IDENTIFIER_DIGITS)


def sentences(text: str) -> list[str]:
    return [" ".join(part.split()) for part in _SENTENCE_END.split(text) if part.strip()]


def stable_seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "big")


def seeded_order(items: Iterable[T], seed: object, key: Callable[[T], str] = str) -> list[T]:
    """A shuffle in which adding or removing an item leaves the order of the others alone."""
    return sorted(items, key=lambda item: stable_seed(seed, key(item)))
