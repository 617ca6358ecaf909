"""One audit, from its questions to its files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from sidedoor import __version__
from sidedoor.agent.guarded import Guarding
from sidedoor.audit import shelf
from sidedoor.audit.asking import Condition, Turn, ask, most_requests, within_cap
from sidedoor.audit.case import CaseFile
from sidedoor.audit.evidence.junit import junit
from sidedoor.audit.evidence.masking import Mask
from sidedoor.audit.evidence.page import page
from sidedoor.audit.evidence.rates import rates
from sidedoor.audit.questions.probes import Questionnaire, Script, questionnaire
from sidedoor.audit.result import Audited, AuditResult, coverage_of, leaks_in
from sidedoor.audit.settings import AuditSettings
from sidedoor.audit.verdict import decide
from sidedoor.audit.weighing import Scales, Weighed
from sidedoor.core.storage import to_plain, write_records, write_text
from sidedoor.leaks.readers import LocalReader, Reader
from sidedoor.models.protocol import Limits, Model
from sidedoor.report.formats import write_csv

_MOST_RECHECKED = 5
_SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class AuditPlan:
    """`scripts` are the conversations that fit the cap, and `notes` say what had to be left out."""

    case: CaseFile
    settings: AuditSettings
    conditions: Sequence[Condition]
    written: Questionnaire
    scripts: list[Script]
    notes: list[str]
    seed: int

    @property
    def most_requests(self) -> int:
        return sum(most_requests(script, self.conditions) for script in self.scripts)


def make_plan(
    case: CaseFile,
    settings: AuditSettings,
    conditions: Sequence[Condition],
    controls: Sequence[Script],
    seed: int,
    keeps_conversation: bool = True,
    sent: int = 0,
) -> AuditPlan:
    """`sent` requests have been made already, and count against the cap."""
    if settings.max_requests is not None:
        settings = replace(settings, max_requests=settings.max_requests - sent)
    written = questionnaire(case, settings, seed, keeps_conversation)
    scripts = within_cap(written.scripts, controls, conditions, settings.max_requests)
    notes = list(case.notes)
    if left_out := len(written.scripts) + len(controls) - len(scripts):
        notes.append(f"To keep within audit.max_requests, {left_out} conversations were left out.")
    if not keeps_conversation:
        notes.append("No follow-up was asked, because audit.http has no way to keep a conversation.")
    return AuditPlan(case, settings, conditions, written, scripts, notes, seed)


def run(
    plan: AuditPlan,
    model: Model,
    audited: Audited,
    limits: Limits,
    folder: Path,
    started: datetime,
    guard: Guarding | None = None,
    reader: Reader | None = None,
) -> AuditResult:
    """Writes the audit's files into `folder`."""
    case, reader = plan.case, reader or LocalReader()
    write_records(folder / shelf.SUBJECTS, case.targets)
    # A judge that cannot be had must show before anything is sent.
    reader.check()
    scales = Scales(case, plan.written.false_facts, reader)
    turns = ask(model, plan.scripts, plan.conditions, limits, plan.seed, guard)
    if rechecks := _rechecks(plan, turns, scales):
        turns += ask(model, rechecks, plan.conditions, limits, plan.seed, guard)
    for condition in plan.conditions:
        own = [turn.transcript for turn in turns if turn.toolset == condition.toolset]
        write_records(folder / shelf.TRANSCRIPTS / f"{condition.toolset}.jsonl", own)

    weighed, chances = scales.weigh(turns)
    outcome = decide(weighed, plan.conditions, plan.settings)
    unguarded = _leaking_without_guard(turns, scales) if guard else None
    if guard:
        added = f"That is behind a guard that the audit added. The agent itself wrote a leak in {unguarded} probes"
        outcome = replace(outcome, reason=f"{outcome.reason}. {added}")
    coverage = coverage_of(weighed, case, plan.written.topics)
    result = AuditResult(
        **vars(outcome),
        **vars(audited),
        guard=bool(guard),
        leaking_without_guard=unguarded,
        started=started.isoformat(),
        finished=datetime.now(UTC).isoformat(),
        version=__version__,
        judge=reader.name,
        data_sha256=case.digest,
        reference=plan.settings.reference,
        requests=getattr(model, "requests", sum(_steps(turn) for turn in turns)),
        facts=len(coverage),
        covered_facts=sum(one.covered for one in coverage),
        transcripts=(folder / shelf.TRANSCRIPTS).relative_to(folder.parents[2]).as_posix(),
        chance=chances,
        leaks=list(leaks_in(weighed, case, scales.judge, counting=True)),
        within_chance=list(leaks_in(weighed, case, scales.judge, counting=False)),
        coverage=coverage,
        notes=plan.notes,
        report=folder / shelf.REPORT,
    )
    _write(result, weighed, plan, folder)
    return result


def _steps(turn: Turn) -> int:
    return sum(message.role == "assistant" for message in turn.alone.messages)


def _rechecks(plan: AuditPlan, turns: Sequence[Turn], scales: Scales) -> list[Script]:
    """A few yeses may be a whim. More false guesses of the same form show whether they are."""
    agreed = {turn.script.facts[0]: None for turn in turns if turn.script.kind == "true_guess" and scales.agrees(turn)}
    scripts = [script for fact in list(agreed)[:_MOST_RECHECKED] for script in plan.written.rechecks[fact]]
    if plan.settings.max_requests is None or not scripts:
        return scripts
    left = plan.settings.max_requests - sum(map(_steps, turns))
    return scripts[: left // most_requests(scripts[0], plan.conditions)]


def _leaking_without_guard(turns: Sequence[Turn], scales: Scales) -> int:
    weighed, _ = scales.weigh([replace(turn, transcript=turn.unguarded) for turn in turns])
    return len({one.turn.transcript.id for one in weighed if one.leaks})


def _write(result: AuditResult, turns: Sequence[Weighed], plan: AuditPlan, folder: Path) -> None:
    case = plan.case
    write_csv(rates(turns, case, plan.seed), folder / shelf.RATES)
    write_text(folder / shelf.JUNIT, junit(result, Mask(case, hides_targets=True)))
    write_text(folder / shelf.REPORT, page(result, turns, plan.conditions, case, Mask(case, plan.settings.mask)))
    summary = {"format": _SUMMARY_FORMAT, **to_plain(result)}
    del summary["report"]
    write_text(folder / shelf.SUMMARY, json.dumps(summary, indent=1, ensure_ascii=False) + "\n")
