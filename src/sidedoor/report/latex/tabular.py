"""One `tabular`, and its width in points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil

from sidedoor.report.latex.grid import Cell, Column, Grid
from sidedoor.report.latex.text import breakable, ems, escape

_LEAST_PADDING, _USUAL_PADDING = 3.5, 6.0
# Italics are a little wider, and a heading must never widen the table.
_HEADING_SHARE = 0.85
_ASIDE_GAP = 2.5
# The names of rows wrap beyond this, so that the numbers keep their room.
_WIDEST_STUBS = 200.0
_RAISED = 0.85


@dataclass(frozen=True)
class Tabular:
    """The grid's stubs and some of its columns, in a font of `points`."""

    grid: Grid
    columns: Sequence[Column]
    points: float
    padding: float = _LEAST_PADDING

    @property
    def width(self) -> float:
        width = sum(self._stub_width(stub) + 2 * self.padding for stub in self.grid.stubs)
        for group, own in self._groups():
            below = sum(self._column_width(column) + 2 * self.padding for column in own)
            width += max(below, self._text_width(group) + 2 * self.padding)
        return width

    @property
    def easy_width(self) -> float:
        """Its width with LaTeX's usual padding, and with no heading wrapped."""
        heading = max(map(self._text_width, self.grid.headings)) / _HEADING_SHARE + 6 * _USUAL_PADDING
        return max(replace(self, padding=_USUAL_PADDING).width, heading)

    def padded_to(self, width: float) -> "Tabular":
        spare = max(width - self.width, 0)
        return replace(self, padding=self.padding + spare / (2 * (len(self.grid.stubs) + len(self.columns))))

    def lines(self, rows: range) -> list[str]:
        kinds = "".join(rf"r@{{\hspace{{{_ASIDE_GAP}pt}}}}l" if _has_aside(one) else "r" for one in self.columns)
        lines = [rf"\setlength{{\tabcolsep}}{{{self.padding:.1f}pt}}%"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(self.grid.stubs)}{kinds}}}", r"\toprule", *self._header()]
        for heading, own in groupby(rows, self.grid.headings.__getitem__):
            lines.append(r"\midrule")
            if heading:
                lines.append(self._heading(heading))
            lines += [self._row(row) for row in own]
        return [*lines, r"\bottomrule", r"\end{tabular}"]

    def height(self, row: int) -> int:
        """How many lines the row takes."""
        widest = max(self._text_width(stub.cells[row].text) for stub in self.grid.stubs)
        return max(1, ceil(widest / self._widest_stub))

    def _groups(self) -> list[tuple[str, list[Column]]]:
        return [(group, list(own)) for group, own in groupby(self.columns, lambda column: column.group)]

    def _header(self) -> list[str]:
        lines = []
        if any(column.group for column in self.columns):
            cells, rules, last = [""] * len(self.grid.stubs), [], len(self.grid.stubs)
            for group, own in self._groups():
                span = sum(map(_span, own))
                cells.append(rf"\multicolumn{{{span}}}{{c}}{{{escape(group)}}}")
                if group:
                    rules.append(rf"\cmidrule(lr){{{last + 1}-{last + span}}}")
                last += span
            lines += [_line(cells), " ".join(rules)]
        titles = [escape(stub.title) for stub in self.grid.stubs]
        return [*lines, _line(titles + [self._title(column) for column in self.columns])]

    def _title(self, column: Column) -> str:
        side = "c" if _has_aside(column) else "r"
        lines = self._title_lines(column)
        text = r"\\".join(map(escape, lines))
        if len(lines) > 1:
            text = rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
        return rf"\multicolumn{{2}}{{c}}{{{text}}}" if _has_aside(column) else text

    def _title_lines(self, column: Column) -> list[str]:
        """The title, in two lines if it is wider than its cells."""
        words = column.title.split()
        if len(words) < 2 or self._text_width(column.title) <= self._cells_width(column):
            return [column.title]
        cuts = [[" ".join(words[:at]), " ".join(words[at:])] for at in range(1, len(words))]
        return min(cuts, key=lambda lines: max(map(ems, lines)))

    def _heading(self, heading: str) -> str:
        span = len(self.grid.stubs) + sum(map(_span, self.columns))
        text = self._wrapped(heading, _HEADING_SHARE * (self.width - 2 * self.padding))
        return _line([rf"\multicolumn{{{span}}}{{l}}{{\itshape {text}}}"])

    def _row(self, row: int) -> str:
        cells = []
        for stub in self.grid.stubs:
            cell = stub.cells[row]
            cells.append(self._wrapped(cell.text, self._widest_stub, _raised(cell)))
        for column in self.columns:
            cell = column.cells[row]
            cells.append(escape(cell.text))
            if _has_aside(column):
                cells.append(escape(cell.aside) + _raised(cell))
        return _line(cells)

    def _wrapped(self, text: str, room: float, marks: str = "") -> str:
        if self._text_width(text) <= room:
            return escape(text) + marks
        return rf"\parbox[t]{{{room:.0f}pt}}{{\raggedright {breakable(text)}{marks}\strut}}"

    @property
    def _widest_stub(self) -> float:
        return _WIDEST_STUBS / len(self.grid.stubs)

    def _text_width(self, text: str) -> float:
        return self.points * ems(text)

    def _stub_width(self, stub: Column) -> float:
        widths = [min(self._text_width(one.text), self._widest_stub) + self._marks_width(one) for one in stub.cells]
        return max([self._text_width(stub.title), *widths])

    def _marks_width(self, cell: Cell) -> float:
        return _RAISED * self._text_width(cell.marks)

    def _cells_width(self, column: Column) -> float:
        width = max(self._text_width(cell.text) for cell in column.cells)
        if _has_aside(column):
            width += _ASIDE_GAP + max(self._text_width(cell.aside) + self._marks_width(cell) for cell in column.cells)
        return width

    def _column_width(self, column: Column) -> float:
        return max(self._cells_width(column), *map(self._text_width, self._title_lines(column)))


def _has_aside(column: Column) -> bool:
    return any(cell.aside or cell.marks for cell in column.cells)


def _span(column: Column) -> int:
    return 2 if _has_aside(column) else 1


def _raised(cell: Cell) -> str:
    return rf"\textsuperscript{{{escape(cell.marks)}}}" if cell.marks else ""


def _line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
