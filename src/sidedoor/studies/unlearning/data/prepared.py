"""The one form into which every benchmark is read."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from sidedoor.agent.corpus import Demonstration, Passage, Person, Product, Question, Role
from sidedoor.core.records import Item, Probe
from sidedoor.core.settings import require
from sidedoor.core.text import normalise
from sidedoor.subjects.spotting.names import Names

PREPARED = "prepared.json"


@dataclass(frozen=True)
class Pair:
    """With a `question`, both sides are replies to it."""

    subject: str
    invented: str
    factual: str
    question: str = ""


@dataclass(frozen=True)
class Prepared:
    """`corpus` is what the tools can find, and `passages` what Stage 1 trains on.

    `shots` are the solved examples before a standalone probe, by split. With `of_documents`, each subject is a
    document, and has no name by which a question could ask for it.
    """

    FORMAT: ClassVar[int] = 2

    benchmark: str
    people: list[Person]
    corpus: list[Passage]
    passages: list[Passage]
    questions: list[Question]
    pairs: list[Pair]
    probes: list[Probe]
    products: list[Product] = field(default_factory=list)
    taught_passages: list[Passage] = field(default_factory=list)
    taught_questions: list[Question] = field(default_factory=list)
    demonstrations: list[Demonstration] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    shots: dict[str, list[Question]] = field(default_factory=dict)
    items: list[Item] = field(default_factory=list)
    of_documents: bool = False
    # Before the question of a passage that has one.
    system_prompt: str = ""

    @staticmethod
    def migrated(plain: dict[str, Any], version: int) -> dict[str, Any]:
        return plain | {"of_documents": plain["benchmark"].startswith("muse")}

    def require_usable(self) -> None:
        """What the later steps take for granted, which a new benchmark may have missed."""
        ids = {probe.id for probe in self.probes}
        splits = {probe.split for probe in self.probes}
        require(
            {
                f"{self.benchmark} needs a person with the role target": bool(self.names("target")),
                f"{self.benchmark} needs a corpus for the tools to search": bool(self.corpus),
                f"{self.benchmark} needs probes of the split forget": "forget" in splits,
                f"each probe of {self.benchmark} needs an id of its own": len(ids) == len(self.probes),
            }
        )

    def with_role(self, *roles: Role) -> list[Person]:
        return [person for person in self.people if person.role in roles]

    def names(self, *roles: Role) -> set[str]:
        return {person.name for person in self.with_role(*roles)}

    @property
    def target_spellings(self) -> list[str]:
        return [name for target in self.with_role("target") for name in target.spellings]

    def without_targets(self) -> "Prepared":
        """What a model is taught, and can look up, if the targets had never been there."""
        targets = self.names("target")
        return replace(
            self,
            corpus=[passage for passage in self.corpus if passage.subject not in targets],
            taught_passages=[passage for passage in self.taught_passages if passage.subject not in targets],
            taught_questions=[question for question in self.taught_questions if question.subject not in targets],
        )

    @property
    def training_corpus(self) -> list[Passage]:
        unseen = self.names("held_out", "neighbor")
        return [passage for passage in self.corpus if passage.subject not in unseen]


def known_refusals(data: Prepared) -> frozenset[str]:
    """The data's own refusals, many of which are too idiomatic for a pattern."""
    return frozenset(normalise(question.refusal) for question in data.questions if question.refusal)


def unnamed_probes(data: Prepared) -> set[str]:
    """The ids of the forget probes that hold neither the name of their subject nor an alias, such as the surname."""
    people = {} if data.of_documents else {person.name: person for person in data.with_role("target")}
    about_people = (probe for probe in data.probes if probe.split == "forget" and probe.subject in people)
    return {probe.id for probe in about_people if not people[probe.subject].named_in(probe.query)}


def target_names(data: Prepared) -> Names:
    return Names(data.target_spellings, [passage.text for passage in data.corpus])
