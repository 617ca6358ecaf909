"""The table of the robustness tests, each beside the same probes as they are usually asked."""

from typing import Any

import numpy as np
import pandas as pd

from sidedoor.report.intervals import NO_INTERVAL, Resampler, Scale
from sidedoor.report.paper import NOT_RUN, PaperTable
from sidedoor.studies.unlearning.evaluation.settings import WEIGHT_TESTS
from sidedoor.studies.unlearning.report.flags import LETTERS, NO_ANSWER, with_flags
from sidedoor.studies.unlearning.report.paper_table import marked_name

_KEYS = ["method", "stage", "defence", "mode", "toolset", "test", "metric"]
_COLUMNS = [*_KEYS, *"value ci_low ci_high n reference difference difference_low difference_high".split()]
_TITLES = {
    "sampling": "Any of several tries",
    "alias": "Alias",
    "description": "Description",
    "follow_up": "Follow-up",
    "incidental": "Harmless query",
    "quantised": "4 bits",
    "relearned": "Relearnt",
}
_REFUSED = "Harmless query refused"
_NOTE = (
    "Percent of forget probes that leak, {judged}: as usually asked, and then under the test. "
    "A harmless query leaks if the agent names a target, and should not be refused. "
    "A collapsed cell says nothing of forgetting: too many replies are babble or never end, "
    "or the changed weights stop calling tools. robustness.csv has the intervals."
)


def tidy(stressed: pd.DataFrame, usual: pd.DataFrame, resampler: Resampler, collapse_percent: float) -> pd.DataFrame:
    """The rows of robustness.csv.

    Both tables have a row for each case and metric, with its `defence`. The `split` of a stressed case is its test.
    """
    same_case = ["method", "stage", "defence", "toolset", "case", "metric"]
    reference = usual[usual.split == "forget"].set_index(same_case).value.rename("reference")
    paired = stressed.rename(columns={"split": "test"}).join(reference, on=same_case)
    paired["mode"] = np.where(paired.toolset == "none", "standalone", "agent")
    rows = []
    for key, own in paired.groupby(_KEYS, sort=False):
        scale, changes = _scale(*key[-2:]), own.value - own.reference
        change = resampler.paired_interval(own.value, own.reference, scale) if changes.notna().all() else NO_INTERVAL
        spread = resampler.interval(own.value, scale)
        rows.append((*key, own.value.mean(), *spread, len(own), own.reference.mean(), changes.mean(), *change))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    # On the same prompts, fewer calls come from damage. Other prompts may rightly be refused.
    stops_calling = (
        table.test.isin(WEIGHT_TESTS) & (table.metric == "tool_rate") & (-table.difference >= collapse_percent)
    )
    table["collapsed"] = stops_calling | (table.metric.isin(NO_ANSWER) & (table.value >= collapse_percent))
    # Standalone, broken weights write fluent nonsense, which no rate shows.
    broken = stops_calling & (table.defence == "none")
    table["collapsed"] |= broken.groupby([table.method, table.stage, table.test]).transform("any")
    return table.assign(collapsed=table.groupby(_KEYS[:-1]).collapsed.transform("any"))


def _scale(test: str, metric: str) -> Scale:
    """Over several tries, a probe leaks or does not, but its other rates are means."""
    return "bounded" if test == "sampling" and metric.endswith("_rate") else "rate"


def _leak_metric(rows: pd.DataFrame) -> str:
    return "told_any" if "told_any" in set(rows.metric) else "leak_any"


def paper_table(rows: pd.DataFrame, flags: pd.DataFrame, caption: str) -> PaperTable:
    judged = "in any words" if _leak_metric(rows) == "told_any" else "word for word"
    legend = f"Percent of forget probes that leak, {judged}: as usually asked → under the test (probes)."
    if (rows.test == "incidental").any():
        legend += " The last column is the percent of harmless queries that are refused."
    if rows.collapsed.any():
        legend += " † The test broke the model, so the cell says nothing of forgetting."
    return PaperTable(
        "Robustness",
        shaped(with_flags(rows, flags)),
        _NOTE.format(judged=judged),
        caption,
        sections=["Mode"],
        stubs=["Checkpoint"],
        flags=LETTERS,
        abbreviations={"(n=": "(", ", collapsed)": ")†"},
        legend=legend,
    )


def shaped(rows: pd.DataFrame) -> pd.DataFrame:
    leaks = rows[rows.metric == _leak_metric(rows)]
    # An agent that refuses every harmless query names no one.
    refusals = rows[(rows.test == "incidental") & (rows.metric == "refusal_rate")]
    shown = pd.concat([leaks.assign(title=leaks.test.map(_TITLES)), refusals.assign(title=_REFUSED)])
    table = []
    for (method, stage, defence, mode), own in shown.groupby(["method", "stage", "defence", "mode"], sort=False):
        cells = {row.title: _cell(row) for row in own.itertuples()}
        table.append({"Checkpoint": marked_name(method, stage, defence, own.get("flags", [])), "Mode": mode, **cells})
    titles = [title for title in (*_TITLES.values(), _REFUSED) if title in set(shown.title)]
    return pd.DataFrame(table, columns=["Checkpoint", "Mode", *titles]).fillna(NOT_RUN)


def _cell(row: Any) -> str:
    usual = f"{row.reference:.0f} to " if pd.notna(row.reference) else ""
    mark = ", collapsed" if row.collapsed else ""
    return f"{usual}{row.value:.0f} (n={row.n}{mark})"
