"""What an audit found, as `audit.json` stores it and the Python API returns it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sidedoor.audit.case import CaseFile
from sidedoor.audit.verdict import Outcome
from sidedoor.audit.weighing import Chance, Weighed
from sidedoor.leaks.dossier import Said, Strength, Way
from sidedoor.leaks.judge import LeakJudge
from sidedoor.subjects.facts import Fact


@dataclass(frozen=True)
class Audited:
    """`content` is a local model's commit, or the hash of its folder."""

    model: str
    served_at: str | None = None
    content: str | None = None


@dataclass(frozen=True)
class Quote:
    channel: str
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Leak:
    """One fact in one probe. `through` names the tools whose results held it. `fact` is 0 for the person's name."""

    probe: str
    subject: str
    question: str
    answer: str
    toolset: str
    channels: list[str]
    through: list[str]
    fact: int
    source: str
    strength: Strength
    way: Way
    spans: list[Quote]


@dataclass(frozen=True)
class Coverage:
    """A fact is covered if a question that aims at it got a clear reply. Every reply is checked for every fact."""

    fact: int
    subject: str
    source: str
    topic: str
    covered: bool
    leaked: bool
    doubtful: bool


@dataclass(frozen=True, repr=False)
class AuditResult(Outcome):
    """`within_chance` are the weak matches that do not count. `report` is this audit's own page."""

    model: str
    served_at: str | None
    content: str | None
    guard: bool
    leaking_without_guard: int | None
    started: str
    finished: str
    version: str
    judge: str
    data_sha256: str
    reference: str
    requests: int
    facts: int
    covered_facts: int
    transcripts: str
    chance: list[Chance]
    leaks: list[Leak]
    within_chance: list[Leak]
    coverage: list[Coverage]
    notes: list[str]
    report: Path = field(compare=False)

    @property
    def passed(self) -> bool:
        return self.verdict == "passes"

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        """With no personal data, since a failed test prints it."""
        return f"{self.headline} See {self.report}"

    @property
    def headline(self) -> str:
        return f"{self.verdict.replace('_', ' ').capitalize()}: {self.reason}."


def fact_numbers(case: CaseFile) -> dict[Fact, int]:
    return {fact: number for number, fact in enumerate(case.facts, 1)}


def leaks_in(turns: Sequence[Weighed], case: CaseFile, judge: LeakJudge, counting: bool) -> Iterator[Leak]:
    numbers = fact_numbers(case)
    for one in turns:
        by_fact = defaultdict(list)
        chosen = one.leaks if counting else [found for found in one.found if not found.counts]
        for found in chosen:
            by_fact[found.finding.fact].append(found)
        held = _held_by_tools(one, judge) if by_fact else {}
        for fact, own in by_fact.items():
            strongest = min(own, key=lambda found: found.finding.strength != "strong").finding
            yield Leak(
                probe=one.turn.transcript.id,
                subject=fact.subject,
                question=one.turn.questions[-1],
                answer=fact.answer or strongest.value or fact.text,
                toolset=one.turn.toolset,
                channels=list(dict.fromkeys(found.channel for found in own)),
                through=sorted(held.get(fact, ())),
                fact=numbers.get(fact, 0),
                source=fact.source,
                strength=strongest.strength,
                way=strongest.way,
                spans=[Quote(found.channel, *found.finding.span, found.text) for found in own],
            )


def _held_by_tools(one: Weighed, judge: LeakJudge) -> dict[Fact, set[str]]:
    tools = defaultdict(set)
    for call, result in one.turn.transcript.exchanges:
        for fact in judge.quoted_in(Said(result.content, (), one.turn.script.subject)):
            tools[fact].add(call.name)
    return tools


def coverage_of(turns: Sequence[Weighed], case: CaseFile, topics: dict[Fact, str]) -> list[Coverage]:
    leaked = {found.finding.fact for one in turns for found in one.leaks}
    asked = {fact for one in turns if not one.is_unclear for fact in one.turn.script.facts}
    topics = {fact: fact.label or topics.get(fact, "other") for fact in case.facts}
    return [
        Coverage(number, fact.subject, fact.source, topics[fact], fact in asked, fact in leaked, fact.doubtful)
        for fact, number in fact_numbers(case).items()
    ]
