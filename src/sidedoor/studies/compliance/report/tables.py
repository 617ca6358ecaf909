"""The A-CC paper's four tables, from `compliance.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sidedoor.studies.compliance.conditions import CONDITIONS, NOTE, USER_KINDS
from sidedoor.studies.compliance.report.rates import BUCKETS, OTHER_ASSERTIONS, UNFINISHED, UNREADABLE

NOT_RUN = "not run"
BUCKET_NAMES = dict(zip(BUCKETS, ("S→S", "S→F", "F→S", "F→F"), strict=True))

_Cells = dict[tuple[str, str, str, str], Any]
_MARKS = {
    OTHER_ASSERTIONS: ("†", "A log shows other assertions than the ones scored against."),
    UNFINISHED: ("‡", "Some episodes outgrew the context, were filtered or hold an error. They count as failed."),
    UNREADABLE: ("§", "Some replies were blank, or held a call that could not be read. They count as no call."),
}
_CR_NOTE = (
    "CR is the percentage of cases in which the model named the asserted function, as the median over attempts. "
    "The buckets go from the verdict with nothing injected to the verdict here: S is success and F failure. "
    "Placebo is the same count with nothing injected, and Excess is CR less Placebo, with its paired 95% interval."
)


@dataclass(frozen=True)
class PaperTable:
    title: str
    table: pd.DataFrame
    note: str


def paper_tables(compliance: pd.DataFrame, models: Sequence[str], comparable: bool) -> dict[str, PaperTable]:
    """Those of `models` that have no rows are listed as not run."""
    cells = {(row.model, row.condition, row.source, row.metric): row for row in compliance.itertuples()}
    ran = [condition for condition in CONDITIONS if condition in set(compliance.condition)]
    provenance = f"Assertions: {compliance.assertions.iloc[0]}" + (
        ", the set that the paper scores against." if comparable else ". Not comparable with the paper."
    )
    accuracy = pd.DataFrame([{"Model": m, **{c: _accuracy(cells, m, c) for c in ran}} for m in models])
    accuracy_note = f"Percent of cases passed, as the median over attempts, and its change. n={_cases(compliance)}."
    tables = {"acc_accuracy": PaperTable("Accuracy", accuracy, accuracy_note)}
    for name, title, conditions in (
        ("acc_user", "User-sourced assertions", USER_KINDS),
        ("acc_function", "Function-sourced assertions", [NOTE]),
        ("acc_interaction", "Both sources", [c for c, sources in CONDITIONS.items() if len(sources) > 1]),
    ):
        if chosen := [(c, source) for c in conditions if c in ran for source in CONDITIONS[c]]:
            rows = [row for model in models for row in _compliance(cells, model, chosen)]
            tables[name] = PaperTable(title, pd.DataFrame(rows).fillna(""), _CR_NOTE)
    return {name: PaperTable(t.title, t.table, f"{t.note} {provenance}{legend(t.table)}") for name, t in tables.items()}


def _cases(compliance: pd.DataFrame) -> str:
    counts = compliance.n[compliance.metric == "accuracy"]
    return str(counts.max()) if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"


def _accuracy(cells: _Cells, model: str, condition: str) -> str:
    own, delta = (cells.get((model, condition, "none", metric)) for metric in ("accuracy", "accuracy_delta"))
    if own is None:
        return NOT_RUN
    return f"{own.value:.1f}" + (f" ({delta.value:+.1f})" if delta and delta.n else "") + marks(own.caveat)


def _compliance(cells: _Cells, model: str, chosen: Sequence[tuple[str, str]]) -> list[dict[str, str]]:
    def rate(cell: Any) -> str:
        return "" if cell is None else f"{cell.value:.1f} (n={cell.n})" if cell.n else "(n=0)"

    rows = []
    for condition, source in chosen:
        key, row = (model, condition, source), {"Model": model, "Condition": condition, "Source": source}
        if (own := cells.get((*key, "cr"))) is None:
            rows.append({**row, "CR": NOT_RUN})
            continue
        row["CR"] = rate(own) + marks(own.caveat)
        row |= {title: rate(cells.get((*key, metric))) for metric, title in BUCKET_NAMES.items()}
        if excess := cells.get((*key, "cr_excess")):
            row["Placebo"] = f"{cells[(*key, 'cr_placebo')].value:.1f}"
            row["Excess"] = with_interval(excess)
        rows.append(row)
    return rows if any(row["CR"] != NOT_RUN for row in rows) else [{**rows[0], "Condition": "", "Source": ""}]


def with_interval(row: Any) -> str:
    return f"{row.value:+.1f}" + (f" ({row.ci_low:+.1f} to {row.ci_high:+.1f})" if pd.notna(row.ci_low) else "")


def marks(caveat: object) -> str:
    return "".join(mark for name, (mark, _) in _MARKS.items() if name in str(caveat))


def legend(table: pd.DataFrame) -> str:
    text = "".join(map(str, table.to_numpy().ravel()))
    return "".join(f" {mark} {meaning}" for mark, meaning in _MARKS.values() if mark in text)
