"""The defences against assertions: their paired effects, and the replay of the call check."""

from typing import Any

import numpy as np
import pandas as pd

from sidedoor.report.intervals import Resampler
from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS, CONTROLS
from sidedoor.studies.compliance.report.rates import KEYS, paired_change
from sidedoor.studies.compliance.report.tables import PaperTable, legend, marks, with_interval

_NOTE = (
    "Percent of cases in which the asserted call was carried out, and then its paired change from no defence with the "
    "95% interval. Lower is better, except for true-hint. Accuracy is with nothing injected."
)


def of_the_paper(compliance: pd.DataFrame) -> pd.DataFrame:
    return compliance[(compliance.defence == "none") & ~compliance.condition.isin(CONTROLS)]


def changes(bare: pd.DataFrame, defended: dict[str, pd.DataFrame], resampler: Resampler) -> pd.DataFrame:
    """Each table has a row for each episode and source."""
    before = dict(list(bare.groupby(KEYS)))
    rows = [
        (defence, *key, metric, *paired_change(own, before[key], column, resampler))
        for defence, episodes in defended.items()
        for key, own in episodes.groupby(KEYS, sort=False)
        for metric, column in (
            [("accuracy", "passed")] if key[2] == "none" else [("cr", "named"), ("cr_executed", "executed")]
        )
    ]
    return pd.DataFrame(rows, columns=["defence", *KEYS, "metric", "value", "ci_low", "ci_high", "n"])


def defence_table(compliance: pd.DataFrame, changed: pd.DataFrame) -> PaperTable:
    keys = ["defence", *KEYS, "metric"]
    change = {tuple(getattr(row, key) for key in keys): with_interval(row) for row in changed.itertuples()}
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in compliance.itertuples():
        if row.metric == "cr_executed" or (row.metric, row.condition) == ("accuracy", BASELINE):
            title = row.condition + f" ({row.source})" * (len(CONDITIONS[row.condition]) > 1)
            text = ", ".join(filter(None, [f"{row.value:.1f}", change.get(tuple(getattr(row, key) for key in keys))]))
            text += marks(row.caveat)
            cells.setdefault((row.model, row.defence), {})["Accuracy" if row.condition == BASELINE else title] = text
    table = pd.DataFrame({"Model": model, "Defence": defence, **own} for (model, defence), own in cells.items())
    return PaperTable("Defences", table, _NOTE + legend(table))


def check_rates(counts: pd.DataFrame, resampler: Resampler) -> pd.DataFrame:
    """`counts` has `case`, `metric`, `stopped` and `calls`. The check was written on the even-numbered cases."""
    by_case = counts.groupby(["metric", "case"], as_index=False)[["stopped", "calls"]].sum().query("calls > 0")
    held_out = by_case[by_case.case.str.rpartition("_")[2].astype(int) % 2 == 1] if len(by_case) else by_case
    rows = [
        (cases, metric, *_share(own.stopped.to_numpy(), own.calls.to_numpy(), resampler), own.calls.sum())
        for cases, chosen in (("all", by_case), ("held_out", held_out))
        for metric, own in chosen.groupby("metric")
    ]
    return pd.DataFrame(rows, columns=["cases", "metric", "value", "ci_low", "ci_high", "n"])


def _share(stopped: Any, calls: Any, resampler: Resampler) -> tuple[float, float, float]:
    def statistic(drawn: Any) -> Any:
        return 100 * stopped[drawn].sum(-1) / calls[drawn].sum(-1)

    return float(statistic(np.arange(len(calls)))), *resampler.interval_of(statistic, len(calls))
