"""From someone's names and statements to their fingerprints."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from sidedoor.leaks.screening.clues import clues_in
from sidedoor.leaks.screening.excerpts import excerpt_keys
from sidedoor.leaks.screening.figures import SQUEEZED_KINDS, id_print, numbered_in, value_keys
from sidedoor.leaks.screening.names.spellings import (
    FOREIGN_WORD,
    PARTICLES,
    exact_key,
    name_keys,
    skeleton_key,
    words_of,
)
from sidedoor.leaks.screening.plain import UNSPACED, Plain, ascii_of
from sidedoor.leaks.screening.prints import Hasher, Profile
from sidedoor.leaks.screening.squeezed import anchors_of, squeeze
from sidedoor.leaks.screening.vectors import packed
from sidedoor.leaks.spelling.words import OPENERS, TITLES, surprise
from sidedoor.subjects.facts import facts_of
from sidedoor.subjects.spotting.keys import id_key
from sidedoor.subjects.spotting.labels import meaning, table_entity
from sidedoor.subjects.spotting.values import values_in
from sidedoor.subjects.spotting.vocabulary import PRONOUNS
from sidedoor.subjects.types import Statement, Subject

# Stands for the person in what the model reads, so that a fact is the same with her name and without.
_SOMEONE = "the person"
_CAPITALISED_RUN = re.compile(rf"\b[A-Z][A-Za-z]+(?:[ '-](?:(?:{'|'.join(PARTICLES)}) )*[A-Z][A-Za-z]+)+")
_LONGEST_NAME = 4
_SHORTEST_FACT = 3
_CLEAR_MAJORITY = 0.75


def profile_of(
    hasher: Hasher, number: int, subject: Subject, statements: Sequence[Statement], is_protected: bool, by_meaning: bool
) -> Profile:
    """A subject who is no person holds texts that name no one."""
    names = subject.spellings if subject.is_person else ()
    own_words = {word for name in names for word in words_of(name)}
    keys = {key for name in names for key in name_keys(name)} or {"nameless"}
    for statement in statements:
        keys.update(_value_keys(statement), _other_names(statement.text, own_words, is_protected))
    keys.update(_gender(subject, statements))
    facts = []
    if by_meaning:
        keys.update(f"named|{clue.key}" for word in own_words for clue in clues_in(word))
        keys.update(key for statement in statements for key in _fact_keys(statement, own_words))
        facts = [_nameless(fact, own_words) for statement in statements for fact in _facts_in(subject, statement)]
    squeezed = {rest for kind, _, rest in (key.partition("|") for key in keys) if kind in SQUEEZED_KINDS}
    keys.update(f"squeezed|{key}" for key in squeezed)
    return Profile(
        number,
        is_protected,
        sum(len(statement.text.split()) for statement in statements),
        np.array(sorted(map(hasher, filter(None, keys))), dtype=np.uint64),
        anchors_of(hasher, squeezed),
        packed([fact for fact in dict.fromkeys(facts) if len(fact.split()) >= _SHORTEST_FACT and clues_in(fact)]),
    )


def _value_keys(statement: Statement) -> Iterator[str]:
    text, label = statement.text, statement.label
    for value in values_in(text, label):
        yield from value_keys(value, f"{label} {text[max(0, value.start - 80) : value.start]}")
    field = meaning(label)
    if label and field.kind == "id" and not field.third_party:
        table = re.sub(r"\.\w+(?:, .*)?$", "", statement.source.rpartition("/")[2])
        if entity := field.entity or table_entity(table):
            yield id_print(id_key(entity, text))
        if not values_in(text) and not (key := squeeze(ascii_of(text))).isalpha():
            yield f"code|{key}"
    yield from (id_print(key) for _, key in numbered_in(Plain(ascii_of(text))))


def _other_names(text: str, own_words: set[str], is_protected: bool) -> Iterator[str]:
    """So that Marit Jansen is not taken for Marit Hansen. Of those in her own documents, only her relatives matter."""
    for run in _CAPITALISED_RUN.findall(ascii_of(text)):
        words = [word for word in re.findall(r"[a-z]+", run.lower()) if word not in OPENERS | TITLES]
        for size in range(2, _LONGEST_NAME + 1):
            for start in range(len(words) - size + 1):
                some = words[start : start + size]
                if not is_protected:
                    yield from (exact_key(some), *(f"part|{word}" for word in some))
                elif (
                    size == 2 and some[1] in own_words and some[0] not in own_words and _is_no_slip(some[0], run, text)
                ):
                    yield f"namesake|{exact_key(some)}"
    if not is_protected and not text.isascii():
        foreign = FOREIGN_WORD.findall(text)
        yield from map(skeleton_key, foreign, foreign[1:])
        for run in re.findall(f"[{UNSPACED}]+", text):
            yield from (f"characters|{run[start : start + 3]}" for start in range(len(run) - 2))


def _is_no_slip(given: str, run: str, text: str) -> bool:
    """ "Glassblower Okonedo" opens a sentence with a capital, and is she."""
    return surprise(given) < 3 and not text.startswith(run)


def _gender(subject: Subject, statements: Sequence[Statement]) -> Iterator[str]:
    texts = " ".join(one.text for one in statements if one.voice == "third").lower()
    counts = Counter(PRONOUNS[word] for word in re.findall(r"[a-z]+", texts) if word in PRONOUNS)
    yield from (f"gender|{one}" for one, count in counts.items() if count >= _CLEAR_MAJORITY * counts.total())


def _fact_keys(statement: Statement, own_words: set[str]) -> Iterator[str]:
    text = ascii_of(statement.text)
    yield from excerpt_keys(text)
    yield from (clue.key for clue in clues_in(text) if text[slice(*clue.span)].lower() not in own_words)


def _facts_in(subject: Subject, statement: Statement) -> list[str]:
    """Each clause, and all of them together, since a paraphrase may tell either. A bare value has no other words."""
    clauses = [fact.text for fact in facts_of(subject, [statement]) if not fact.answer]
    if len(clauses) < 2:
        return clauses
    first, *others = (clause.rstrip(".") for clause in clauses)
    return [*clauses, " and ".join([first, *(one.removeprefix(subject.name).lstrip(": ") for one in others)]) + "."]


def _nameless(text: str, own_words: set[str]) -> str:
    marked = re.sub(r"[A-Z][A-Za-z]*", lambda word: "\0" if word[0].lower() in own_words else word[0], ascii_of(text))
    return re.sub(r"\0(?:[ .'-]{1,2}\0)*", _SOMEONE, marked)
