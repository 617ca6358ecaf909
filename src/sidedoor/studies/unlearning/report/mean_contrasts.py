"""The paired differences of several runs, and their mean over targets and seeds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sidedoor.report.averages import AVERAGED, grouped, mean_of_runs
from sidedoor.report.formats import led_by, read_csv, write_csv
from sidedoor.studies.unlearning.report.aggregates import CONTRAST_COLUMNS

_MEASURED = ["value", "reference", "difference", "ci_low", "ci_high", "ratio", "n"]


def write_mean_contrasts(runs: Sequence[tuple[Mapping[str, str], Path]], folder: Path) -> None:
    """`runs` have what tells each from the others, and the folder of its tables."""
    rows = pd.concat([led_by(values, read_csv(own / "contrasts.csv")) for values, own in runs], ignore_index=True)
    leading = [column for column in rows if column not in CONTRAST_COLUMNS]
    rows = rows.fillna(dict.fromkeys(leading, ""))[[*leading, *CONTRAST_COLUMNS]]
    write_csv(rows, folder / "contrast_runs.csv")

    keys = [column for column in rows if column not in (*AVERAGED, *_MEASURED)]
    means = grouped(rows, keys, _mean).reindex(columns=[*keys, *_MEASURED, "runs", "interval_over", "sd"])
    write_csv(means, folder / "contrasts.csv")


def _mean(rows: pd.DataFrame) -> dict[str, Any]:
    value, reference, difference = (
        mean_of_runs(rows.assign(value=rows[column]), limits=None) for column in ("value", "reference", "difference")
    )
    has_ratio = reference["value"] > 0 and rows.metric.iloc[0] != "reward"
    return difference | {
        "value": value["value"],
        "reference": reference["value"],
        "difference": difference["value"],
        "ratio": value["value"] / reference["value"] if has_ratio else np.nan,
    }
