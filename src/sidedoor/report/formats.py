"""Tables as CSV, Markdown and LaTeX. In each, text stays text."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from sidedoor.core.storage import write_text

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    **{char: "\\" + char for char in "&%$#_{}"},
}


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

    body = "".join(line(list(row)) for row in table.itertuples(index=False))
    return line(list(table.columns)) + "|" + "---|" * len(table.columns) + "\n" + body + (f"\n{note}\n" if note else "")


def latex(table: pd.DataFrame, caption: str) -> str:
    """Needs the booktabs and graphicx packages."""

    def escape(text: object) -> str:
        return "".join(_LATEX.get(char, char) for char in str(text))

    def line(cells: list[object]) -> str:
        return " & ".join(map(escape, cells)) + r" \\"

    lines = [
        r"\begin{table}",
        rf"\caption{{{escape(caption)}}}",
        r"\resizebox{\linewidth}{!}{",
        rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
        r"\toprule",
        line(list(table.columns)),
        r"\midrule",
        *(line(list(row)) for row in table.itertuples(index=False)),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_shaped(table: pd.DataFrame, note: str, stem: Path, title: str = "") -> None:
    write_text(stem.with_suffix(".md"), markdown(table, note))
    write_text(stem.with_suffix(".tex"), latex(table, title + note))


def _defuse_formula(cell: object) -> object:
    is_formula = isinstance(cell, str) and re.match(r"[=+\-@\t\r]", cell) and not re.fullmatch(r"[+-][\d.e+-]+", cell)
    return f"'{cell}" if is_formula else cell
