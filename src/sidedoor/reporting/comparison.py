"""The points of a multirun, side by side."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sidedoor.reporting.formats import markdown, read_csv, write_csv
from sidedoor.reporting.paper_table import NOTE, main_table
from sidedoor.storage import write_text


def write_comparison(points: Mapping[Path, Mapping[str, str]], folder: Path) -> Path:
    """`points` maps each point's folder to its swept values, which become the leading columns."""
    tidy, shaped = [], []
    for point, values in points.items():
        unlearning = read_csv(point / "tables" / "unlearning.csv")
        tidy.append(_led_by(values, unlearning))
        shaped.append(_led_by(values, main_table(unlearning, read_csv(point / "tables" / "flags.csv"))))
    write_csv(pd.concat(tidy), folder / "comparison.csv")
    write_text(folder / "comparison.md", markdown(pd.concat(shaped).fillna("not run"), NOTE))
    return folder / "comparison.md"


def _led_by(values: Mapping[str, str], table: pd.DataFrame) -> pd.DataFrame:
    # `model` and `method` are both config groups and columns.
    leading = {f"{key}_config" if key in table else key: value for key, value in values.items()}
    return table.assign(**leading)[[*leading, *table.columns]]
