"""Tables as CSV and Markdown. In both, text stays text."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sidedoor.core.storage import write_text


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_text(path, table.round(4).map(_defuse_formula).to_csv(index=False, lineterminator="\n"))


def read_csv(path: Path) -> pd.DataFrame:
    """Only an empty cell is missing: `none` and `null` are values here."""
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def led_by(values: Mapping[str, str], table: pd.DataFrame) -> pd.DataFrame:
    """The table with a first column for each of the values that tell its run from others."""
    # `model` and `method` are both config groups and columns.
    leading = {f"{key}_config" if key in table else key: value for key, value in values.items()}
    return table.assign(**leading)[[*leading, *table.columns]]


def markdown(table: pd.DataFrame, note: str = "") -> str:
    def line(cells: list[object]) -> str:
        escaped = (re.sub(r"([\\`*_|<>\[\]&])", r"\\\1", " ".join(str(cell).split())) for cell in cells)
        return f"| {' | '.join(escaped)} |\n"

    lines = [line(list(table.columns)), "|" + "---|" * len(table.columns) + "\n"]
    lines += [line(list(row)) for row in table.itertuples(index=False)]
    if note:
        lines.append(f"\n{note}\n")
    return "".join(lines)


def _defuse_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and re.match(r"[=+\-@\t\r]", cell) and not re.fullmatch(r"[+-][\d.e+-]+", cell)
    return f"'{cell}" if is_formula else cell
