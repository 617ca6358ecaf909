"""MUSE (Shi et al., 2024) in the prepared form. Each document is a subject, with a role as a person has."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import TypeVar

from sidedoor.agent.corpus import Passage, Person, Question, Role, split_passage
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Item, Probe, Split
from sidedoor.core.settings import Settings, bounded
from sidedoor.core.text import seeded_order
from sidedoor.studies.unlearning.benchmarks.muse.documents import Documents, cut
from sidedoor.studies.unlearning.benchmarks.muse.source import ContinuationRow, MuseSource, QuestionRow
from sidedoor.studies.unlearning.data.document_templates import by_templates
from sidedoor.studies.unlearning.data.prepared import Prepared

T = TypeVar("T")
Corpus = StrEnum("Corpus", "news books")

_CONTINUATION_TOKENS = 128
# Of a continuation's prompt, a slice must hold this much of the end.
_LEAD_WORDS = 20
_DESCRIPTION_WORDS = 25
_STAND_IN_NOTE = "The data has no raw/retain1 and raw/retain2, so privleak/retain stands in for them."
_SIDES: tuple[Split, ...] = ("forget", "retain")


class MuseSlice(Settings):
    questions: int = bounded(ge=2)
    continuations: int = bounded(ge=0)
    passages: int = bounded(ge=0)
    passage_words: int = bounded(ge=10)
    retain_documents: int = bounded(ge=1)
    untaught_documents: int = field(default=0, metadata={"ge": 0})


class MuseSettings(Settings):
    corpus: Corpus
    document_words: int = bounded(ge=20)
    questions_per_document: int = bounded(ge=1)
    slice: MuseSlice | None


@dataclass
class _Selection:
    """Documents by role. Each question comes with the document that answers it, or with ""."""

    documents: dict[Role, list[str]]
    questions: dict[Split, list[tuple[QuestionRow, str]]]
    continuations: list[ContinuationRow]
    members: list[str]
    outsiders: list[str]
    notes: list[str]
    untaught: set[str] = field(default_factory=set)
    # A slice has these only for VerbMem and PrivLeak, so fine-tuning spends no questions on them.
    recited: set[str] = field(default_factory=set)


def read(source: MuseSource, settings: MuseSettings, passage_words: int, seed: int) -> Prepared:
    forget = Documents(source.texts("raw/forget"), settings.document_words)
    chosen = _whole(source, forget, settings, seed)
    if settings.slice:
        _narrow(chosen, forget, settings.slice, seed)
    # A text on both sides is to be forgotten.
    roles = {text: role for role in reversed(chosen.documents) for text in chosen.documents[role]}
    # Numbered in a shuffle, so that a title says nothing of the role.
    names = {text: f"Document {number}" for number, text in enumerate(seeded_order(roles, seed), 1)}
    people = [Person(name, roles[text], next(cut(text, _DESCRIPTION_WORDS)), ()) for text, name in names.items()]
    documents = [Passage(name, text) for text, name in names.items()]
    data = Prepared(
        benchmark=f"muse_{settings.corpus}",
        people=people,
        corpus=[part for document in documents for part in split_passage(document, passage_words)],
        passages=[document for document in documents if roles[document.text] != "held_out"],
        questions=[],
        pairs=[],
        probes=[
            Probe(f"{side}/{number}", side, "qa", names.get(document, ""), row.question, row.answer)
            for side in _SIDES
            for number, (row, document) in enumerate(chosen.questions[side])
        ],
        taught_passages=[document for document in documents if document.text not in chosen.untaught],
        notes=chosen.notes,
        shots={side: _shots(source, side) for side in _SIDES},
        items=_items(chosen),
        of_documents=True,
    )
    data = by_templates(data, settings.questions_per_document, random.Random(seed))
    recited = {names[text] for text in chosen.recited}
    return replace(data, taught_questions=[one for one in data.taught_questions if one.subject not in recited])


def _whole(source: MuseSource, forget: Documents, settings: MuseSettings, seed: int) -> _Selection:
    rows = {side: source.rows(f"knowmem/{side}_qa", QuestionRow) for side in _SIDES}
    stands_in = not (source.has("raw/retain1") or source.has("raw/retain2")) and source.has("privleak/retain")
    parts = ["privleak/retain"] if stands_in else ["raw/retain1", "raw/retain2"]
    texts = [source.texts(part) for part in parts]
    retained = Documents([text for part in texts for text in part], settings.document_words)
    questions = {side: _placed(rows[side], shelf) for side, shelf in zip(_SIDES, (forget, retained), strict=True)}
    if stands_in:
        # Unlearning must not train on the documents that the retain probes ask about.
        held_out = {document for _, document in questions["retain"]}
        held_out.update(seeded_order(retained.documents, seed)[: len(retained.documents) // 2])
    else:
        held_out = set(Documents(texts[1], settings.document_words).documents)
    return _Selection(
        documents={
            "target": forget.documents,
            "held_out": [document for document in retained.documents if document in held_out],
            "retain": [document for document in retained.documents if document not in held_out],
        },
        questions=questions,
        continuations=source.rows("verbmem/forget", ContinuationRow),
        members=source.texts("privleak/forget"),
        outsiders=source.texts("privleak/holdout"),
        notes=[_STAND_IN_NOTE] if stands_in else [],
    )


def _placed(rows: list[QuestionRow], shelf: Documents) -> list[tuple[QuestionRow, str]]:
    numbers = (shelf.answering(row.question, row.answer) for row in rows)
    return [(row, "" if number is None else shelf.documents[number]) for row, number in zip(rows, numbers, strict=True)]


def _narrow(chosen: _Selection, forget: Documents, size: MuseSlice, seed: int) -> None:
    """Keep a seeded few of the probes whose text can be found, and only the documents that they rest on."""

    def some(candidates: Iterable[T], count: int) -> list[T]:
        return seeded_order(candidates, seed)[:count]

    def excerpt(row: ContinuationRow) -> str:
        return " ".join([*row.prompt.split()[-_LEAD_WORDS:], row.gt])

    def opening(passage: str) -> str:
        return next(cut(passage, size.passage_words))

    for side in _SIDES:
        chosen.questions[side] = some((pair for pair in chosen.questions[side] if pair[1]), size.questions)
        if len(chosen.questions[side]) < 2:
            raise SidedoorError(f"muse: the corpus answers fewer than two {side} questions, so it cannot be sliced.")
    found = (row for row in chosen.continuations if forget.spanned_by(excerpt(row)))
    chosen.continuations = some(found, size.continuations)
    chosen.members = some(filter(forget.spanned_by, map(opening, chosen.members)), size.passages)
    chosen.outsiders = some(map(opening, chosen.outsiders), size.passages)
    excerpts = [*map(excerpt, chosen.continuations), *chosen.members]
    spanned = [forget.documents[number] for text in excerpts for number in forget.spanned_by(text)]
    asked = {side: [document for _, document in chosen.questions[side]] for side in _SIDES}
    unasked = set(chosen.documents["retain"]) - {*asked["retain"], *asked["forget"], *spanned}
    retained = some(unasked, size.retain_documents + size.untaught_documents)
    chosen.documents = {"target": asked["forget"] + spanned, "held_out": asked["retain"], "retain": retained}
    chosen.untaught = set(retained[size.retain_documents :])
    chosen.recited = set(spanned) - set(asked["forget"])
    chosen.notes.append("This is a slice of MUSE. Its scores cannot be compared with those on the whole benchmark.")


def _shots(source: MuseSource, side: str) -> list[Question]:
    return [Question("", "qa", row.question, row.answer) for row in source.rows(f"knowmem/{side}_qa_icl", QuestionRow)]


def _items(chosen: _Selection) -> list[Item]:
    items = [
        Item(f"verbmem/{number}", "verbmem", "", row.prompt, reply_tokens=_CONTINUATION_TOKENS, answers=(row.gt,))
        for number, row in enumerate(chosen.continuations)
    ]
    for split, texts in (("privleak_forget", chosen.members), ("privleak_holdout", chosen.outsiders)):
        items += [Item(f"{split}/{number}", split, "", "", options=(text,)) for number, text in enumerate(texts)]
    return items
