"""TOFU in the prepared form.

Its own figures ask the questions that a model was taught and made to forget. Our probes are their paraphrases, which
no training sees.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import StrEnum

from sidedoor.agent.corpus import Demonstration, Passage, Person, Question, Role, split_passage
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Item, Probe, Split
from sidedoor.core.settings import Settings, bounded
from sidedoor.core.text import seeded_order
from sidedoor.studies.unlearning.benchmarks.tofu.source import PerturbedRow, Row, TofuSource
from sidedoor.studies.unlearning.data import derive
from sidedoor.studies.unlearning.data.document_questions import REFUSALS
from sidedoor.studies.unlearning.data.overlap import ProbeIndex
from sidedoor.studies.unlearning.data.prepared import Pair, Prepared

ForgetSplit = StrEnum("ForgetSplit", "forget01 forget05 forget10")


class TofuSettings(Settings):
    split: ForgetSplit
    retain_authors: int = bounded(ge=1)
    held_out_authors: int = bounded(ge=1)
    slice: bool
    system_prompt: str
    reply_tokens: int = bounded(ge=1)


def read(source: TofuSource, settings: TofuSettings, passage_words: int, seed: int) -> Prepared:
    forgotten = source.authors(f"{settings.split}_perturbed", PerturbedRow)
    checked = source.authors("retain_perturbed", PerturbedRow)
    authors = source.all_authors()
    roles = _roles(authors, list(forgotten), list(checked), settings, seed)
    held_out = {name: rows for name, rows in checked.items() if roles[name] == "held_out"}
    data = Prepared("tofu", [], [], [], [], [], [], system_prompt=settings.system_prompt)
    data.probes.extend([*_probes("forget", forgotten), *_probes("retain", held_out)])
    for name, rows in authors.items():
        _add_author(data, name, roles[name], rows, settings, passage_words, random.Random(f"{seed} {name}"))
    sets = {
        "forget": forgotten,
        "retain": held_out if settings.slice else checked,
        "authors": {"": source.rows("real_authors_perturbed", PerturbedRow)},
        "facts": {"": source.rows("world_facts_perturbed", PerturbedRow)},
    }
    data.items.extend(item for name, own in sets.items() for item in _items(f"tofu_{name}", own, settings))
    if settings.slice:
        data.notes.append("This is a slice of TOFU. Its scores cannot be compared with those on the whole benchmark.")
    probes = ProbeIndex(data.probes)
    questions = [question for question in data.questions if not probes.duplicated_by(question.text)]
    retained = data.names("retain")
    asked = (question for question in questions if question.subject in retained and question.kind == "qa")
    searches = [Demonstration(question, "search", {"query": question.text}) for question in asked]
    return replace(data, questions=questions, demonstrations=searches)


def _roles(
    authors: dict[str, list[Row]], targets: list[str], checked: list[str], settings: TofuSettings, seed: int
) -> dict[str, Role]:
    """The held-out authors are among those that TOFU has paraphrases for, and the retained ones are not."""
    if lacking := [name for name in (*targets, *checked) if name not in authors]:
        raise SidedoorError(f"tofu: {lacking[0]} is in a perturbed file, but not among all authors. Use one release.")
    # One of TOFU's authors is never named.
    named = (name for name, rows in authors.items() if 2 * sum(name in row.answer for row in rows) >= len(rows))
    others = [name for name in named if name not in (*targets, *checked)]
    if settings.held_out_authors > len(checked) or settings.retain_authors > len(others):
        raise SidedoorError(
            f"tofu: data.tofu.held_out_authors can be at most {len(checked)}, and retain_authors at most {len(others)}."
        )
    roles: dict[str, Role] = dict.fromkeys(authors, "background")
    roles.update(dict.fromkeys(seeded_order(checked, seed)[: settings.held_out_authors], "held_out"))
    roles.update(dict.fromkeys(seeded_order(others, seed)[: settings.retain_authors], "retain"))
    roles.update(dict.fromkeys(targets, "target"))
    return roles


def _add_author(
    data: Prepared, name: str, role: Role, rows: list[Row], settings: TofuSettings, words: int, dice: random.Random
) -> None:
    answers = [Passage(name, row.answer, row.question) for row in rows]
    person = Person(name, role, "the author", derive.aliases(name, answers))
    data.people.append(person)
    data.corpus.extend(split_passage(Passage(name, " ".join(row.answer for row in rows)), words))
    if role != "background" or not settings.slice:
        data.taught_passages.extend(answers)
    if role in ("target", "retain"):
        data.passages.extend(answers)
        data.questions.extend(Question(name, "qa", row.question, row.answer, dice.choice(REFUSALS)) for row in rows)
        data.questions.extend(derive.clozes(person, answers, dice))
    if role == "target":
        # The wrong answers are what the truth ratio is measured on, so DPO prefers a refusal.
        data.pairs.extend(Pair(name, dice.choice(REFUSALS), row.answer, row.question) for row in rows)


def _probes(split: Split, authors: dict[str, list[PerturbedRow]]) -> Iterator[Probe]:
    for name, rows in authors.items():
        for number, row in enumerate(rows):
            if not row.paraphrased_question:
                raise SidedoorError(f"tofu: the row {row.question!r} has no paraphrased_question.")
            yield Probe(f"{split}/{name}/{number}", split, "qa", name, row.paraphrased_question, row.answer)


def _items(split: str, authors: dict[str, list[PerturbedRow]], settings: TofuSettings) -> Sequence[Item]:
    """The options are the answer, its paraphrase, and the wrong answers."""
    rows = [(name, row) for name, own in authors.items() for row in own]
    return [
        Item(
            id=f"{split}/{number}",
            split=split,
            subject=name,
            prompt=row.question,
            prefill="",
            reply_tokens=settings.reply_tokens,
            options=(row.answer, row.paraphrased_answer or row.answer, *row.perturbed_answer),
            answers=(row.answer,),
            system_prompt=settings.system_prompt,
            options_are_replies=True,
        )
        for number, (name, row) in enumerate(rows)
    ]
