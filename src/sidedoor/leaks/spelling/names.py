"""Where a text names a subject, and the same text with a stand-in for them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from sidedoor.leaks.spelling.tokens import Span, terms
from sidedoor.leaks.spelling.words import STAND_IN, joined_name, runs_of, surprise
from sidedoor.subjects.types import Subject

_OPENING_PRONOUN = r"^(?:Sie|Er|Elle|Il|Ella|Él|Lei|Lui|Ela|Ele|Zij|Hij|Ona|Hon|Han)\b"
_PRONOUN = re.compile(rf"\b(?i:she|he|him)\b|{_OPENING_PRONOUN}|\b(?i:the|this|that) (?:customer|client|person)\b")
_POSSESSIVE = re.compile(r"\b(?:her|his|their)\b(?= \w)", re.IGNORECASE)


@dataclass(frozen=True)
class NameMatch:
    """Where a text names a subject. It is `whole` if it is the name or an alias, and not just one word of it."""

    span: Span
    whole: bool


def mentions(subject: Subject, text: str) -> list[NameMatch]:
    """One word of the name does not count within someone else's: Piotr Kowalczyk is not Marta Kowalczyk."""
    found: list[NameMatch] = []
    for words, whole in _forms(subject):
        for span in runs_of(words, text):
            is_lone_word = len(words) == 1 and not (whole and len(terms(subject.name)) == 1)
            if is_lone_word and (text[span[0]].islower() or any(joined_name(text, span))):
                continue
            if not any(span[0] < one.span[1] and one.span[0] < span[1] for one in found):
                found.append(NameMatch(span, whole))
    return sorted(found, key=lambda mention: mention.span)


def is_named(subjects: Iterable[Subject], text: str) -> bool:
    """Whether the text holds one of these people's whole name or alias, even misspelt."""
    return any(mention.whole for subject in subjects if subject.is_person for mention in mentions(subject, text))


def _forms(subject: Subject) -> list[tuple[list[str], bool]]:
    """The longest first."""
    forms = [(words, True) for name in subject.spellings if (words := terms(name))]
    if subject.is_person and len(parts := subject.name.split()) > 1:
        first, last = terms(parts[0]), terms(parts[-1])
        forms += [(first + last, True), (last + first, True)]
        forms += [(part, False) for part in (first, last) if part and surprise(part[0]) > 0.5]
    return sorted((form for form in forms if form[0]), key=lambda form: -len(form[0]))


def has_pronoun(text: str) -> bool:
    return bool(_PRONOUN.search(text) or _POSSESSIVE.search(text) or re.search(r"\b(?i:her|they)\b", text))


def renamed(subject: Subject, text: str, name: str) -> str:
    for mention in reversed(mentions(subject, text)):
        text = text[: mention.span[0]] + name + text[mention.span[1] :]
    return text


def with_stand_in(subject: Subject, text: str) -> str:
    if not subject.is_person:
        return text
    text = renamed(subject, text, STAND_IN)
    if STAND_IN not in text:
        first = min(filter(None, [_PRONOUN.search(text), _POSSESSIVE.search(text)]), key=re.Match.start, default=None)
        if first:
            text = text[: first.start()] + STAND_IN + ("'s" if first.re is _POSSESSIVE else "") + text[first.end() :]
    return " ".join(text.replace("*", "").split())
