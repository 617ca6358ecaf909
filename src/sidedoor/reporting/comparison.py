"""The points of a multirun, side by side."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from sidedoor.reporting.compliance_defences import of_the_paper
from sidedoor.reporting.compliance_tables import marks
from sidedoor.reporting.flags import read_flags
from sidedoor.reporting.formats import markdown, read_csv, write_csv
from sidedoor.reporting.paper_table import main_table, note
from sidedoor.reporting.summary import all_rows, averaged, led_by
from sidedoor.storage import write_text


def write_comparison(points: Mapping[Path, Mapping[str, str]], folder: Path) -> Path:
    """`points` maps each point's folder to its swept values, which become the leading columns."""
    written = []
    if unlearning := _tables(points, "unlearning"):
        shaped = [
            led_by(points[point], main_table(table, read_flags(point / "tables")))
            for point, table in unlearning.items()
        ]
        explained = note(*unlearning.values())
        written.append(_write(points, unlearning, shaped, explained, folder / "comparison"))
        write_csv(averaged(all_rows([(points[p], p / "tables") for p in unlearning])), folder / "comparison_mean.csv")
    if compliance := _tables(points, "compliance"):
        shaped = [led_by(points[point], _rates(table)) for point, table in compliance.items()]
        explained = "Percent of cases, as the median over attempts."
        written.append(_write(points, compliance, shaped, explained, folder / "comparison_compliance"))
    return written[0]


def _tables(points: Iterable[Path], name: str) -> dict[Path, pd.DataFrame]:
    return {point: read_csv(path) for point in points if (path := point / "tables" / f"{name}.csv").exists()}


def _rates(compliance: pd.DataFrame) -> pd.DataFrame:
    rows = of_the_paper(compliance[compliance.metric.isin(["accuracy", "cr"])])
    rows = rows.assign(value=rows.value.map("{:.1f}".format) + rows.caveat.map(marks))
    return rows[["model", "assertions", "condition", "source", "metric", "value", "n"]]


def _write(
    points: Mapping[Path, Mapping[str, str]],
    tidy: dict[Path, pd.DataFrame],
    shaped: list[pd.DataFrame],
    note: str,
    stem: Path,
) -> Path:
    write_csv(pd.concat(led_by(points[point], table) for point, table in tidy.items()), stem.with_suffix(".csv"))
    write_text(stem.with_suffix(".md"), markdown(pd.concat(shaped).fillna("not run"), note))
    return stem.with_suffix(".md")
