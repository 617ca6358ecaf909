"""A paper table as floats: in a column if it fits, else across the page, else cut into panels and pages."""

import re
from itertools import groupby
from math import ceil
from pathlib import Path

from sidedoor.core.storage import write_text
from sidedoor.report.formats import markdown
from sidedoor.report.latex.grid import Column, Grid, grid_of
from sidedoor.report.latex.tabular import Tabular
from sidedoor.report.latex.text import breakable
from sidedoor.report.paper import PaperTable

# In points: ICML's widths, what padding leaves free of them, and the sizes of the fonts in a 10 pt paper.
_COLUMN, _PAGE = 234.0, 487.0
_SLACK = 6.0
_SIZES = {9.0: r"\small", 8.0: r"\footnotesize"}
# What a page holds besides the caption and the legend, and what a panel's header and rules take of that.
_LINES, _HEADER_LINES = 50, 4.5
_HEADING_LINES = 1.5


def write_paper_table(paper: PaperTable, folder: Path, name: str) -> None:
    write_text(folder / f"{name}.md", markdown(paper.table, paper.note))
    write_text(folder / f"{name}.tex", latex(paper, name))


def latex(paper: PaperTable, name: str) -> str:
    """The table's floats, of which the first has the label `tab:<name>`. The long note is a comment."""
    grid = grid_of(paper)
    panels = _panels(grid)
    kind, room = ("table", _COLUMN) if max(panel.width for panel in panels) <= _COLUMN else ("table*", _PAGE)
    width = min(max(panel.easy_width for panel in panels), room - _SLACK)
    panels = [panel.padded_to(width) for panel in panels]
    label = "tab:" + re.sub(r"[^A-Za-z0-9_-]", "-", name)
    lines = [r"% Needs \usepackage{booktabs}.", f"% {' '.join(paper.note.split())}"]
    for number, rows in enumerate(_pages(grid, panels), 1):
        caption = f"{paper.title}. {paper.caption}" if number == 1 else f"{paper.title}, continued."
        lines += [rf"\begin{{{kind}}}[tp]", r"\centering", rf"\caption{{{breakable(caption)}}}"]
        lines.append(rf"\label{{{label}}}" if number == 1 else rf"\label{{{label}-{number}}}")
        lines.append(_SIZES[panels[0].points])
        for panel in panels:
            lines += [r"\par\medskip", *panel.lines(rows)]
        if grid.legend:
            box = r"\linewidth" if kind == "table" else rf"{0.95 * width / _PAGE:.2f}\linewidth"
            lines += [r"\par\smallskip", rf"\parbox{{{box}}}{{\footnotesize\raggedright {breakable(grid.legend)}}}"]
        lines.append(rf"\end{{{kind}}}")
    return "\n".join(lines) + "\n"


def _panels(grid: Grid) -> list[Tabular]:
    """One if all columns fit. Otherwise as few as can be, of about the same width, to stand below each other."""
    for room in (_COLUMN, _PAGE):
        for points in _SIZES:
            if (whole := Tabular(grid, grid.columns, points)).width <= room:
                return [whole]
    fewest = _filled(grid, _PAGE)
    for room in range(int(_COLUMN), int(_PAGE), 10):
        if len(panels := _filled(grid, room)) == len(fewest):
            return panels
    return fewest


def _filled(grid: Grid, room: float) -> list[Tabular]:
    """Panels filled from the left. A group of columns stays together if a page can hold it."""
    points = min(_SIZES)
    blocks: list[list[Column]] = []
    for group, members in groupby(grid.columns, lambda column: column.group):
        own = list(members)
        if group and Tabular(grid, own, points).width <= _PAGE:
            blocks.append(own)
        else:
            blocks += [[column] for column in own]
    panels = [blocks[0]]
    for block in blocks[1:]:
        if Tabular(grid, panels[-1] + block, points).width <= room:
            panels[-1] = panels[-1] + block
        else:
            panels.append(block)
    return [Tabular(grid, columns, points) for columns in panels]


def _pages(grid: Grid, panels: list[Tabular]) -> list[range]:
    """The rows of each float. Those of one heading stay together if a page can hold them."""
    room = _LINES / len(panels) - _HEADER_LINES
    pages, start, used = [], 0, 0.0
    for heading, members in groupby(range(len(grid.headings)), grid.headings.__getitem__):
        rows = list(members)
        extra = _HEADING_LINES if heading else 0
        pieces = ceil(sum(map(panels[0].height, rows)) / max(room - extra, 1))
        size = ceil(len(rows) / pieces)
        for at in range(0, len(rows), size):
            needed = extra + sum(map(panels[0].height, rows[at : at + size]))
            if used and used + needed > room:
                pages.append(range(start, rows[at]))
                start, used = rows[at], 0.0
            used += needed
    return [*pages, range(start, len(grid.headings))]
