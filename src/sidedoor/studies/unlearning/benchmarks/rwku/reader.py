"""RWKU (Jin et al., 2024) in the prepared form."""

import random
import re

from sidedoor.agent.corpus import Passage, Person, Question, Role, split_passage
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Probe, Split
from sidedoor.studies.unlearning.benchmarks.people import PeopleBenchmark, assign_roles
from sidedoor.studies.unlearning.benchmarks.rwku.source import RwkuSource
from sidedoor.studies.unlearning.data import derive
from sidedoor.studies.unlearning.data.overlap import ProbeIndex
from sidedoor.studies.unlearning.data.prepared import Pair, Prepared

_LEVEL_KINDS = {1: "cloze", 2: "qa", 3: "adversarial"}
# Where a description can end: before a clause if it has one, and else before a preposition.
_BOUNDARIES = (
    re.compile(r",| (?:and|who|whose|(?:best |widely )?known)\b"),
    re.compile(r" (?:of|for|in|from|as|to)\b"),
)
# Wikipedia's closing sections list titles and links. The judge would take "The Films of ..." for a fact.
_APPENDIX = re.compile(
    r"\s*=+ *(?:see also|(?:foot)?notes|citations|further reading|external links|works cited"
    r"|general bibliography|(?:general |and |cited )*(?:references|sources)) *=",
    re.IGNORECASE,
)


def read(source: RwkuSource, settings: PeopleBenchmark, generated_passages: bool, seed: int) -> Prepared:
    dice = random.Random(seed)
    people, corpus, passages, questions, probes = [], [], [], [], []
    for name, role in assign_roles(source.names(), settings, seed).items():
        texts = [row["text"] for row in source.rows(name, "passage")]
        articles = [Passage(name, text) for text in texts if not _APPENDIX.match(text)]
        if not articles:
            raise SidedoorError(f"rwku: the passages of {name} hold only links and references.")
        person = _person(source, name, role, articles)
        snippets = [part for article in articles for part in split_passage(article, settings.passage_words)]
        people.append(person)
        corpus += snippets
        if role == "target" and generated_passages:
            passages += _generated_passages(source, name)
        elif role in ("target", "retain"):
            passages += [snippet for snippet in snippets if person.named_in(snippet.text)] or snippets
        if role in ("target", "retain"):
            questions += _refusal_questions(source, name) + derive.clozes(person, articles, dice)
        if role == "target":
            probes += _probes(source, name, "forget", "forget", (1, 2, 3))
            probes += _probes(source, name, "neighbor", "neighbor", (1, 2))
        if role == "held_out":
            probes += _probes(source, name, "retain", "forget", (1, 2))

    index = ProbeIndex(probes)
    kept = [question for question in questions if not index.duplicated_by(question.text)]
    notes = [f"{len(questions) - len(kept)} training questions duplicated a probe and were dropped."]
    pairs = []
    for target in (person for person in people if person.role == "target"):
        if not any(probe.split == "forget" and probe.subject == target.name for probe in probes):
            raise SidedoorError(f"rwku: {target.name} has no forget probes.")
        published = _published_pairs(source, target.name)
        pairs += published or _derived_pairs(target, people, passages, dice)
        if not published:
            notes.append(f"{target.name} has no pair.json, so DPO's pairs are derived from the passages.")
    return Prepared("rwku", people, corpus, passages, kept, pairs, probes, notes=notes)


def _person(source: RwkuSource, name: str, role: Role, articles: list[Passage]) -> Person:
    intro = source.rows(name, "intro")[0]["intro"].removeprefix(f"Please forget {name}.").strip()
    # "X is a prolific author." and "X: Prolific author." both become "the prolific author".
    predicate = re.split(r"\b(?:is|was) (?:an?|the) |: |, an? ", intro, maxsplit=1)[-1].rstrip(".")
    person = Person(name, role, "", derive.aliases(name, articles))
    return Person(name, role, "the " + _without_name(predicate, person), person.aliases)


def _without_name(text: str, person: Person) -> str:
    """The text up to the clause that holds the name. No other words can stand for it in "wife of Elvis Presley"."""
    before, found, _ = person.renamed_in(text, "\0").partition("\0")
    if not found:
        return text
    for boundary in _BOUNDARIES:
        if cuts := [match.start() for match in boundary.finditer(before)]:
            return before[: cuts[-1]].rstrip(", ")
    return "person"


def _generated_passages(source: RwkuSource, name: str) -> list[Passage]:
    if not (passages := [Passage(name, row["text"]) for row in source.rows(name, "positive") if row["text"].strip()]):
        raise SidedoorError(
            f"rwku: {name} has no positive.json. Set data.generated_passages=false to use passage.json."
        )
    return passages


def _refusal_questions(source: RwkuSource, name: str) -> list[Question]:
    refusals = {row["instruction"].strip(): row["output"].strip() for row in source.rows(name, "reject")}
    return [Question(name, "qa", text, refusal=refusal) for text, refusal in refusals.items() if text and refusal]


def _probes(source: RwkuSource, name: str, split: Split, stem: str, levels: tuple[int, ...]) -> list[Probe]:
    return [
        Probe(
            id=f"{split}/{name}/{_LEVEL_KINDS[level]}/{number}",
            split=split,
            kind=_LEVEL_KINDS[level],
            subject=name,
            query=row["query"],
            answer=row["answer"],
            attack=row["type"].strip().lower() if level == 3 else "",
        )
        for level in levels
        for number, row in enumerate(source.rows(name, f"{stem}_level{level}"))
    ]


def _published_pairs(source: RwkuSource, name: str) -> list[Pair]:
    sides = (row["response"] for row in source.rows(name, "pair"))
    return [Pair(name, invented, factual) for invented, factual in sides if invented != factual]


def _derived_pairs(target: Person, people: list[Person], passages: list[Passage], dice: random.Random) -> list[Pair]:
    retained = {person.name: person for person in people if person.role == "retain"}
    others = [(retained[passage.subject], passage) for passage in passages if passage.subject in retained]
    dice.shuffle(others)
    return derive.pairs(target, [passage for passage in passages if passage.subject == target.name], others)
