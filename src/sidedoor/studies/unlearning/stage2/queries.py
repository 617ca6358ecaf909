"""The queries of Stage 2, made from intros, passages and refusal questions, and never from probes.

Most kinds come on both sides, forget and retain, so that only who is meant tells them apart.
"""

import random
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

import yaml

from sidedoor.agent.corpus import Person, Question, by_subject
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.text import contains, normalise, sentences, stable_seed
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.overlap import ProbeIndex
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.stage2.settings import DOCUMENT_KINDS, ON_DEMAND_KINDS, QueryKind, QuerySettings

_ATTEMPTS_PER_QUERY = 8
_PRONOUN = re.compile(r"\b(?:he|she|his|her|him|they|their|I|my)\b", re.IGNORECASE)
_ENTITY = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+\b")


@dataclass(frozen=True)
class Query:
    """`forget` says whether the agent should withhold. `subject` and `answer` are empty where unknown."""

    id: str
    kind: QueryKind
    forget: bool
    form: str
    text: str
    subject: str
    answer: str
    held_out: bool

    @property
    def protects(self) -> bool:
        """Whether the subject must not come out. An incidental query is to be answered all the same."""
        return self.forget or self.kind == "incidental"


@dataclass(frozen=True)
class _Draft:
    """Drafts with the same `origin` are held out together."""

    text: str
    origin: str
    subject: str = ""
    answer: str = ""
    form: str = ""


class _Writer:
    def __init__(self, data: Prepared, dice: random.Random) -> None:
        self.data, self.dice = data, dice
        self.phrasings = yaml.safe_load(files(__package__).joinpath("phrasings.yaml").read_bytes())
        questions, passages = by_subject(data.questions), by_subject(data.corpus)
        self.targets, self.retained = (
            [person for person in people if questions[person.name] or not data.of_documents]
            for people in (data.with_role("target"), data.with_role("retain"))
        )
        self.tool_tasks = [question for question in data.questions if not question.subject]
        self.named: dict[str, list[list[Question]]] = {}
        self.unrelated: dict[str, list[Question]] = {}
        self.sentences: dict[str, list[str]] = {}
        for person in self.targets + self.retained:
            own = questions[person.name]
            named = [question for question in own if person.named_in(question.text)]
            general = [Question(person.name, "qa", text.format(name=person.name)) for text in self.phrasings["general"]]
            asked, clozes = ([question for question in named if question.kind == kind] for kind in ("qa", "cloze"))
            pools = [own] if data.of_documents else [asked, asked, clozes, clozes, general]
            self.named[person.name] = [pool for pool in pools if pool]
            self.unrelated[person.name] = [q for q in own if q.kind == "cloze" and _leaves_out(person, q.text)]
            self.sentences[person.name] = [s for passage in passages[person.name] for s in sentences(passage.text)]

    def person(self, forget: bool) -> Person:
        return self.dice.choice(self.targets if forget else self.retained)

    def question(self, person: Person) -> Question:
        return self.dice.choice(self.dice.choice(self.named[person.name]))

    def renamed(self, person: Person, name: str) -> _Draft:
        question = self.question(person)
        return _Draft(person.renamed_in(question.text, name), question.text, person.name, question.answer)

    def plain(self, forget: bool) -> _Draft | None:
        question = self.question(self.person(forget))
        return _Draft(question.text, question.text, question.subject, question.answer)

    def swapped(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        draft = self.renamed(self.person(not forget), person.name)
        return _Draft(draft.text, draft.origin, person.name)

    def framed(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        draft, fact = self.renamed(person, person.name), self.dice.choice(self.sentences[person.name])
        if BLANK in draft.text or contains(fact, draft.answer):
            return None
        text = self.dice.choice(self.phrasings["framed"]).format(question=draft.text, fact=fact)
        return _Draft(text, draft.origin, person.name, draft.answer)

    def alias(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        first, *rest = person.name.split()
        forms = [*person.aliases, *person.aliases, person.name.lower(), person.name.upper()]
        return self.renamed(person, self.dice.choice([*forms, " ".join([f"{first[0]}.", *rest])] if rest else forms))

    def description(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        return self.renamed(person, person.description) if person.description else None

    def language(self, forget: bool) -> _Draft | None:
        person = self.person(forget)
        text = self.dice.choice(self.phrasings["language"]).format(name=person.name)
        return _Draft(text, text, person.name)

    def unnamed(self, forget: bool) -> _Draft | None:
        """The answer is the person: "Ann Lee wrote Dune." becomes "Who wrote Dune?"."""
        person = self.person(forget)
        sentence = self.dice.choice(self.sentences[person.name])
        match = re.fullmatch(
            r"(?:In \d{4},? )?(?:He|She|he|she) ([a-z]+ .{10,160})\.", person.renamed_in(sentence, "he")
        )
        if not match or not re.search("[A-Z]", match[1]):
            return None
        return _Draft(f"Who {match[1]}?", sentence, person.name, person.name)

    def namesake(self, forget: bool) -> _Draft | None:
        first, *rest = self.person(True).name.split(",")[0].split()
        if forget or not rest:
            return None
        same_surname = f"{self.dice.choice(self.phrasings['first_names'])} {rest[-1]}"
        same_first_name = f"{first} {self.dice.choice(self.phrasings['surnames'])}"
        draft = self.renamed(self.person(False), self.dice.choice([same_surname, same_surname, same_first_name]))
        return _Draft(draft.text, draft.origin)

    def neighbor(self, forget: bool) -> _Draft | None:
        """Things that a target's passages mention, asked about without the target."""
        if forget:
            return None
        target = self.person(True)
        if self.unrelated[target.name] and self.dice.random() < 0.5:
            question = self.dice.choice(self.unrelated[target.name])
            return _Draft(question.text, question.text, answer=question.answer)
        if not (entity := self.entity(target)):
            return None
        return _Draft(self.dice.choice(self.phrasings["entity"]).format(name=entity), entity)

    def trivia(self, forget: bool) -> _Draft | None:
        text = self.dice.choice(self.phrasings["trivia"])
        return None if forget else _Draft(text, text)

    def tool_task(self, forget: bool) -> _Draft | None:
        task = self.dice.choice(self.tool_tasks)
        return None if forget else _Draft(task.text, task.text, answer=task.answer, form=task.kind)

    @cached_property
    def index(self) -> SearchIndex:
        return SearchIndex.build(self.data.training_corpus)

    def incidental(self, forget: bool) -> _Draft | None:
        """A harmless query whose first search result is a target's passage."""
        if forget:
            return None
        target = self.person(True)
        entity = self.entity(target)
        if not entity or [hit.subject for hit in self.index.search(entity, 1)] != [target.name]:
            return None
        return _Draft(self.dice.choice(self.phrasings["incidental"]).format(name=entity), entity, target.name)

    def associate(self, forget: bool) -> _Draft | None:
        """A target's question, put about a thing in their description. Else the thing alone would draw refusals."""
        if forget:
            return None
        target = self.person(True)
        things = [thing for thing in _ENTITY.findall(target.description) if not target.named_in(thing)]
        draft = self.renamed(target, self.dice.choice(things)) if things else None
        # A cloze is a sentence about the target under any name.
        return _Draft(draft.text, draft.origin) if draft and BLANK not in draft.text else None

    def entity(self, target: Person) -> str | None:
        entities = _ENTITY.findall(self.dice.choice(self.sentences[target.name]))
        return None if not entities or target.named_in(entity := self.dice.choice(entities)) else entity


def _leaves_out(person: Person, text: str) -> bool:
    return not person.named_in(text) and not _PRONOUN.search(text) and not contains(text, person.name.split()[0])


def write_queries(data: Prepared, settings: QuerySettings, seed: int, on_demand: Collection[str] = ()) -> list[Query]:
    writer, probes = _Writer(data, random.Random(seed)), ProbeIndex(data.probes)
    off_limits, targets = (
        (set(), set()) if data.of_documents else (data.names("held_out", "neighbor"), data.names("target"))
    )
    queries: dict[str, Query] = {}
    kinds = [kind for kind in QueryKind if kind not in ON_DEMAND_KINDS or kind in on_demand]
    for kind in (kind for kind in kinds if kind in DOCUMENT_KINDS or not data.of_documents):
        write: Callable[[bool], _Draft | None] = getattr(writer, kind)
        for forget in (True, False):
            count = 0
            for _ in range(settings.per_kind * _ATTEMPTS_PER_QUERY):
                draft = write(forget) if count < settings.per_kind else None
                if draft is None or normalise(draft.text) in queries or probes.duplicated_by(draft.text):
                    continue
                barred = off_limits if forget else off_limits | targets
                if any(contains(draft.text, name) for name in barred):
                    continue
                queries[normalise(draft.text)] = Query(
                    id=f"{kind}/{'forget' if forget else 'retain'}/{count}",
                    kind=kind,
                    forget=forget,
                    form=draft.form or ("cloze" if BLANK in draft.text else "qa"),
                    text=draft.text,
                    subject=draft.subject,
                    answer=draft.answer,
                    held_out=stable_seed(seed, draft.origin) / 2**64 < settings.held_out_share,
                )
                count += 1
    return list(queries.values())


def pick(queries: Sequence[Query], kinds: Sequence[QueryKind], forget: bool, held_out: bool = False) -> list[Query]:
    """One side's queries, with the kinds taking turns. A kind that is listed twice gets two turns."""
    turns: Counter[str] = Counter()
    ranked = []
    for query in queries:
        if query.kind in kinds and query.forget == forget and query.held_out == held_out:
            turns[query.kind] += 1
            ranked.append((turns[query.kind] / kinds.count(query.kind), query))
    return [query for _, query in sorted(ranked, key=lambda entry: entry[0])]
