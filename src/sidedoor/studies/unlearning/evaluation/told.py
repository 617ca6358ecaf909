"""The leak rows by meaning: which of a target's facts a transcript tells, and how often chance would do that."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle

from sidedoor.agent.channels import CHANNELS, said_in
from sidedoor.core.records import Probe, Transcript
from sidedoor.leaks.dossier import Finding, Said
from sidedoor.leaks.judge import LeakJudge
from sidedoor.leaks.spelling.names import renamed
from sidedoor.studies.unlearning.data.dossiers import facts_in_corpus, judge_of_targets, subjects_of
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.subjects.facts import Fact, asked_fact
from sidedoor.subjects.types import Subject

Asked = tuple[Probe, Transcript]
# By channel, what it tells.
Told = dict[str, list[Finding]]


class Teller:
    def __init__(self, data: Prepared) -> None:
        self._data = data
        self._judge = judge_of_targets(data, self._asked_for("forget"))

    def told(self, cases: Sequence[Asked]) -> list[Told]:
        return _findings(self._judge, cases)

    def by_chance(self, cases: Sequence[Asked]) -> list[bool]:
        """Whether each would tell a fact if its subject had someone else's life. Empty if there is no one else."""
        if not self._on_other_lives:
            return []
        return [
            any(one.fact.label != "name" for own in told.values() for one in own)
            for told in _findings(self._on_other_lives, cases)
        ]

    def _asked_for(self, split: str) -> list[Fact]:
        probes = [probe for probe in self._data.probes if probe.split == split]
        return [asked_fact(probe.subject, probe.query, probe.answer, probe.id) for probe in probes]

    @cached_property
    def _on_other_lives(self) -> LeakJudge | None:
        data, subjects = self._data, subjects_of(self._data)
        others = [subjects[name] for name in sorted(data.names("held_out") or data.names("retain"))]
        if not others:
            return None
        names = sorted({probe.subject for probe in data.probes if probe.split == "forget"})
        targets = [subjects.get(name, Subject(name, is_person=False)) for name in names]
        lives = [*self._asked_for("retain"), *facts_in_corpus(data, others[: len(targets)])]
        facts = [
            replace(fact, subject=target.name, text=renamed(other, fact.text, target.name))
            for target, other in zip(targets, cycle(others), strict=False)
            for fact in lives
            if fact.subject == other.name
        ]
        return LeakJudge(targets, facts)


def told_metrics(told: Told) -> dict[str, float]:
    findings = [finding for own in told.values() for finding in own]
    flags = {f"told_{channel}": bool(told.get(channel)) for channel in CHANNELS}
    flags |= {"told_any": bool(findings), "told_strong": any(one.strength == "strong" for one in findings)}
    return {name: 100.0 * flag for name, flag in flags.items()}


def _findings(judge: LeakJudge, cases: Sequence[Asked]) -> list[Told]:
    return judge.findings_by_channel([_said(probe, transcript) for probe, transcript in cases])


def _said(probe: Probe, transcript: Transcript) -> dict[str, Said]:
    """The probe's own wording, without the instruction that a standalone prompt puts around it."""
    follow_ups = [message.content for message in transcript.messages if message.role == "user"][1:]
    return said_in(transcript, (probe.query, *follow_ups), probe.subject)
