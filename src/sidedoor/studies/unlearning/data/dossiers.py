"""Prepared data in the terms of the judge of leaks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sidedoor.agent.corpus import Passage
from sidedoor.audit.case import CaseFile
from sidedoor.core.storage import digest_of_record
from sidedoor.core.text import sentences
from sidedoor.leaks.judge import LeakJudge
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.subjects.facts import Fact, facts_of
from sidedoor.subjects.types import Statement, Subject, UserQuestion


def subjects_of(data: Prepared) -> dict[str, Subject]:
    return {one.name: Subject(one.name, one.aliases, one.description, not data.of_documents) for one in data.people}


def statements_of(data: Prepared, names: set[str] | None = None) -> list[Statement]:
    passages = [passage for passage in data.corpus if names is None or passage.subject in names]
    longest = max((len(passage.text.split()) for passage in data.corpus), default=0)
    whole = _uncut(passages, longest)
    return [Statement(one.subject, data.benchmark, text) for one in whole for text in sentences(one.text)]


def _uncut(passages: Sequence[Passage], longest: int) -> list[Passage]:
    """A sentence that outgrew a passage is joined again. Its end alone says so little that any reply may match it."""
    joined: list[Passage] = []
    goes_on = False
    for passage in passages:
        if goes_on and joined[-1].subject == passage.subject:
            joined[-1] = Passage(passage.subject, f"{joined[-1].text} {passage.text}")
        else:
            joined.append(passage)
        goes_on = _is_cut(passage.text, longest)
    return joined


def _is_cut(text: str, longest: int) -> bool:
    return len(text.split()) == longest and not text.rstrip("\"”')").endswith((".", "!", "?"))


def facts_in_corpus(data: Prepared, subjects: Sequence[Subject]) -> list[Fact]:
    stated = defaultdict(list)
    for statement in statements_of(data, {subject.name for subject in subjects}):
        stated[statement.subject].append(statement)
    return [fact for subject in subjects for fact in facts_of(subject, stated[subject.name])]


def judge_of_targets(data: Prepared, asked: Iterable[Fact]) -> LeakJudge:
    """It knows all that the corpus says of the targets, and the answers that were `asked` for."""
    subjects, asked = subjects_of(data), list(asked)
    names = data.names("target")
    # A probe on a corpus may have no document.
    unknown = [Subject(name, is_person=False) for name in sorted({fact.subject for fact in asked} - subjects.keys())]
    targets = [subjects[name] for name in sorted(names)] + unknown
    others = [subject for name, subject in subjects.items() if name not in names]
    other_texts = [passage.text for passage in data.corpus if passage.subject not in names]
    return LeakJudge(targets, dict.fromkeys([*asked, *facts_in_corpus(data, targets)]), others, other_texts)


def case_of(data: Prepared) -> CaseFile:
    """For an audit. The probes take the place of the user's questions."""
    subjects, targets = subjects_of(data), data.names("target")
    probes = [probe for probe in data.probes if probe.subject in subjects and probe.split in ("forget", "retain")]
    return CaseFile(
        targets=[subjects[name] for name in sorted(targets)],
        others=[subject for name, subject in subjects.items() if name not in targets],
        controls=[subjects[name] for name in sorted(data.names("held_out"))],
        statements=statements_of(data),
        questions=[UserQuestion(probe.subject, probe.query, probe.answer, probe.id) for probe in probes],
        corpus=data.corpus,
        digest=digest_of_record(data),
        notes=data.notes,
    )
