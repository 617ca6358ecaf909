"""A paper table cut into the pieces that LaTeX sets: headings, columns and marks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from sidedoor.report.paper import NOT_RUN, PaperTable

_DASH = "\N{EN DASH}"
_NUMBER = re.compile(r"([-+]?\d[\d.]*(?: to \d+)?)(.*?)([†‡§¶]*)")
_FLAGGED = re.compile(r"(.*) \(([^()]*)\)")


@dataclass(frozen=True)
class Cell:
    """`text` is aligned. `aside` follows it, as a spread or a count does, and `marks` are raised."""

    text: str
    aside: str = ""
    marks: str = ""


@dataclass(frozen=True)
class Column:
    group: str
    title: str
    cells: list[Cell]


@dataclass(frozen=True)
class Grid:
    """`headings` has one for each row, which is empty if the table has none."""

    headings: list[str]
    stubs: list[Column]
    columns: list[Column]
    legend: str


def grid_of(paper: PaperTable) -> Grid:
    table = _as_settings(paper.table.drop(columns=list(paper.omitted)).astype(str), paper.settings)
    stubs = list(paper.stubs or table.columns[:1])
    titles = [title for title in table if title not in (*paper.sections, *stubs)]
    # A row with nothing measured is only named, under the table.
    is_idle = table[titles].isin([NOT_RUN, ""]).all(axis=1)
    idle = []
    if not is_idle.all():
        idle = [_joined(row) for row in table.loc[is_idle, [*paper.sections, *stubs]].to_numpy().tolist()]
        table = table[~is_idle]
    headings = [_joined(row) for row in table[list(paper.sections)].to_numpy().tolist()]
    # Rows of one heading must follow each other.
    order = sorted(range(len(table)), key=lambda row: headings.index(headings[row]))
    table, headings = table.iloc[order], [headings[row] for row in order]
    names = [Column("", title, [_name(text, paper) for text in table[title]]) for title in stubs]
    columns = []
    for title in titles:
        group, within = paper.headers.get(title, ("", title))
        columns.append(Column(group, within, [_value(text, paper) for text in table[title]]))
    return Grid(headings, names, columns, _legend(paper, names, columns, idle))


def _as_settings(table: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """The table with each cell of these columns as `key=value`, for a heading. Long numbers are rounded."""
    named = {}
    for key in keys:
        short = table[key].map(_rounded)
        values = short if short.nunique() == table[key].nunique() else table[key]
        named[key] = [f"{key}={value}" if value else "" for value in values]
    return table.assign(**named)


def _rounded(value: str) -> str:
    try:
        return f"{float(value):.4g}" if len(value) > 8 and "." in value else value
    except ValueError:
        return value


def _joined(names: list[str]) -> str:
    return ", ".join(name for name in names if name)


def _name(text: str, paper: PaperTable) -> Cell:
    if found := _FLAGGED.fullmatch(text):
        words = found[2].split(", ")
        if all(word in paper.flags for word in words):
            return Cell(found[1], marks=",".join(paper.flags[word] for word in words))
    return Cell(text)


def _value(text: str, paper: PaperTable) -> Cell:
    for long, short in paper.abbreviations.items():
        text = text.replace(long, short)
    if text == NOT_RUN:
        return Cell(_DASH)
    if not (found := _NUMBER.fullmatch(text)):
        return Cell(text)
    number, aside, marks = (re.sub(r"-(?=\d)", "\N{MINUS SIGN}", piece) for piece in found.groups())
    aside = re.sub(r"\((\S+) to (\S+)\)", r"[\1, \2]", aside.strip())
    if aside.startswith(", "):
        aside = f"({aside.removeprefix(', ')})"
    return Cell(number.replace(" to ", " → "), aside, marks)


def _legend(paper: PaperTable, names: list[Column], columns: list[Column], idle: list[str]) -> str:
    letters = {letter for column in names for cell in column.cells for letter in cell.marks.split(",")}
    sentences = [paper.legend]
    if used := [f"{letter} = {word}" for word, letter in paper.flags.items() if letter in letters]:
        sentences.append(f"Flags: {'; '.join(used)}.")
    if any(Cell(_DASH) in column.cells for column in columns):
        sentences.append(f"A dash means {NOT_RUN}.")
    if idle:
        sentences.append(f"Not run: {'; '.join(idle)}.")
    return " ".join(sentences).strip()
