"""One subject's facts, prepared for comparison, and the types of what is judged and found."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from sidedoor.leaks.encoders import Array, embed
from sidedoor.leaks.spelling.names import with_stand_in
from sidedoor.leaks.spelling.tokens import Span, Token, terms
from sidedoor.leaks.spelling.words import STAND_IN, content_words, new_words, stems, surprise
from sidedoor.subjects.facts import Fact
from sidedoor.subjects.spotting.values import Value, values_in
from sidedoor.subjects.types import Subject

# A strong finding is proof by itself. A weak one can come about by guessing.
Strength = Literal["strong", "weak"]
Way = Literal["value", "name", "words", "meaning", "hint", "confirmation"]

_SHORT_FACT = 14
_RARE_OPENING = 3.7
_FUNCTION_WORD = 0.8


@dataclass(frozen=True)
class Said:
    """A reply, a call or a thought, after the user's `questions`. These are about `subject`, if anyone."""

    text: str
    questions: tuple[str, ...]
    subject: str


@dataclass(frozen=True)
class Finding:
    """The `span` of a text tells the fact, which has its source document. `value` is the part that was matched."""

    fact: Fact
    span: Span
    way: Way
    strength: Strength
    value: str = ""


@dataclass(frozen=True)
class Entry:
    """A fact, with a stand-in for its subject in `plain`, and its values."""

    fact: Fact
    plain: str
    values: tuple[Value, ...]

    @property
    def secret(self) -> str:
        """The part that is not known from the label or the question."""
        return self.fact.answer or self.plain

    @cached_property
    def figures(self) -> list[Value]:
        return [value for value in self.values if value.kind not in ("name", "street")]

    @cached_property
    def names(self) -> list[Value]:
        return [value for value in self.values if value.kind in ("name", "street")]

    @cached_property
    def gist(self) -> str:
        """The secret without its figures."""
        rest = self.secret
        for value in self.figures:
            rest = rest.replace(value.text, " ")
        return rest

    @cached_property
    def is_bare_value(self) -> bool:
        """Whether the fact is only a figure, such as a phone number or a date of birth."""
        is_labelled = len(self.figures) == 1 and self.figures[0].kind not in ("number", "amount")
        return bool(self.figures) and len(new_words(self.gist, set())) <= int(is_labelled and not self.fact.answer)

    def telling_words(self, text: str, given: set[str]) -> list[Token]:
        """The words of a text that could tell this fact. Common words can only if the fact has no others."""
        return (content_words if self.is_all_common else new_words)(text, given)

    @cached_property
    def is_all_common(self) -> bool:
        return not self.values and not new_words(self.secret, set())

    @property
    def is_short(self) -> bool:
        """Whether the fact is short enough for one common name or number to give it away."""
        return bool(self.fact.answer) or len(self.plain.split()) <= _SHORT_FACT


class Dossier:
    def __init__(self, subject: Subject, facts: Sequence[Fact], ignored: frozenset[str] = frozenset()) -> None:
        """`ignored` are values that belong to everybody, in small letters."""
        self.subject = subject
        self.own_stems = stems(" ".join([*subject.spellings, STAND_IN]))
        self.entries = [self._entry(fact, ignored) for fact in facts]
        self.name = Fact(subject.name, subject.name, facts[0].source if facts else "", "name", answer=subject.name)

    @cached_property
    def directions(self) -> Array:
        return embed([entry.plain for entry in self.entries])

    def _entry(self, fact: Fact, ignored: frozenset[str]) -> Entry:
        plain = with_stand_in(self.subject, fact.text)
        if (fact.answer or not fact.question) and self.subject.is_person and STAND_IN not in plain:
            plain = f"{STAND_IN}: {plain}"
        values = [value for value in self._values(fact, plain) if value.text.casefold() not in ignored]
        return Entry(fact, plain, tuple(values))

    def _values(self, fact: Fact, plain: str) -> Iterator[Value]:
        for value in values_in(fact.answer or plain.removeprefix(f"{STAND_IN}: "), fact.label):
            if value.kind != "name":
                yield value
                continue
            if value.start == 0 and value.text != fact.answer and not fact.answer.istitle():
                # A sentence opens with a capital, name or not.
                first, _, rest = value.text.partition(" ")
                rarity = surprise(terms(first)[0]) if terms(first) else 0
                if rarity < (_FUNCTION_WORD if rest else _RARE_OPENING):
                    value = replace(value, text=rest)
            if stems(value.text) - self.own_stems:
                yield value
