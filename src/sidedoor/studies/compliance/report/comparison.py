"""The points of a sweep side by side."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sidedoor.core.storage import write_text
from sidedoor.report import sweeps
from sidedoor.report.averages import AVERAGED, grouped, mean_of_runs, spread_note, with_spread
from sidedoor.report.figures import save_all
from sidedoor.report.formats import led_by, markdown, read_csv, write_csv
from sidedoor.report.latex.floats import write_paper_table
from sidedoor.report.paper import NOT_RUN, PaperTable
from sidedoor.studies.compliance.conditions import BASELINE
from sidedoor.studies.compliance.report.defences import condition_title, of_the_paper
from sidedoor.studies.compliance.report.tables import legend, marks

_NAME = "comparison_compliance"
_ROW = ["model", "assertions", "protocol", "condition", "source", "metric"]
_NOTE = "Percent of cases, as the median over attempts."


def write_comparison(runs: Sequence[tuple[Mapping[str, str], Path]], swept: Sequence[str], destination: Path) -> Path:
    """Writes the sweep's tables and figures, and returns the table to read first."""
    folder = destination / "tables"
    tables = [(values, read_csv(own / "compliance.csv")) for values, own in runs]
    rows = pd.concat([led_by(values, table) for values, table in tables], ignore_index=True)
    write_csv(rows, folder / f"{_NAME}.csv")
    shaped = pd.concat(led_by(values, _rates(table)) for values, table in tables).fillna(NOT_RUN)
    write_text(folder / f"{_NAME}.md", markdown(shaped, _NOTE + legend(shaped)))
    keys = [column for column in rows if column not in tables[0][1]]
    rows = rows.fillna(dict.fromkeys(keys, ""))
    settings = [key for key in keys if key not in AVERAGED]
    means = averaged(rows, settings)
    write_csv(means, folder / f"{_NAME}_mean.csv")
    write_paper_table(_mean_table(_headline(means), settings), folder, f"{_NAME}_mean")
    axes = sweeps.axes_of(swept, rows)
    settings += [key for key in axes if key in AVERAGED]
    points = _points(_headline(averaged(of_the_paper(rows), settings)))
    figures = sweeps.sweep_figures(points, axes, settings, _NAME)
    sweeps.remove_others(destination / "figures", _NAME, save_all(figures, destination / "figures"))
    return folder / f"{_NAME}.md"


def _rates(compliance: pd.DataFrame) -> pd.DataFrame:
    rows = of_the_paper(compliance[compliance.metric.isin(["accuracy", "cr"])])
    rows = rows.assign(value=rows.value.map("{:.1f}".format) + rows.caveat.map(marks))
    return rows[[*_ROW, "value", "n"]]


def averaged(rows: pd.DataFrame, settings: list[str]) -> pd.DataFrame:
    def mean(own: pd.DataFrame) -> dict[str, Any]:
        is_difference = own.metric.iloc[0] in ("accuracy_delta", "cr_excess")
        caveats = dict.fromkeys(caveat for text in own.caveat.dropna() for caveat in text.split("; ") if caveat)
        return mean_of_runs(own, (-100 if is_difference else 0, 100)) | {"caveat": "; ".join(caveats)}

    return grouped(rows, [*settings, "defence", *_ROW], mean)


def _headline(means: pd.DataFrame) -> pd.DataFrame:
    """The accuracy with nothing injected and each CR, with a `title`."""
    rows = of_the_paper(means)
    rows = rows[(rows.metric == "cr") | ((rows.metric == "accuracy") & (rows.condition == BASELINE))]
    titles = [f"CR, {condition_title(row.condition, row.source)}" for row in rows.itertuples()]
    return rows.assign(title=pd.Series(titles, rows.index, dtype=str).mask(rows.metric == "accuracy", "Accuracy"))


def _mean_table(rows: pd.DataFrame, settings: list[str]) -> PaperTable:
    leading, shaped = [*settings, "assertions", "protocol", "model"], []
    for names, own in rows.groupby(leading, sort=False):
        cells = {row.title: with_spread(row) + marks(row.caveat) for row in own.itertuples()}
        shaped.append(dict(zip(leading, names, strict=True)) | cells)
    table = pd.DataFrame(shaped).fillna(NOT_RUN).rename(columns={"model": "Model"})
    note = f"{_NOTE} Accuracy is with nothing injected. {spread_note(rows)}".strip() + legend(table)
    sections = [*settings, "assertions", "protocol"]
    return PaperTable(
        "Results of the sweep",
        table,
        note,
        "Accuracy and compliance rate (CR).",
        sections=sections,
        stubs=["Model"],
        settings=sections,
        headers={title: ("CR", title.removeprefix("CR, ")) for title in rows.title if title != "Accuracy"},
        legend=note,
    )


def _points(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(
        panel=rows.title + " (%)",
        series=rows.model.mask(rows.protocol == "turn", rows.model + ", by turn"),
        flags=rows.caveat,
    )
