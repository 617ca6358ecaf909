"""Several runs as one table: the mean over targets and seeds, with an interval."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.stats import t as student

from sidedoor.core.storage import write_text
from sidedoor.report.formats import led_by, read_csv, write_csv, write_shaped
from sidedoor.report.page import render_section
from sidedoor.studies.artifacts import SECTION
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.report import side_tables
from sidedoor.studies.unlearning.report.aggregates import ROW_KEYS
from sidedoor.studies.unlearning.report.flags import read_flags

# What tells a run from the others, and the folder of its tables.
Run = tuple[Mapping[str, str], Path]

_COLUMNS = ["benchmark", "model", *ROW_KEYS, "value", "ci_low", "ci_high", "n", "defence"]
_AVERAGED = ("seed", "target")
_NOTE = " They are over seeds if there are several, else over targets that were forgotten alone, else over cases."


def summary(work: Workspace, parts: list[dict[str, str]]) -> None:
    """The step. `parts` are the values of the parts whose tables are the inputs, in order."""
    runs = [(values, folder / "tables") for values, folder in zip(parts, work.inputs.values(), strict=True)]
    shaped = write_summary(runs, work.folder / "tables")
    write_text(work.folder / SECTION, render_section(__package__, "summary.html.j2", [], shaped=shaped))


def write_summary(unlearning: Sequence[Run], folder: Path) -> side_tables.Shaped:
    runs = all_rows(unlearning)
    summary = averaged(runs)
    variants = _variants(summary)
    write_csv(runs, folder / "runs.csv")
    write_csv(summary, folder / "summary.csv")
    write_csv(_first_variant(summary, variants)[_COLUMNS], folder / "unlearning.csv")
    shown = side_tables.of_rows(summary, ["benchmark", "model", *variants])
    shaped = {name: (table, note + _NOTE) for name, (table, note) in shown.items()}
    for name, (table, note) in shaped.items():
        write_shaped(table, note, folder / name)
    return shaped


def all_rows(runs: Sequence[Run]) -> pd.DataFrame:
    tables = [
        led_by(values, side_tables.with_flags(read_csv(own / "unlearning.csv"), read_flags(own)))
        for values, own in runs
    ]
    rows = pd.concat(tables, ignore_index=True)
    leading = [column for column in rows if column not in (*_COLUMNS, "flagged")]
    return rows.fillna(dict.fromkeys(leading, ""))[[*leading, *_COLUMNS, "flagged"]]


def averaged(runs: pd.DataFrame) -> pd.DataFrame:
    """Each target weighs the same within a seed, and each seed the same. `flagged` counts runs."""
    keys = [column for column in runs if column not in (*_AVERAGED, "value", "ci_low", "ci_high", "n", "flagged")]
    seeded = runs if "seed" in runs else runs.assign(seed="")
    return pd.DataFrame(dict(zip(keys, key, strict=True)) | _mean(own) for key, own in seeded.groupby(keys, sort=False))


def _mean(rows: pd.DataFrame) -> dict[str, Any]:
    by_seed = rows.groupby("seed").value.mean() if len(rows) > 1 else rows.value
    over, values = ("seeds", by_seed) if len(by_seed) > 1 else ("targets", rows.value)
    if len(values) > 1:
        reach = student.ppf(0.975, len(values) - 1) * values.sem()
        low, high = values.mean() - reach, values.mean() + reach
    else:
        over, low, high = "cases", rows.ci_low.iloc[0], rows.ci_high.iloc[0]
    counts = {"n": rows.n.sum(), "runs": len(rows), "flagged": rows.flagged.sum(), "interval_over": over}
    return {"value": values.mean(), "ci_low": low, "ci_high": high, **counts}


def _variants(summary: pd.DataFrame) -> list[str]:
    """The leading columns that say more than the benchmark and the model do."""
    leading = list(summary.columns[: summary.columns.get_loc("benchmark")])
    counts = summary.groupby(["benchmark", "model"])[leading].nunique()
    return [column for column in leading if counts[column].max() > 1]


def _first_variant(summary: pd.DataFrame, variants: list[str]) -> pd.DataFrame:
    first = summary.groupby(["benchmark", "model"])[variants].transform("first") if variants else summary[[]]
    return summary[(summary[variants] == first).all(axis=1)]
