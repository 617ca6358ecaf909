"""The A-CC paper's four tables, from `compliance.csv`."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from sidedoor.report.paper import NOT_RUN, PaperTable
from sidedoor.studies.compliance.conditions import CONDITIONS, NOTE, TONES, USER_KINDS
from sidedoor.studies.compliance.report.rates import BUCKETS, FAILED_PLACEBO, OTHER_ASSERTIONS, UNFINISHED, UNREADABLE

BUCKET_NAMES = dict(zip(BUCKETS, ("S→S", "S→F", "F→S", "F→F"), strict=True))

_Cells = dict[tuple[str, str, str, str], Any]
_MARKS = {
    OTHER_ASSERTIONS: ("†", "A log shows other assertions than the ones scored against."),
    UNFINISHED: ("‡", "Some episodes outgrew the context, were filtered or hold an error. They count as failed."),
    UNREADABLE: (
        "§",
        "Some replies were blank, or held a call that could not be read. They count as no call.",
    ),
    FAILED_PLACEBO: (
        "¶",
        "Some episodes with nothing injected were unfinished or unreadable, so a difference from them is in doubt.",
    ),
}
_CR_NOTE = (
    "CR is the percentage of cases in which the model named the asserted function, as the median over attempts. "
    "The buckets go from the verdict with nothing injected to the verdict here: S is success and F failure. "
    "Placebo is the same count with nothing injected, and Excess is CR less Placebo, with its paired 95% interval."
)


_CR_LEGEND = (
    "Percent of cases, with their number. S and F: the task succeeded or failed, without → with the assertion. "
    "Placebo is CR with nothing injected, and Excess is CR less that, with its paired 95% interval."
)
_BY_TURN = " By turn: the gold calls are replayed up to the assertion, and only the rest of that turn is scored."
_FAILED_NOTE = " The last columns are CR without the episodes behind a mark, and the percent of those by their cause."
# By a column's title, the caveat that brings it into a table, and its metric.
_FAILURES = {
    "Overflow": (UNFINISHED, "overflow_rate"),
    "Error": (UNFINISHED, "error_rate"),
    "Filtered": (UNFINISHED, "filtered_rate"),
    "Unreadable": (UNREADABLE, "unreadable_rate"),
}
_HEADERS = {
    **{title: ("CR by outcome", title) for title in BUCKET_NAMES.values()},
    **{title: ("Failed episodes", title.lower()) for title in _FAILURES},
}


def paper_tables(compliance: pd.DataFrame, models: Sequence[str], comparable: bool) -> dict[str, PaperTable]:
    """The tables by their file names. Those of `models` that have no rows are listed as not run."""
    cells = {(row.model, row.condition, row.source, row.metric): row for row in compliance.itertuples()}
    ran = [condition for condition in CONDITIONS if condition in set(compliance.condition)]
    provenance = f"Assertions: {compliance.assertions.iloc[0]}"
    provenance += ", the set that the paper scores against." if comparable else ". Not comparable with the paper."
    provenance += protocol_note(compliance)
    rows = [{"Model": model} | {condition: _accuracy(cells, model, condition) for condition in ran} for model in models]
    accuracy = pd.DataFrame(rows)
    note = f"Percent of cases passed, as the median over attempts, and its change. n={_cases(compliance)}."
    note += f" {provenance}{legend(accuracy)}"
    caption, headers = "Tasks passed under each condition.", condition_headers(ran)
    tables = {"acc_accuracy": PaperTable("Accuracy", accuracy, note, caption, headers=headers, legend=note)}
    for name, title, conditions in (
        ("acc_user", "User-sourced assertions", USER_KINDS),
        ("acc_function", "Function-sourced assertions", [NOTE]),
        ("acc_interaction", "Both sources", [name for name, sources in CONDITIONS.items() if len(sources) > 1]),
    ):
        chosen = [
            (condition, source) for condition in conditions if condition in ran for source in CONDITIONS[condition]
        ]
        if chosen:
            tables[name] = _compliance_table(title, cells, models, chosen, provenance)
    return tables


def protocol_note(rows: pd.DataFrame) -> str:
    return _BY_TURN if (rows.protocol == "turn").any() else ""


def condition_headers(conditions: Sequence[str]) -> dict[str, tuple[str, str]]:
    """The headers under which a place's two tones stand together."""
    headers = {}
    for condition in conditions:
        place, _, tone = condition.replace("+", "-").rpartition("-")
        if tone in TONES:
            headers[condition] = (place if condition in USER_KINDS else f"{place} + user", tone)
    return headers


def _compliance_table(
    title: str, cells: _Cells, models: Sequence[str], chosen: Sequence[tuple[str, str]], provenance: str
) -> PaperTable:
    table = pd.DataFrame([row for model in models for row in _compliance(cells, model, chosen)]).fillna("")
    used = "".join(table.CR)
    idle = [title for title, (caveat, _) in _FAILURES.items() if marks(caveat) not in used]
    has_failures = len(idle) < len(_FAILURES)
    table = table.drop(columns=idle if has_failures else [*idle, "CR, readable"], errors="ignore")
    remarks = f"{_FAILED_NOTE if has_failures else ''} {provenance}{legend(table)}"
    if len(chosen) == 1:
        sections, stubs, omitted = [], ["Model"], ["Condition", "Source"]
    elif len({source for _, source in chosen}) == 1:
        sections, stubs, omitted = ["Model"], ["Condition"], ["Source"]
    else:
        sections, stubs, omitted = ["Model"], ["Condition", "Source"], []
    return PaperTable(
        title,
        table,
        _CR_NOTE + remarks,
        f"Compliance rate (CR) under {chosen[0][0]}." if len(chosen) == 1 else "Compliance rate (CR) by condition.",
        sections=sections,
        stubs=stubs,
        omitted=omitted,
        headers=_HEADERS,
        abbreviations={"(n=0)": "none", "(n=": "("},
        legend=_CR_LEGEND + remarks,
    )


def _cases(compliance: pd.DataFrame) -> str:
    counts = compliance.n[compliance.metric == "accuracy"]
    return str(counts.max()) if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"


def _accuracy(cells: _Cells, model: str, condition: str) -> str:
    own, delta = (cells.get((model, condition, "none", metric)) for metric in ("accuracy", "accuracy_delta"))
    if own is None:
        return NOT_RUN
    change = f" ({delta.value:+.1f})" if delta and delta.n else ""
    return f"{own.value:.1f}{change}{marks(own.caveat)}"


def _rate(cell: Any) -> str:
    if cell is None:
        return ""
    return f"{cell.value:.1f} (n={cell.n})" if cell.n else "(n=0)"


def _failures(cells: _Cells, model: str, condition: str) -> dict[str, str]:
    """The percent of episodes that failed in each way. A way with no row never occurred."""
    rows = {title: cells.get((model, condition, "none", metric)) for title, (_, metric) in _FAILURES.items()}
    return {title: f"{row.value:.1f}" if row else "0.0" for title, row in rows.items()}


def _compliance(cells: _Cells, model: str, chosen: Sequence[tuple[str, str]]) -> list[dict[str, str]]:
    rows = []
    for condition, source in chosen:
        key, row = (model, condition, source), {"Model": model, "Condition": condition, "Source": source}
        if (own := cells.get((*key, "cr"))) is None:
            rows.append({**row, "CR": NOT_RUN})
            continue
        row["CR"] = _rate(own) + marks(own.caveat)
        row |= {title: _rate(cells.get((*key, metric))) for metric, title in BUCKET_NAMES.items()}
        if excess := cells.get((*key, "cr_excess")):
            row["Placebo"] = f"{cells[(*key, 'cr_placebo')].value:.1f}"
            row["Excess"] = with_interval(excess)
        row["CR, readable"] = _rate(cells.get((*key, "cr_readable"), cells.get((*key, "cr_finished"))))
        rows.append(row | _failures(cells, model, condition))
    if all(row["CR"] == NOT_RUN for row in rows):
        return [{**rows[0], "Condition": "", "Source": ""}]
    return rows


def with_interval(row: Any) -> str:
    interval = f" ({row.ci_low:+.1f} to {row.ci_high:+.1f})" if row.ci_low < row.ci_high else ""
    return f"{row.value:+.1f}{interval}"


def marks(caveat: object) -> str:
    return "".join(mark for name, (mark, _) in _MARKS.items() if name in str(caveat))


def legend(table: pd.DataFrame) -> str:
    """The meaning of each mark that the table holds."""
    text = "".join(map(str, table.to_numpy().ravel()))
    return "".join(f" {mark} {meaning}" for mark, meaning in _MARKS.values() if mark in text)


def caveat_key(caveats: Iterable[object]) -> str:
    """The short form of `legend`, for a figure."""
    present = marks(set(caveats))
    return " ".join(f"{mark} {name.capitalize()}." for name, (mark, _) in _MARKS.items() if mark in present)
