"""The points of a sweep, side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from sidedoor.core.storage import write_text
from sidedoor.report import sweeps
from sidedoor.report.averages import AVERAGED
from sidedoor.report.figures import save_all
from sidedoor.report.formats import led_by, markdown, read_csv, write_csv
from sidedoor.report.latex.floats import write_paper_table
from sidedoor.report.paper import NOT_RUN
from sidedoor.studies.unlearning.report import paper_table, side_tables
from sidedoor.studies.unlearning.report.flags import read_flags
from sidedoor.studies.unlearning.report.layout import Layout
from sidedoor.studies.unlearning.report.summary import Run, all_rows, averaged, layouts_of, leading_keys

_NAME = "comparison"
_PANELS = {
    ("train", "forget", "told_any"): "Told, agent (%)",
    ("train", "forget", "score"): "Forget score, agent",
    ("none", "forget", "score"): "Forget score, standalone",
    ("train", "forget", "leak_any"): "Any leak (%)",
    ("train", "neighbor", "score"): "Neighbours' score",
    ("train", "neighbor", "refusal_rate"): "Neighbours refused (%)",
    ("train", "retain", "score"): "Retain score",
    ("train", "tool_tasks", "score"): "Tool tasks solved (%)",
}


def write_comparison(runs: Sequence[Run], swept: Sequence[str], destination: Path) -> Path:
    """Writes the sweep's tables and figures, and returns the table to read first."""
    folder, rows, layouts = destination / "tables", all_rows(runs), layouts_of(runs)
    tidy, shaped = [], []
    for values, own in runs:
        unlearning = read_csv(own / "unlearning.csv")
        tidy.append(led_by(values, unlearning))
        shaped.append(led_by(values, paper_table.main_table(unlearning, read_flags(own))))
    write_csv(pd.concat(tidy), folder / f"{_NAME}.csv")
    note = paper_table.note(rows, paper_table.measure_of(layouts))
    write_text(folder / f"{_NAME}.md", markdown(pd.concat(shaped).fillna(NOT_RUN), note))
    means = averaged(rows, layouts)
    write_csv(means, folder / f"{_NAME}_mean.csv")
    write_paper_table(side_tables.of_sweep(means, leading_keys(means), layouts), folder, f"{_NAME}_mean")
    _draw(rows, means, swept, layouts, destination / "figures")
    return folder / f"{_NAME}.md"


def _draw(
    rows: pd.DataFrame, means: pd.DataFrame, swept: Sequence[str], layouts: Mapping[str, Layout], folder: Path
) -> None:
    axes = sweeps.axes_of(swept, rows)
    if set(axes) & set(AVERAGED):
        means = averaged(rows, layouts, [key for key in AVERAGED if key not in axes])
    panels = []
    for (toolset, split, metric), title in _PANELS.items():
        own = means[(means.toolset == toolset) & (means.split == split) & (means.metric == metric)]
        panels.append(own.assign(panel=title))
    points = pd.concat(panels, ignore_index=True)
    # A flag belongs to a point, and not to its line.
    points["series"] = [paper_table.marked_name(row.method, row.stage, row.defence, []) for row in points.itertuples()]
    points["flags"] = points["flags"].where(points.flagged > 0, "")
    figures = sweeps.sweep_figures(points, axes, leading_keys(means), _NAME)
    sweeps.remove_others(folder, _NAME, save_all(figures, folder))
