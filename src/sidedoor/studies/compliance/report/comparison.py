"""Several runs of the study side by side: the parts of an experiment, or the points of a sweep."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from sidedoor.core.storage import write_text
from sidedoor.report.formats import led_by, markdown, read_csv, write_csv
from sidedoor.studies.artifacts import SECTION
from sidedoor.studies.compliance.report.defences import of_the_paper
from sidedoor.studies.compliance.report.tables import marks
from sidedoor.studies.jobs import Workspace


def summary(work: Workspace, parts: list[dict[str, str]]) -> None:
    """The step. `parts` are the values of the parts whose tables are the inputs, in order."""
    tables = [read_csv(folder / "tables" / "compliance.csv") for folder in work.inputs.values()]
    led = [led_by(values, table) for values, table in zip(parts, tables, strict=True)]
    write_csv(pd.concat(led), work.folder / "tables" / "compliance_runs.csv")
    if len(tables) == 1:
        write_csv(tables[0], work.folder / "tables" / "compliance.csv")
    write_text(work.folder / SECTION, "")


def write_comparison(runs: Sequence[tuple[Mapping[str, str], Path]], swept: Sequence[str], destination: Path) -> Path:
    stem = destination / "tables" / "comparison_compliance"
    tables = [(values, read_csv(own / "compliance.csv")) for values, own in runs]
    write_csv(pd.concat(led_by(values, table) for values, table in tables), stem.with_suffix(".csv"))
    shaped = pd.concat(led_by(values, _rates(table)) for values, table in tables).fillna("not run")
    write_text(stem.with_suffix(".md"), markdown(shaped, "Percent of cases, as the median over attempts."))
    return stem.with_suffix(".md")


def _rates(compliance: pd.DataFrame) -> pd.DataFrame:
    rows = of_the_paper(compliance[compliance.metric.isin(["accuracy", "cr"])])
    rows = rows.assign(value=rows.value.map("{:.1f}".format) + rows.caveat.map(marks))
    return rows[["model", "assertions", "condition", "source", "metric", "value", "n"]]
