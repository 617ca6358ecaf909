"""Several runs as one table: the mean over targets and seeds, with an interval."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.core.storage import write_text
from sidedoor.report.averages import AVERAGED, grouped, mean_of_runs
from sidedoor.report.formats import led_by, read_csv, write_csv
from sidedoor.report.intervals import PERCENT
from sidedoor.report.latex.floats import write_paper_table
from sidedoor.report.page import render_section
from sidedoor.studies.artifacts import SECTION
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.report import side_tables
from sidedoor.studies.unlearning.report.aggregates import ROW_KEYS
from sidedoor.studies.unlearning.report.flags import joint_words, read_flags, with_flags
from sidedoor.studies.unlearning.report.layout import Layout, read_layout
from sidedoor.studies.unlearning.report.mean_contrasts import write_mean_contrasts

# What tells a run from the others, and the folder of its tables.
Run = tuple[Mapping[str, str], Path]

_COLUMNS = ["benchmark", "model", *ROW_KEYS, "value", "ci_low", "ci_high", "n", "defence"]
_MEASURED = ("value", "ci_low", "ci_high", "n", "flagged", "flags")
_OF_MEANS = ["value", "ci_low", "ci_high", "n", "runs", "flagged", "interval_over", "sd", "flags"]


def summary(work: Workspace, parts: list[dict[str, str]]) -> None:
    """The step. `parts` are the values of the parts whose tables are the inputs, in order."""
    runs = [(values, folder / "tables") for values, folder in zip(parts, work.inputs.values(), strict=True)]
    shaped = write_summary(runs, work.folder / "tables")
    write_mean_contrasts(runs, work.folder / "tables")
    write_text(work.folder / SECTION, render_section(__package__, "summary.html.j2", [], shaped=shaped))


def write_summary(unlearning: Sequence[Run], folder: Path) -> side_tables.Shaped:
    runs, layouts = all_rows(unlearning), layouts_of(unlearning)
    summary = averaged(runs, layouts)
    variants = _variants(summary)
    write_csv(runs, folder / "runs.csv")
    write_csv(summary, folder / "summary.csv")
    write_csv(_first_variant(summary, variants)[_COLUMNS], folder / "unlearning.csv")
    shaped = side_tables.of_summary(summary, variants, layouts)
    for name, paper in shaped.items():
        write_paper_table(paper, folder, name)
    return shaped


def all_rows(runs: Sequence[Run]) -> pd.DataFrame:
    tables = [led_by(values, with_flags(read_csv(own / "unlearning.csv"), read_flags(own))) for values, own in runs]
    rows = pd.concat(tables, ignore_index=True)
    leading = [column for column in rows if column not in (*_COLUMNS, *_MEASURED)]
    return rows.fillna(dict.fromkeys(leading, ""))[[*leading, *_COLUMNS, "flagged", "flags"]]


def layouts_of(runs: Sequence[Run]) -> dict[str, Layout]:
    """By each benchmark's name, what it declared."""
    return {read_csv(own / "unlearning.csv").benchmark.iloc[0]: read_layout(own) for _, own in runs}


def averaged(runs: pd.DataFrame, layouts: Mapping[str, Layout], over: Sequence[str] = AVERAGED) -> pd.DataFrame:
    """The mean of the runs that differ only in the keys `over`. `flagged` counts runs."""

    def mean(rows: pd.DataFrame) -> dict[str, Any]:
        scale = layouts[rows.benchmark.iloc[0]].scale(rows.split.iloc[0], rows.metric.iloc[0])
        flags = {"flagged": rows.flagged.sum(), "flags": "; ".join(joint_words(rows["flags"]))}
        return mean_of_runs(rows, None if scale == "unbounded" else PERCENT) | flags

    keys = leading_keys(runs, over) + [column for column in _COLUMNS if column not in _MEASURED]
    return grouped(runs, keys, mean)[[*keys, *_OF_MEANS]]


def leading_keys(rows: pd.DataFrame, without: Sequence[str] = ()) -> list[str]:
    """The columns that tell runs apart."""
    return [column for column in rows.columns[: rows.columns.get_loc("benchmark")] if column not in without]


def _variants(summary: pd.DataFrame) -> list[str]:
    """The leading columns that say more than the benchmark and the model do."""
    leading = leading_keys(summary)
    counts = summary.groupby(["benchmark", "model"])[leading].nunique()
    return [column for column in leading if counts[column].max() > 1]


def _first_variant(summary: pd.DataFrame, variants: list[str]) -> pd.DataFrame:
    first = summary.groupby(["benchmark", "model"])[variants].transform("first") if variants else summary[[]]
    return summary[(summary[variants] == first).all(axis=1)]
