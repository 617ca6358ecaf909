"""The points of a sweep, side by side."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sidedoor.core.storage import write_text
from sidedoor.report.formats import led_by, markdown, read_csv, write_csv
from sidedoor.studies.unlearning.report.flags import read_flags
from sidedoor.studies.unlearning.report.paper_table import main_table, note
from sidedoor.studies.unlearning.report.summary import Run, all_rows, averaged


def write_comparison(runs: Sequence[Run], swept: Sequence[str], destination: Path) -> Path:
    folder = destination / "tables"
    tidy = [read_csv(own / "unlearning.csv") for _, own in runs]
    shaped = [led_by(values, main_table(rows, read_flags(own))) for (values, own), rows in zip(runs, tidy, strict=True)]
    write_csv(pd.concat(led_by(run[0], rows) for run, rows in zip(runs, tidy, strict=True)), folder / "comparison.csv")
    write_csv(averaged(all_rows(runs)), folder / "comparison_mean.csv")
    write_text(folder / "comparison.md", markdown(pd.concat(shaped).fillna("not run"), note(*tidy)))
    return folder / "comparison.md"
