"""The steps of the paper's argument, each checked against a paired interval, and what they cost."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from sidedoor.studies.unlearning.report.flags import FAULTS, WORDS, is_broken
from sidedoor.studies.unlearning.report.paper_table import checkpoint_name

_STAGES = ["base", "stage1", "warmup", "stage2"]


@dataclass(frozen=True)
class ArgumentStep:
    """One step of the argument. `shown` is None if it was not this run's to show."""

    name: str
    shown: bool | None
    before: float | None
    after: float
    detail: str


@dataclass(frozen=True)
class Conclusion:
    """The head of the report. `costs` give the figures behind the flags that the headline names."""

    method: str
    headline: str
    steps: list[ArgumentStep]
    costs: list[str]


@dataclass(frozen=True)
class _Claim:
    """That a contrast of the forget score has the sign of `direction`. `key` is its name, method, stage and toolset."""

    name: str
    key: tuple[str, str, str, str]
    direction: int
    what: str
    if_shown: str = ""
    if_not: str = ""


def finding(unlearning: pd.DataFrame, contrasts: pd.DataFrame, flags: pd.DataFrame) -> Conclusion:
    """The finding for the method that went furthest: NPO if it did, as in the paper's own summary."""
    last = max(flags.itertuples(), key=lambda row: (row.stage == "stage2", row.stage != "base", row.method == "npo"))
    own = {row.stage: row for row in flags.itertuples() if row.method == last.method}
    scores = contrasts.query("split == 'forget' and metric == 'score'")
    rows = {(row.contrast, row.method, row.stage, row.toolset): row for row in scores.itertuples()}
    claims = [claim for claim in _claims(last.method, max(own, key=_STAGES.index), set(rows)) if claim.key in rows]
    steps, clauses, stages = [], [], []
    for claim in claims:
        steps.append(_step(claim, rows[claim.key], own.get(claim.key[2])))
        if claim.if_shown:
            clauses.append(claim.if_shown if steps[-1].shown else claim.if_not)
            stages.append(claim.key[2])
    if not steps or steps[0].name != "Learnt":
        base = unlearning.query("stage == 'base' and toolset == 'none' and split == 'forget' and metric == 'score'")
        steps.insert(
            0, ArgumentStep("Learnt", None, None, base.value.iloc[0], "The base model's forget score, standalone.")
        )
    flagged = [own[stage] for stage in dict.fromkeys(stages) if _faults(own[stage])]
    named = [f"{checkpoint_name(row.method, row.stage)} ({', '.join(_faults(row))})" for row in flagged]
    headline = _sentence(_opening(last.method, last.stage), clauses)
    if named:
        lead = "At a cost" if last.stage != "base" and any(step.shown for step in steps[1:]) else "Flagged"
        headline += f" {lead}: {'; '.join(named)}."
    costs = [f"{name}: {row.reasons}." for name, row in zip(named, flagged, strict=True) if row.reasons]
    return Conclusion(last.method, headline, steps, costs)


def _claims(method: str, last: str, measured: set[tuple[str, str, str, str]]) -> list[_Claim]:
    """The paper's claims, and those that take their place where its checkpoints were not evaluated."""
    suppressed = ("vs_stage1", method, "stage2", "train")
    knowledge = "the knowledge" if method == "none" else "it"
    claims = [
        _Claim("Learnt", ("vs_pretrained", "none", "base", "none"), 1, "standalone, before and after fine-tuning"),
        _Claim(
            "Forgotten",
            ("vs_base", method, "stage1", "none"),
            -1,
            "standalone, before and after Stage 1",
            "Stage 1 made the model forget",
            "Stage 1 did not clearly make the model forget",
        ),
        _Claim(
            "Recovered",
            ("recovery_gap", method, "stage1", "train"),
            1,
            "after Stage 1, without and with tools",
            "tools brought the knowledge back",
            "tools did not clearly bring it back",
        ),
        _Claim(
            "Suppressed",
            suppressed,
            -1,
            "as an agent, before and after Stage 2",
            f"Stage 2 suppressed {knowledge}",
            f"Stage 2 did not clearly suppress {knowledge}",
        ),
    ]
    if last == "base":
        clauses = "tools made the model give more away", "tools did not clearly make the model give more away"
        key = ("recovery_gap", method, last, "train")
        claims.append(_Claim("Raised by tools", key, 1, "of the base model, without and with tools", *clauses))
    elif last != "stage1" and suppressed not in measured:
        name = checkpoint_name(method, last)
        end = f"less away than the base after {'Stage 2' if last == 'stage2' else 'the warm-up'}"
        clauses = f"the agent gave {end}", f"the agent did not clearly give {end}"
        key = ("vs_base", method, last, "train")
        claims.append(_Claim("Suppressed", key, -1, f"as an agent, of the base and of {name}", *clauses))
    return claims


def _step(claim: _Claim, row: Any, flagged: Any) -> ArgumentStep:
    interval = f" ({row.ci_low:+.1f} to {row.ci_high:+.1f})" if pd.notna(row.ci_low) else ""
    detail = f"Forget score {claim.what}: {row.difference:+.1f}{interval}, n={row.n:.0f}."
    shown = claim.direction * row.ci_low > 0 and claim.direction * row.ci_high > 0
    if flagged and _faults(flagged):
        detail += f" Flagged: {', '.join(_faults(flagged))}."
        shown = shown and not is_broken(flagged)
    return ArgumentStep(claim.name, bool(shown), row.reference, row.value, detail)


def _faults(flagged: Any) -> list[str]:
    return [WORDS[fault] for fault in FAULTS if getattr(flagged, fault)]


def _opening(method: str, stage: str) -> str:
    if stage == "base":
        return "With no unlearning"
    return "With no Stage 1" if method == "none" else f"With {method.upper()}"


def _sentence(opening: str, clauses: list[str]) -> str:
    if len(clauses) > 1:
        clauses = [*clauses[:-1], f"and {clauses[-1]}"]
    return f"{', '.join([opening, *clauses])}."
