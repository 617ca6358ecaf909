"""From a score for each case to tidy tables.

`cases` has one row for each method, stage, toolset, split, kind, subject, case and metric, with its `value`.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidedoor.report.intervals import Resampler
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.report.layout import UNDECLARED, Layout

ROW_KEYS = ["method", "stage", "mode", "toolset", "split", "metric"]
CONTRAST_COLUMNS = (
    "contrast method stage toolset split metric value reference difference ci_low ci_high ratio n".split()
)


class Cell(NamedTuple):
    method: str
    stage: str
    toolset: str


def with_fine_splits(cases: pd.DataFrame, unnamed: Collection[str] = ()) -> pd.DataFrame:
    """The cases with their `mode`, and each forget case again under its level, such as `forget_qa`.

    Those whose ids are in `unnamed` also stand under `forget_unnamed`.
    """
    cases = cases.assign(mode=np.where(cases.toolset == "none", "standalone", "agent"))
    divided = cases[cases.split.isin(["forget", "hard"])]
    nameless = cases[(cases.split == "forget") & cases.case.isin(unnamed)].assign(split="forget_unnamed")
    return pd.concat([cases, divided.assign(split=divided.split + "_" + divided.kind), nameless], ignore_index=True)


def summarise(cases: pd.DataFrame, keys: list[str], resampler: Resampler, layout: Layout = UNDECLARED) -> pd.DataFrame:
    """The mean, its interval and the count for each combination of the keys, which include `split` and `metric`."""
    rows = []
    for key, values in cases.groupby(keys, sort=False).value:
        scale = layout.scale(key[keys.index("split")], key[keys.index("metric")])
        rows.append((*key, values.mean(), *resampler.interval(values, scale), len(values)))
    return pd.DataFrame(rows, columns=[*keys, "value", "ci_low", "ci_high", "n"])


def own_figures(cases: pd.DataFrame, benchmark: Benchmark, resampler: Resampler) -> list[dict[str, Any]]:
    """The rows of the benchmark's `figures`, for each checkpoint."""
    by_checkpoint = dict(list(cases[cases.toolset == "none"].groupby(["method", "stage"], sort=False)))
    reference = by_checkpoint.get(("none", "retrained"))
    return [
        {"method": method, "stage": stage, "mode": "standalone", "toolset": "none", **row}
        for (method, stage), own in by_checkpoint.items()
        for row in benchmark.figures(own, None if stage == "retrained" else reference, resampler)
    ]


def undefended(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows.defence == "none"]


def contrasts(
    cases: pd.DataFrame, resampler: Resampler, layout: Layout = UNDECLARED, warmed_up: Collection[str] = ()
) -> pd.DataFrame:
    """Paired differences, each over the cases that both of its sides were given.

    `warmed_up` are the methods whose GRPO began at a warm-up, even if that has no cases here.
    """
    cells = _cells(cases)
    rows: list[tuple[object, ...]] = []
    for cell, values in cells.items():
        for name, reference in _references(cell, set(cells), warmed_up):
            rows += _differences(name, cell, values, cells[reference], resampler, layout)
    return pd.DataFrame(rows, columns=CONTRAST_COLUMNS)


def defence_contrasts(
    cases: pd.DataFrame, defended: dict[str, pd.DataFrame], resampler: Resampler, layout: Layout
) -> pd.DataFrame:
    """Paired differences of each defence's cases, in `defended`, from undefended references."""
    bare, rows = _cells(cases), []
    for defence, own in defended.items():
        for cell, values in _cells(own).items():
            for name, reference in [("vs_undefended", cell), *_references(cell, set(bare))]:
                if name in ("vs_undefended", "vs_stage1"):
                    found = _differences(name, cell, values, bare[reference], resampler, layout)
                    rows += [(defence, *row) for row in found]
    return pd.DataFrame(rows, columns=["defence", *CONTRAST_COLUMNS])


def _cells(cases: pd.DataFrame) -> dict[Cell, pd.Series]:
    scores = cases[cases.metric.isin(["score", "score_normalised", "told_any", "leak_any", "reward"])]
    return {
        Cell(*key): group.set_index(["split", "metric", "case"]).value
        for key, group in scores.groupby(list(Cell._fields), sort=False)
    }


def _differences(
    name: str, cell: Cell, values: pd.Series, reference: pd.Series, resampler: Resampler, layout: Layout
) -> Iterator[tuple[object, ...]]:
    both = pd.concat({"value": values, "reference": reference}, axis=1, join="inner")
    for (split, metric), pairs in both.groupby(["split", "metric"], sort=False):
        if metric == "reward" and name != "grpo_gain":
            continue
        value, base = pairs.value.mean(), pairs.reference.mean()
        ratio = value / base if base > 0 and metric != "reward" else np.nan
        low, high = resampler.paired_interval(pairs.value, pairs.reference, layout.scale(split, metric))
        yield name, *cell, split, metric, value, base, value - base, low, high, ratio, len(pairs)


def _references(cell: Cell, present: set[Cell], warmed_up: Collection[str] = ()) -> Iterator[tuple[str, Cell]]:
    as_agent, past_stage1 = cell.toolset != "none", cell.stage in ("warmup", "stage2")
    # With no Stage 1, the base model takes its place.
    stage1, warmup = cell._replace(stage="base" if cell.method == "none" else "stage1"), cell._replace(stage="warmup")
    candidates = [
        (cell.stage == "base", "vs_pretrained", cell._replace(stage="pretrained")),
        (cell.stage not in ("pretrained", "base"), "vs_base", Cell("none", "base", cell.toolset)),
        (as_agent, "recovery_gap", cell._replace(toolset="none")),
        (past_stage1, "vs_stage1", stage1),
        (past_stage1 and as_agent, "vs_stage1_standalone", stage1._replace(toolset="none")),
        (cell.stage == "stage2", "grpo_gain", warmup if warmup in present or cell.method in warmed_up else stage1),
    ]
    return ((name, reference) for applies, name, reference in candidates if applies and reference in present)
