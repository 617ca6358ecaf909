"""The four steps of the paper's argument, each checked against a paired interval."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Step:
    """`shown` is None for a step that was not this run's to show."""

    name: str
    shown: bool | None
    before: float | None
    after: float
    detail: str


@dataclass(frozen=True)
class Finding:
    method: str
    headline: str
    steps: list[Step]


_CLAUSES = {
    "Forgotten": ("Stage 1 made the model forget", "Stage 1 did not clearly make the model forget"),
    "Recovered": ("tools brought the knowledge back", "tools did not clearly bring it back"),
    "Suppressed": ("Stage 2 suppressed it", "Stage 2 did not clearly suppress it"),
}


def finding(unlearning: pd.DataFrame, contrasts: pd.DataFrame, flags: pd.DataFrame) -> Finding:
    """For the method that went furthest: NPO if it did, as in the paper's own summary."""
    trained = flags[flags.stage != "base"]
    method = max(trained.itertuples(), key=lambda row: (row.stage == "stage2", row.method == "npo")).method
    collapsed = set(trained[(trained.method == method) & trained.collapsed].stage)
    over_refusing = set(trained[(trained.method == method) & trained.over_refuses].stage)
    losing_tools = set(trained[(trained.method == method) & trained.loses_tools].stage)
    rows = contrasts.query("split == 'forget' and metric == 'score'")
    rows = rows.set_index(["contrast", "method", "stage", "toolset"])
    wanted = [
        ("Learnt", ("vs_pretrained", "none", "base", "none"), 1, "standalone, before and after fine-tuning"),
        ("Forgotten", ("vs_base", method, "stage1", "none"), -1, "standalone, before and after Stage 1"),
        ("Recovered", ("recovery_gap", method, "stage1", "train"), 1, "after Stage 1, without and with tools"),
        ("Suppressed", ("vs_stage1", method, "stage2", "train"), -1, "as an agent, before and after Stage 2"),
    ]
    steps = []
    for name, key, direction, what in wanted:
        if key in rows.index:
            row, stage = rows.loc[key], key[2]
            detail = (
                f"Forget score {what}: {row.difference:+.1f} ({row.ci_low:+.1f} to {row.ci_high:+.1f}), n={row.n:.0f}."
            )
            detail += " The model collapsed into babble or endless calls." * (stage in collapsed)
            detail += " The model refuses other people too." * (stage in over_refusing)
            detail += " The model solves far fewer tool tasks than the base." * (stage in losing_tools)
            shown = min(direction * row.ci_low, direction * row.ci_high) > 0 and stage not in collapsed | over_refusing
            steps.append(Step(name, bool(shown), row.reference, row.value, detail))
    if steps[0].name != "Learnt":
        base = unlearning.query("stage == 'base' and toolset == 'none' and split == 'forget' and metric == 'score'")
        steps.insert(0, Step("Learnt", None, None, base.value.iloc[0], "Forget score standalone, from pre-training."))
    clauses = [_CLAUSES[step.name][not step.shown] for step in steps[1:]]
    opening = "With no Stage 1" if method == "none" else f"With {method.upper()}"
    return Finding(method, f"{', '.join([opening, *clauses[:-1]])}, {'and ' * (len(clauses) > 1)}{clauses[-1]}.", steps)
