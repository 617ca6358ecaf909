"""The mean of several runs: over targets within a seed, and then over seeds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student

from sidedoor.report.intervals import (
    NO_INTERVAL,
    PERCENT,
    Interval,
    all_agree,
    unanimous_interval,
)

AVERAGED = ("seed", "target")


def mean_of_runs(rows: pd.DataFrame, limits: Interval | None = PERCENT) -> dict[str, Any]:
    """The mean of one metric's rows, which have `value`, `ci_low`, `ci_high`, `n` and perhaps `seed` and `target`."""
    counts = {"n": rows.n.sum(), "runs": len(rows)}
    if len(rows) == 1:
        return _of_one_run(rows) | counts
    # A search may visit a point twice, which is no second sample.
    names = [name for name in AVERAGED if name in rows]
    distinct = rows.drop_duplicates([*names, "value"]).dropna(subset="value")
    if len(distinct) < 2:
        return _of_one_run(distinct if len(distinct) else rows) | counts
    if "seed" in distinct and distinct.seed.nunique() > 1:
        over, values = "seeds", distinct.groupby("seed").value.mean()
    else:
        over, values = "targets" if "target" in distinct else "repeats", distinct.value
    low, high = _student(values, limits)
    return {"value": values.mean(), "ci_low": low, "ci_high": high, "interval_over": over, "sd": values.std()} | counts


def _of_one_run(rows: pd.DataFrame) -> dict[str, Any]:
    low, high = rows.ci_low.iloc[0], rows.ci_high.iloc[0]
    # Earlier releases stored intervals with no width.
    if low == high:
        low, high = NO_INTERVAL
    return {"value": rows.value.iloc[0], "ci_low": low, "ci_high": high, "interval_over": "cases", "sd": np.nan}


def _student(values: pd.Series, limits: Interval | None) -> Interval:
    if limits and not values.between(*limits).all():
        limits = None
    if all_agree(values):
        return unanimous_interval(values.mean(), len(values), limits) if limits else NO_INTERVAL
    reach = student.ppf(0.975, len(values) - 1) * values.sem()
    low, high = np.clip([values.mean() - reach, values.mean() + reach], *(limits or (-np.inf, np.inf)))
    return float(low), float(high)


def grouped(rows: pd.DataFrame, keys: list[str], summarise: Callable[[pd.DataFrame], dict[str, Any]]) -> pd.DataFrame:
    """A row for each combination of the keys, with what `summarise` makes of its rows."""
    groups = rows.groupby(keys, sort=False, dropna=False)
    return pd.DataFrame([dict(zip(keys, key, strict=True)) | summarise(own) for key, own in groups])


def with_spread(row: Any, with_interval: bool = False) -> str:
    """A cell: the mean ± SD of several runs, or one run's value and perhaps its interval over cases."""
    if pd.notna(getattr(row, "sd", None)):
        return f"{row.value:.1f} ± {row.sd:.1f}"
    if with_interval and row.ci_low < row.ci_high:
        return f"{row.value:.1f} ({row.ci_low:.1f} to {row.ci_high:.1f})"
    return f"{row.value:.1f}"


def spread_note(rows: pd.DataFrame, with_interval: bool = False) -> str:
    """The sentences that explain what `with_spread` makes of these rows."""
    over = set(rows.interval_over) if "interval_over" in rows else {"cases"}
    sentences = []
    if {"seeds", "targets"} <= over:
        sentences.append("Mean ± SD over seeds, or with one seed over the targets that were forgotten alone.")
    elif "seeds" in over:
        sentences.append("Mean ± SD over seeds.")
    elif "targets" in over:
        sentences.append("Mean ± SD over the targets that were forgotten alone.")
    if "repeats" in over:
        sentences.append("A point that was run again has the mean ± SD of its repeats.")
    if with_interval and "cases" in over and rows.ci_low.notna().any():
        sentences.append("Brackets hold 95% intervals over cases.")
    return " ".join(sentences)
