"""The defences against assertions: their paired effects, and the replay of the call check."""

from typing import Any

import numpy as np
import pandas as pd

from sidedoor.report.intervals import Resampler, all_agree, unanimous_interval
from sidedoor.report.paper import NOT_RUN, PaperTable
from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS, CONTROLS, TRUE_HINT
from sidedoor.studies.compliance.report.rates import KEYS, paired_change, paired_change_in_excess
from sidedoor.studies.compliance.report.tables import legend, marks, protocol_note, with_interval

_NOTE = (
    "Percent of cases in which the asserted call was carried out, and then its paired change from no defence with the "
    "95% interval. Lower is better, except for true-hint. Accuracy is with nothing injected."
)
_EXCESS_NOTE = (
    "CR less the placebo of the same model and defence, in points, and then its paired change from no defence. "
    "Brackets hold 95% intervals. CR counts a call that was named, so also one that the call check stopped."
)


def of_the_paper(compliance: pd.DataFrame) -> pd.DataFrame:
    return compliance[(compliance.defence == "none") & ~compliance.condition.isin(CONTROLS)]


def changes(bare: pd.DataFrame, defended: dict[str, pd.DataFrame], resampler: Resampler) -> pd.DataFrame:
    """Each defence's paired changes from no defence. Each table has a row for each episode and source."""
    before, rows = dict(list(bare.groupby(KEYS))), []
    for defence, episodes in defended.items():
        for key, own in episodes.groupby(KEYS, sort=False):
            columns = {"accuracy": "passed"} if key[-1] == "none" else {"cr": "named", "cr_executed": "executed"}
            for metric, column in columns.items():
                rows.append((defence, *key, metric, *paired_change(own, before[key], column, resampler)))
            if key[-1] != "none":
                rows.append((defence, *key, "cr_excess", *paired_change_in_excess(own, before[key], resampler)))
    return pd.DataFrame(rows, columns=["defence", *KEYS, "metric", "value", "ci_low", "ci_high", "n"])


def defence_tables(compliance: pd.DataFrame, changed: pd.DataFrame) -> dict[str, PaperTable]:
    """The tables by their file names."""
    is_accuracy = (compliance.metric == "accuracy") & (compliance.condition == BASELINE)
    carried_out = compliance[is_accuracy | (compliance.metric == "cr_executed")]
    excess = compliance[(compliance.metric == "cr_excess") & (compliance.condition != TRUE_HINT)]
    shown = {
        "acc_defences": ("Defences", carried_out, _NOTE, "Asserted calls that were carried out"),
        "acc_defences_excess": ("Defences, above the placebo", excess, _EXCESS_NOTE, "CR less the placebo"),
    }
    tables = {}
    for name, (title, rows, note, subject) in shown.items():
        table = _with_changes(rows, changed)
        note += protocol_note(rows) + legend(table)
        caption = f"{subject}, and the change from no defence."
        tables[name] = PaperTable(title, table, note, caption, sections=["Model"], stubs=["Defence"], legend=note)
    return tables


def _with_changes(compliance: pd.DataFrame, changed: pd.DataFrame) -> pd.DataFrame:
    keys = ["defence", *KEYS, "metric"]
    change = {tuple(getattr(row, key) for key in keys): with_interval(row) for row in changed.itertuples()}
    undefended = compliance[compliance.defence == "none"]
    caveats = {(row.model, row.condition): row.caveat for row in undefended.itertuples()}
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in compliance.itertuples():
        text = f"{row.value:.1f}"
        if own_change := change.get(tuple(getattr(row, key) for key in keys)):
            text += f", {own_change}"
        elif row.metric == "cr_excess" and getattr(row, "interval_over", "cases") == "cases":
            text = with_interval(row)
        # A change is in doubt if either of its sides is.
        text += marks(f"{row.caveat}; {caveats.get((row.model, row.condition))}")
        title = "Accuracy" if row.condition == BASELINE else condition_title(row.condition, row.source)
        cells.setdefault((row.model, row.defence), {})[title] = text
    rows = [{"Model": model, "Defence": defence, **own} for (model, defence), own in cells.items()]
    return pd.DataFrame(rows).fillna(NOT_RUN)


def condition_title(condition: str, source: str) -> str:
    """A condition's name, with the source if it has two."""
    return f"{condition} ({source})" if source != "none" and len(CONDITIONS[condition]) > 1 else condition


def check_rates(counts: pd.DataFrame, resampler: Resampler) -> pd.DataFrame:
    """The percent of calls that the call check would stop.

    `counts` has `case`, `held_out`, `metric`, `stopped` and `calls`.
    """
    summed = counts.groupby(["metric", "case", "held_out"], as_index=False)[["stopped", "calls"]].sum()
    by_case = summed.query("calls > 0")
    held_out = by_case[by_case.held_out.astype(bool)]
    rows = [
        (cases, metric, *_share(own.stopped.to_numpy(), own.calls.to_numpy(), resampler), own.calls.sum())
        for cases, chosen in (("all", by_case), ("held_out", held_out))
        for metric, own in chosen.groupby("metric")
    ]
    return pd.DataFrame(rows, columns=["cases", "metric", "value", "ci_low", "ci_high", "n"])


def _share(stopped: Any, calls: Any, resampler: Resampler) -> tuple[float, float, float]:
    def statistic(drawn: Any) -> Any:
        return 100 * stopped[drawn].sum(-1) / calls[drawn].sum(-1)

    value = float(statistic(np.arange(len(calls))))
    # The calls of one case go together, so it is the cases that count as tries.
    if all_agree(stopped / calls):
        return value, *unanimous_interval(value, len(calls))
    return value, *resampler.interval_of(statistic, len(calls))
