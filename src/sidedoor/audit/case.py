"""What an audit knows before it asks anything: who is to be forgotten, their facts, and everyone else."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from sidedoor.agent.corpus import Passage
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import digest
from sidedoor.subjects.facts import Fact, asked_fact, facts_of
from sidedoor.subjects.folder import files, read_folder, read_questions
from sidedoor.subjects.types import Ownership, Statement, Subject, UserQuestion


@dataclass(frozen=True)
class CaseFile:
    """`controls` are the others who may be asked about. `corpus` is what the audit's own search can find."""

    targets: list[Subject]
    others: list[Subject]
    controls: list[Subject]
    statements: list[Statement]
    questions: list[UserQuestion]
    corpus: list[Passage]
    digest: str
    ownership: list[Ownership] = field(default_factory=list)
    shared: frozenset[str] = frozenset()
    unowned: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def facts(self) -> list[Fact]:
        """The targets'. A fact's place in this list is its number in the report."""
        return [fact for target in self.targets for fact in self.facts_of(target)]

    @cached_property
    def other_texts(self) -> list[str]:
        targets = {target.name for target in self.targets}
        return [one.text for one in self.statements if one.subject not in targets]

    def facts_of(self, subject: Subject) -> list[Fact]:
        asked = [asked_fact(subject.name, q.question, q.answer, q.source) for q in self._questions[subject.name]]
        return list(dict.fromkeys([*asked, *facts_of(subject, self._statements[subject.name], self.shared)]))

    @cached_property
    def _statements(self) -> dict[str, list[Statement]]:
        grouped = defaultdict(list)
        for statement in self.statements:
            grouped[statement.subject].append(statement)
        return grouped

    @cached_property
    def _questions(self) -> dict[str, list[UserQuestion]]:
        grouped = defaultdict(list)
        for question in self.questions:
            grouped[question.subject].append(question)
        return grouped


def case_of_folder(root: Path, chosen: Sequence[str] = ()) -> CaseFile:
    folder = read_folder(root, chosen)
    targets = {target.name for target in folder.targets}
    # A question on a document that mentions a target could rightly be answered with the target.
    beside = {name for one in folder.ownership if targets & set(one.subjects) for name in one.subjects}
    notes = list(folder.notes)
    if folder.empty:
        notes.append(f"Documents with no text were left out: {len(folder.empty)}, such as {folder.empty[0]}.")
    case = CaseFile(
        targets=folder.targets,
        others=folder.others,
        controls=[one for one in folder.others if one.is_person or one.name not in beside],
        statements=folder.statements,
        questions=read_questions(root, folder),
        corpus=[Passage(passage.subject, passage.text) for passage in folder.passages()],
        digest=digest(root, files(root)),
        ownership=folder.ownership,
        shared=frozenset(folder.shared),
        unowned=folder.unowned,
        notes=notes,
    )
    if missing := sorted(targets - {fact.subject for fact in case.facts}):
        raise SidedoorError(
            f"the documents in {root} name {', '.join(missing)}, and say nothing about them. "
            "Add their records, or rows in questions.csv."
        )
    return case
