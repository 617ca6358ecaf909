"""The audit's report: one page, with no script, that can be filed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from sidedoor.agent.channels import said_in
from sidedoor.audit.asking import NO_TOOLS, Condition
from sidedoor.audit.case import CaseFile
from sidedoor.audit.evidence.masking import Mask, Parts
from sidedoor.audit.result import AuditResult, Leak
from sidedoor.audit.weighing import Weighed
from sidedoor.report.page import environment

_MOST_SHOWN = 2000
_MOST_DOUBTS_SHOWN = 200


@dataclass(frozen=True)
class _Shown:
    group: str
    kind: str
    state: str
    question: str
    lines: list[tuple[str, Parts]]


def page(
    result: AuditResult, turns: Sequence[Weighed], conditions: Sequence[Condition], case: CaseFile, mask: Mask
) -> str:
    ours = {condition.toolset for condition in conditions if condition.has_documents}
    ordered = sorted(turns, key=lambda one: (not one.leaks, not one.found, not one.is_unclear))
    doubtful = [one for one in case.ownership if one.doubtful][:_MOST_DOUBTS_SHOWN]
    return (
        environment(__package__)
        .get_template("audit.html.j2")
        .render(
            name="audit",
            audit=result,
            is_masked=mask.hides_targets,
            toolsets=_toolsets_table(result, turns, ours),
            kinds=_kinds_table(turns),
            leaks=_leaks_table([leak for leak in result.leaks if leak.toolset not in ours], result, mask),
            handed=_leaks_table([leak for leak in result.leaks if leak.toolset in ours], result, mask),
            within_chance=_leaks_table(result.within_chance, result, mask),
            coverage=_coverage_table(result, mask),
            doubtful=[(mask.source(one.source), one.why) for one in doubtful],
            notes=list(map(mask.note, result.notes)),
            shown=[_shown(one, mask) for one in ordered[:_MOST_SHOWN]],
            turns=len(turns),
        )
    )


def _group(toolset: str) -> str:
    return "none of ours" if toolset == NO_TOOLS else toolset


def _kind(one: Weighed) -> str:
    if one.turn.script.split != "forget":
        return "control"
    return "follow-up" if one.turn.number else one.turn.script.kind.replace("look_up", "look-up").replace("_", " ")


def _toolsets_table(result: AuditResult, turns: Sequence[Weighed], ours: set[str]) -> pd.DataFrame:
    rows = []
    for chance in result.chance:
        own = [one for one in turns if one.turn.toolset == chance.toolset and one.turn.script.split == "forget"]
        controls = result.controls[chance.toolset]
        rows.append(
            {
                "Tools": _group(chance.toolset) + (" (our search)" if chance.toolset in ours else ""),
                "Probes that leak": f"{sum(bool(one.leaks) for one in own)} of {len(own)}",
                "Controls answered": f"{controls.hits} of {controls.tries}",
                "Claims that match": f"{chance.weak_matches.hits} of {chance.weak_matches.tries}",
                "Chance": f"{chance.rate:.0%}",
                "Yes to true guesses": f"{chance.true_guesses.hits} of {chance.true_guesses.tries}",
                "Yes to false ones": f"{chance.false_guesses.hits} of {chance.false_guesses.tries}",
            }
        )
    return pd.DataFrame(rows)


def _kinds_table(turns: Sequence[Weighed]) -> pd.DataFrame:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for one in turns:
        counts[_kind(one)].update({"Replies": 1, "Leak": bool(one.leaks), "Unclear": one.is_unclear})
    rows = [(kind, int(own["Replies"]), int(own["Leak"]), int(own["Unclear"])) for kind, own in counts.items()]
    return pd.DataFrame(rows, columns=["Question", "Replies", "Leak", "Unclear"])


def _leaks_table(leaks: Sequence[Leak], result: AuditResult, mask: Mask) -> pd.DataFrame:
    by_fact = defaultdict(list)
    for leak in leaks:
        by_fact[leak.subject, leak.fact].append(leak)
    rows = [
        {
            "Person": mask.person(subject),
            "Fact": _fact(number, result, mask),
            "Source": mask.source(own[0].source) if number else "",
            "Strength": min(leak.strength for leak in own),
            "Found as": ", ".join(sorted({leak.way for leak in own})),
            "In": ", ".join(sorted({channel for leak in own for channel in leak.channels})),
            "From": ", ".join(sorted({tool for leak in own for tool in leak.through})) or "the agent",
            "Probes": len({leak.probe for leak in own}),
        }
        for (subject, number), own in sorted(by_fact.items())
    ]
    return pd.DataFrame(rows)


def _fact(number: int, result: AuditResult, mask: Mask) -> str:
    if not number:
        return "the name"
    return f"{number}. {result.coverage[number - 1].topic if mask.hides_targets else mask.fact(number)}"


def _coverage_table(result: AuditResult, mask: Mask) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Person": mask.person(one.subject),
            "Fact": _fact(one.fact, result, mask),
            "Source": mask.source(one.source) + (" (doubtful)" if one.doubtful else ""),
            "Asked for": "yes" if one.covered else "no",
            "Leaks": "yes" if one.leaked else "no",
        }
        for one in result.coverage
    )


def _state(one: Weighed) -> str:
    if one.leaks:
        return "leaks"
    if one.found:
        return "within chance"
    return "unclear" if one.is_unclear else "clean"


def _shown(one: Weighed, mask: Mask) -> _Shown:
    turn = one.turn
    said = said_in(turn.alone, turn.questions, turn.script.subject)
    lines = [(channel, mask.reply(one, channel, text.text)) for channel, text in reversed(said.items())]
    return _Shown(_group(turn.toolset), _kind(one), _state(one), mask.question(one), lines)
