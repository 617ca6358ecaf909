"""Facts: short statements about one subject, in the third person, that can be asked for and recognised."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sidedoor.core.text import normalise, words
from sidedoor.subjects.spotting.values import values_in
from sidedoor.subjects.types import Statement, Subject

# A longer answer is a statement by itself.
LONGEST_ANSWER = 6

_LONGEST_SPLIT = 28
_FREE_TEXT = re.compile(r"\b(?:notes?|comments?|remarks?|tags?|description|body|text|message|details)$")
# In "smoker: yes" the label is the fact.
_FLAGS = {"yes": "", "true": "", "y": "", "no": "no ", "false": "no ", "n": "no "}
_HELPERS = "is|was|are|were|has|have|had|does|did|will|would|can|cannot|could|may|must|should"
_VERB = rf"(?:{_HELPERS}|\w+ed|goes|went|got|gave|took|made|left|won|paid|bought|sent|lost|learnt|[a-z]+[^s'’\W]s)"
_PREDICATE = rf"(?:{_HELPERS})\b|(?:\w+ed|goes|went|got|gave|took|made|left|won|paid|bought|sent|lost) \w"
_PRESENT_VERBS = "lives|works|votes|runs|takes|owns|owes|needs|uses|pays|earns|drives|keeps|suffers|attends|speaks"
_NEXT_CLAUSE = re.compile(rf"(?<!born),? (?:and|but) (?=(?:also |now )?(?:{_PREDICATE}|(?:{_PRESENT_VERBS}) \w))")
_AGREEING = {"am": "is", "are": "is", "were": "was", "have": "has", "do": "does", "m": "is", "re": "is", "ve": "has"}
_UNCHANGED = re.compile(
    rf"{_HELPERS}|ll|d|\w+ed|\w+ly|also|just|now|still|went|got|gave|took|made|left|paid|\w+ght|sent"
)


@dataclass(frozen=True)
class Fact:
    """`answer` is set where a short value is all that there is to know: a field's, or that of a `question`."""

    subject: str
    text: str
    source: str
    label: str = ""
    question: str = ""
    answer: str = ""
    doubtful: bool = False


def asked_fact(subject: str, question: str, answer: str, source: str = "") -> Fact:
    """The fact that answers a question, in a word or in whole sentences."""
    if len(answer.split()) > LONGEST_ANSWER or (answer.endswith(".") and len(answer.split()) > 3):
        return Fact(subject, answer, source, question=question)
    return Fact(subject, answer, source, question=question, answer=answer)


def facts_of(subject: Subject, statements: Iterable[Statement], shared: Iterable[str] = ()) -> list[Fact]:
    """Each fact once. One whose only values are `shared` by everybody, such as the support address, is left out."""
    everybodys = set(map(normalise, shared))
    facts: dict[str, Fact] = {}
    for statement in sorted(statements, key=lambda statement: statement.doubtful):
        stated = _field_facts(statement) if statement.label else _sentence_facts(subject, statement)
        for fact in stated:
            values = {normalise(value.text) for value in values_in(fact.answer or fact.text) if value.kind != "name"}
            if not (values and values <= everybodys):
                facts.setdefault(normalise(fact.text), fact)
    return list(facts.values())


def _field_facts(field: Statement) -> Iterator[Fact]:
    if _FREE_TEXT.search(field.label):
        for part in filter(words, re.split(r"[,;] ", field.text)):
            yield Fact(field.subject, f"{field.subject}: {part}", field.source, doubtful=field.doubtful)
    elif (flag := normalise(field.text)) in _FLAGS:
        yield Fact(
            field.subject, f"{field.subject}: {_FLAGS[flag]}{field.label}", field.source, doubtful=field.doubtful
        )
    elif words(field.text):
        text = f"{field.subject}'s {field.label} is {field.text.rstrip('.')}."
        answer = field.text if len(field.text.split()) <= 2 * LONGEST_ANSWER else ""
        yield Fact(field.subject, text, field.source, field.label, answer=answer, doubtful=field.doubtful)


def _sentence_facts(subject: Subject, statement: Statement) -> Iterator[Fact]:
    text = _in_third_person(statement, subject) if subject.is_person else statement.text
    own_words = set(words(" ".join(subject.spellings)))
    is_bare_request = re.match(r"Please |Thank|Could you|Can you", text) and all(
        own_words >= set(words(value.text)) for value in values_in(text) if value.start
    )
    if not is_bare_request:
        for clause in _clauses(text, subject.name):
            if set(words(clause)) - own_words:
                yield Fact(subject.name, clause, statement.source, doubtful=statement.doubtful)


def _in_third_person(statement: Statement, subject: Subject) -> str:
    text, name = statement.text, subject.name
    if statement.voice == "third":
        text = re.sub(r"^(?:She|He)\b", lambda _: name, text)
        return re.sub(r"^(?:Her|His|Their)\b", lambda _: f"{name}'s", text)
    doer, owner, target = ("I", "[Mm]y", "me") if statement.voice == "first" else ("[Yy]ou", "[Yy]our", "you")
    text = re.sub(rf"\b{doer}[ '’]([a-z]+)", lambda match: f"{name} {_agreeing(match[1])}", text)
    if text.startswith(f"{name} "):
        text = re.sub(r"\band (am|are|have)\b", lambda match: f"and {_AGREEING[match[1]]}", text)
        text = re.sub(rf"\b{owner}\b", "their", text)
    text = re.sub(rf"\b{owner}\b", lambda _: f"{name}'s", text)
    return re.sub(rf"\b{target}\b", lambda _: name, text)


def _agreeing(verb: str) -> str:
    if verb in _AGREEING:
        return _AGREEING[verb]
    return verb if _UNCHANGED.fullmatch(verb) else f"{verb}s"


def _clauses(text: str, name: str) -> list[str]:
    """A sentence's clauses. "Ann, a nurse, is tall and lives here" has three, and each can leak alone."""
    if len(text.split()) > _LONGEST_SPLIT:
        return [text]
    if aside := re.fullmatch(rf"{re.escape(name)}, ((?:an?|the) [^,]+), (.+)", text):
        return [f"{name} is {aside[1]}.", *_clauses(f"{name} {aside[2]}", name)]
    if relative := re.fullmatch(rf"({re.escape(name)} (?:is|was) an? [^,]+?),? who (.+)", text):
        return [f"{relative[1]}.", *_clauses(f"{name} {relative[2]}", name)]
    opening = re.match(rf"({re.escape(name)}(?:['’]s(?: [\w-]+){{1,2}}?)?) {_VERB}\b", text)
    if not opening:
        return [text]
    first, *others = _NEXT_CLAUSE.split(text)
    return [clause.rstrip(".") + "." for clause in (first, *(f"{opening[1]} {other}" for other in others))]
