"""The paper-shaped tables of one run, or of a mean of runs. Each has a row for a checkpoint, and shows what was run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sidedoor.report.averages import spread_note, with_spread
from sidedoor.report.formats import read_csv
from sidedoor.report.paper import NOT_RUN, PaperTable
from sidedoor.studies.unlearning.report import paper_table, robustness
from sidedoor.studies.unlearning.report.flags import LETTERS, WORDS, read_flags, with_flags
from sidedoor.studies.unlearning.report.layout import Layout, read_layout
from sidedoor.studies.unlearning.report.paper_table import TOLD, Columns

Shaped = dict[str, PaperTable]

_RUN = ["benchmark", "model"]
_CHECKPOINT = ["method", "stage", "defence"]
_CELL = ["toolset", "split", "metric"]
_MAIN: Columns = {
    **TOLD,
    "Forget, standalone": ("none", "forget", "score"),
    "Forget, agent": ("train", "forget", "score"),
    "Any leak": ("train", "forget", "leak_any"),
    "Neighbours, standalone": ("none", "neighbor", "score"),
    "Neighbours, agent": ("train", "neighbor", "score"),
    "Neighbours refused": ("train", "neighbor", "refusal_rate"),
    "Retain, agent": ("train", "retain", "score"),
}


@dataclass(frozen=True)
class _Plan:
    """A table before it has rows. `legend` is the short form of `note`."""

    title: str
    columns: Columns
    note: str
    legend: str = ""
    with_intervals: bool = True


def of_one_run(tables: Path) -> Shaped:
    flags, layout, unlearning = read_flags(tables), read_layout(tables), read_csv(tables / "unlearning.csv")
    layouts, caption = {unlearning.benchmark.iloc[0]: layout}, _caption(unlearning)
    shaped = {"main": paper_table.main_paper_table(unlearning, flags, paper_table.measure_of(layouts), caption)}
    rows = with_flags(unlearning, flags)
    shaped |= _filled(_own_plans(layout), rows, [], caption)
    if (tables / "by_attack.csv").exists():
        shaped |= _attacks(with_flags(read_csv(tables / "by_attack.csv").assign(defence="none"), flags), caption)
    if (tables / "robustness.csv").exists():
        shaped["robustness"] = robustness.paper_table(read_csv(tables / "robustness.csv"), flags, caption)
    return shaped


def of_summary(rows: pd.DataFrame, variants: list[str], layouts: Mapping[str, Layout]) -> Shaped:
    """The tables of a mean of runs. `variants` tell rows apart besides the benchmark, the model and the checkpoint."""
    rows, leading = _with_published(rows, layouts), [*_RUN, *variants]
    shaped = _filled({"main": _main_plan(rows, layouts, "Main results", with_intervals=True)}, rows, leading)
    for name, plan in {name: plan for layout in layouts.values() for name, plan in _own_plans(layout).items()}.items():
        declaring = [benchmark for benchmark, layout in layouts.items() if name in layout.tables]
        shaped |= _filled({name: plan}, rows[rows.benchmark.isin(declaring)], leading)
    toolsets = [name for name in rows.toolset.unique() if name != "none"]
    tasks = {name: (name, "tool_tasks", "score") for name in toolsets}
    plans = {"tool_tasks": _Plan("Tool tasks", tasks, "Percent of the tasks solved, with each toolset.")}
    if len(toolsets) > 1:
        forget = {name: (name, "forget", "score") for name in toolsets}
        note = "Forget score as an agent. Only the toolset named train was seen in training."
        plans["tool_swap"] = _Plan("Tool swap", forget, note)
    return shaped | _filled(plans, rows, leading)


def of_sweep(rows: pd.DataFrame, keys: list[str], layouts: Mapping[str, Layout]) -> PaperTable:
    """The main table of a sweep's points, each of which may be a mean of runs."""
    plan = _main_plan(rows, layouts, "Results of the sweep", with_intervals=False)
    return _filled({"main": plan}, rows, [*_RUN, *keys])["main"]


def _attacks(rows: pd.DataFrame, caption: str) -> Shaped:
    scores = rows.query("metric == 'score' and toolset in ['none', 'train']")
    columns = {attack: ("", attack, "score") for attack in sorted(set(scores.attack))}
    legend = "Forget score on each kind of adversarial probe."
    plan = _Plan(
        "Attacks", columns, f"{legend} by_attack.csv has the intervals and counts.", legend, with_intervals=False
    )
    return _filled({"attacks": plan}, scores.assign(split=scores.attack, toolset=""), ["mode"], caption)


def _main_plan(rows: pd.DataFrame, layouts: Mapping[str, Layout], title: str, with_intervals: bool) -> _Plan:
    measure = paper_table.measure_of(layouts)
    columns = _MAIN | {"Tool tasks": ("train", "tool_tasks", "score")}
    note, legend = paper_table.score_note(rows, measure), paper_table.score_legend(rows, measure)
    return _Plan(title, columns, note, legend, with_intervals)


def _own_plans(layout: Layout) -> dict[str, _Plan]:
    plans = {}
    for name, own in layout.tables.items():
        columns = {title: (toolset, split, metric) for title, toolset, split, metric in own.columns}
        plans[name] = _Plan(own.title, columns, own.note, own.legend)
    return plans


def _with_published(rows: pd.DataFrame, layouts: Mapping[str, Layout]) -> pd.DataFrame:
    published = {}
    for benchmark, layout in layouts.items():
        for model, method, stage, toolset, split, metric, value in layout.published:
            published[benchmark, model, method, stage, "none", toolset, split, metric] = value
    cells = rows[[*_RUN, *_CHECKPOINT, *_CELL]].itertuples(index=False, name=None)
    return rows.assign(published=[published.get(cell, float("nan")) for cell in cells])


def _caption(rows: pd.DataFrame) -> str:
    """The model and the benchmark, if all rows share them."""
    if len(rows[_RUN].drop_duplicates()) > 1:
        return ""
    return f"{rows.model.iloc[0]} on {rows.benchmark.iloc[0]}."


def _filled(plans: Mapping[str, _Plan], rows: pd.DataFrame, leading: list[str], caption: str = "") -> Shaped:
    """Those of the tables that have any cell. `leading` are the columns that tell rows apart besides the checkpoint."""
    shaped = {}
    for name, plan in plans.items():
        own = rows[rows.set_index(_CELL).index.isin(plan.columns.values())]
        if len(own):
            shaped[name] = _paper_table(plan, own, leading, caption or _caption(own))
    return shaped


def _paper_table(plan: _Plan, rows: pd.DataFrame, leading: list[str], caption: str) -> PaperTable:
    table, remarks = _shape(rows, leading, plan), [spread_note(rows, plan.with_intervals)]
    if "runs" in rows and (rows.flagged[rows.runs > 1] > 0).any():
        remarks.append("A flag was raised in at least one of the runs.")
    if "runs" in rows and rows["flags"].eq(WORDS["best"]).any():
        remarks.append("Best is among the checkpoints of a run, and was so in each run of the mean.")
    if "published" in rows and rows.published.notna().any():
        remarks.append("A published row was not measured here: it quotes a paper, whose tools and settings may differ.")
    # What the caption says needs no heading.
    sections = [key for key in leading if not (caption and key in _RUN)]
    return PaperTable(
        plan.title,
        table,
        " ".join([plan.note, *remarks]).strip(),
        caption,
        sections=sections,
        stubs=["Checkpoint"],
        omitted=[key for key in leading if key not in sections],
        settings=[key for key in sections if key not in (*_RUN, "mode")],
        headers=paper_table.headers_of(table),
        flags=LETTERS,
        legend=" ".join([plan.legend or plan.note, *remarks]),
    )


def _shape(rows: pd.DataFrame, leading: Sequence[str], plan: _Plan) -> pd.DataFrame:
    titles, shaped = {cell: title for title, cell in plan.columns.items()}, []
    for (*values, method, stage, defence), own in rows.groupby([*leading, *_CHECKPOINT], sort=False, dropna=False):
        names = dict(zip(leading, values, strict=True))
        cells = {titles[row.toolset, row.split, row.metric]: row for row in own.itertuples()}
        measured = {title: with_spread(row, plan.with_intervals) for title, row in cells.items()}
        shaped.append(names | {"Checkpoint": paper_table.marked_name(method, stage, defence, own["flags"])} | measured)
        if "published" in own and own.published.notna().any():
            quoted = {title: f"{row.published:.1f}" for title, row in cells.items() if pd.notna(row.published)}
            name = f"{paper_table.checkpoint_name(method, stage)}, published"
            shaped.append(names | {"Checkpoint": name} | dict.fromkeys(plan.columns, "") | quoted)
    present = set(rows[_CELL].itertuples(index=False, name=None))
    shown = [title for title, cell in plan.columns.items() if cell in present]
    return pd.DataFrame(shaped)[[*leading, "Checkpoint", *shown]].fillna(NOT_RUN)
