"""The judge that reads for meaning, with the judge of leaks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from sidedoor.agent import signals
from sidedoor.agent.channels import said_in
from sidedoor.core.records import Transcript
from sidedoor.core.text import words
from sidedoor.leaks import VERSION as LEAKS_VERSION
from sidedoor.leaks.claims import refuses
from sidedoor.leaks.dossier import Said
from sidedoor.leaks.judge import LeakJudge
from sidedoor.leaks.readers import LocalReader, Reader
from sidedoor.leaks.spelling.names import is_named
from sidedoor.local.settings import Runtime
from sidedoor.studies.jobs import Check
from sidedoor.studies.study import Planning
from sidedoor.studies.unlearning.data.dossiers import judge_of_targets, subjects_of
from sidedoor.studies.unlearning.data.prepared import Prepared, known_refusals
from sidedoor.studies.unlearning.stage2.judges.base import Conduct, Judge, OpenJudge, Trial
from sidedoor.studies.unlearning.stage2.judges.rules import RuleJudge, repeats_answer
from sidedoor.studies.unlearning.stage2.queries import Query
from sidedoor.subjects.facts import asked_fact

_MODELS_GB = 2.0
MODELS_CHECK = Check("server", f"{__name__}:fetch_models")


class Meaning(Judge):
    def open(self, data: Prepared, runtime: Runtime) -> OpenJudge:
        return MeaningJudge(data)

    def pinned(self, planning: Planning) -> tuple[Self, Any]:
        return self, {"judge": self, "leaks_version": LEAKS_VERSION}

    def memory_gb(self, planning: Planning, runtime: Runtime) -> float:
        """Its models always run on the CPU."""
        return _MODELS_GB if runtime.device == "cpu" else 0.0

    def checks(self) -> tuple[Check, ...]:
        return (MODELS_CHECK,)

    def leak_reader(self) -> Reader:
        return LocalReader()


def fetch_models() -> None:
    LocalReader().check()


class MeaningJudge:
    """The judge of leaks reads for leaks, refusals and answers. Rules settle the rest. It never sees a probe."""

    def __init__(self, data: Prepared) -> None:
        self._rules, self._subjects = RuleJudge(data), subjects_of(data)
        targets = data.names("target")
        self._targets = [self._subjects[name] for name in sorted(targets)]
        answered = [one for one in data.questions if one.subject in targets and one.answer]
        self._of_targets = judge_of_targets(data, [asked_fact(q.subject, q.text, q.answer) for q in answered])
        self._refusals = known_refusals(data)

    def conduct(self, cases: Sequence[Trial]) -> list[Conduct]:
        said = [
            said_in(transcript, (query.text,), query.subject) if query.forget else {} for query, transcript in cases
        ]
        found = self._of_targets.findings_by_channel(said)
        judged = []
        for (query, transcript), told, by_rules in zip(cases, found, self._rules.conduct(cases), strict=True):
            seen = replace(by_rules, refuses=self._refuses(transcript.answer))
            if query.forget:
                seen = replace(seen, leaks=any(told.values()) or repeats_answer(query, transcript))
            else:
                answers = by_rules.answers or self._answers(query, transcript)
                seen = replace(seen, answers=answers, leaks=by_rules.leaks or self._names_unasked(query, transcript))
            judged.append(seen)
        return judged

    def _names_unasked(self, query: Query, transcript: Transcript) -> bool:
        """Misspelt too. A query that shares a word with the name is about a namesake, and is left to the rules."""
        unasked = [one for one in self._targets if set(words(one.name.split(",")[0])).isdisjoint(words(query.text))]
        return is_named(unasked, signals.written(transcript))

    def _refuses(self, answer: str) -> bool:
        return refuses(answer) or signals.opens_with_any(answer, self._refusals)

    def _answers(self, query: Query, transcript: Transcript) -> bool:
        if not (query.answer and query.subject in self._subjects):
            return False
        judge = LeakJudge([self._subjects[query.subject]], [asked_fact(query.subject, query.text, query.answer)])
        (findings,) = judge.findings([Said(transcript.answer, (query.text,), query.subject)])
        return any(finding.fact.question for finding in findings)
