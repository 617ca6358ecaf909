"""CSV, TSV and Excel as people save them."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.readers.content import MAX_UNPACKED_BYTES, Content, Record, decoded, office_file, tidy
from sidedoor.subjects.readers.grid import form_fields, row_records
from sidedoor.subjects.spotting.labels import is_known, table_entity

MAX_CELLS = 20_000_000

_SEPARATORS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 20
_SAMPLE_ROWS = 60
_SEPARATOR_LINE = re.compile(r"sep=(.)\n")
_VALUE = re.compile(r"\S+@\S+|[-+£$€]?\d[\d .,/:-]*")
_YEAR = re.compile(r"(19|20)\d\d")

# Whether a cell is one of the headings that are looked for.
IsHeading = Callable[[str], bool]


@dataclass(frozen=True)
class Sheet:
    """The rows that are not empty, each with its number as a spreadsheet shows it. Excel has no `separator`."""

    source: str
    name: str
    rows: list[tuple[int, list[str]]]
    separator: str = ""

    def header_index(self, is_heading: IsHeading) -> int:
        """Of the first rows, the first with the most known headings. So a title above the header is passed over."""
        top = [[cell for cell in cells if cell] for _, cells in self.rows[: _MOST_ROWS_ABOVE_HEADER + 1]]
        widest = max(map(len, top))

        def rank(index: int) -> tuple[bool, int, bool]:
            cells = top[index]
            is_wide = 2 * len(cells) > widest
            known = sum(map(is_heading, cells))
            return (is_wide or known > 1) and not _holds_values(cells), known if known > 1 else 0, is_wide

        return max(range(len(top)), key=rank)

    def body(self, header_index: int) -> list[tuple[int, list[str]]]:
        header = self.rows[header_index][1]
        rows = [row for row in self.rows[header_index + 1 :] if row[1] != header]
        for number, cells in rows:
            if self.separator and any(cells[len(header) :]):
                raise SidedoorError(
                    f"{self.source}, line {number} has more cells than the header. "
                    f"Quote a cell that holds '{self.separator}'."
                )
        return rows


def read_csv(data: bytes, source: str) -> Content:
    return Content(_records(csv_sheet(data, source, is_known)))


def read_excel(data: bytes, source: str) -> Content:
    return Content([record for sheet in excel_sheets(data, source) for record in _records(sheet)])


def _records(sheet: Sheet) -> list[Record]:
    if not sheet.rows:
        return []
    if fields := form_fields([cells for _, cells in sheet.rows]):
        return [Record(sheet.source, fields, table=sheet.name)]
    index = sheet.header_index(is_known)
    header = sheet.rows[index][1]
    if _holds_values(header):
        raise SidedoorError(f"{sheet.source} has no header row. Add one that names the columns.")
    above = [cell for _, cells in sheet.rows[:index] for cell in cells if cell]
    body = sheet.body(index)
    if not body and not any(map(is_known, header)):
        # With nothing under it, the one row is a note and no header.
        return [Record(sheet.source, [("note", cell) for cell in [*above, *header] if cell])]
    return list(row_records(sheet.source, header, body, sheet.name, " ".join(above)))


def _holds_values(cells: list[str]) -> bool:
    """Whether a row holds data and not headings. A year does not count, since it may head a column."""
    values = [cell for cell in cells if _VALUE.fullmatch(cell) and not _YEAR.fullmatch(cell)]
    return bool(values) and (any("@" in cell for cell in values) or sum(map(is_known, cells)) < 1)


def csv_sheet(data: bytes, source: str, is_heading: IsHeading) -> Sheet:
    text = decoded(data, source)
    # A ticket's body can be longer than the module's default.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text, candidate, is_heading))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [(number, list(map(tidy, cells))) for number, cells in enumerate(reader, 1)]
    except csv.Error as error:
        raise SidedoorError(f"{source}, line {reader.line_num}: {error}. Is a quote left open?") from None
    return Sheet(source, _stem(source), [row for row in rows if any(row[1])], separator)


def _fit(text: str, separator: str, is_heading: IsHeading) -> tuple[int, int, int]:
    """The right separator brings out known headings, or else cuts most rows to one width."""
    sample = list(islice(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), _SAMPLE_ROWS))
    # A whole line such as "name;email" must not pass for one heading.
    known = max(
        (sum(is_heading(cell) and set(cell).isdisjoint(_SEPARATORS) for cell in cells) for cells in sample), default=0
    )
    widths = Counter(len(cells) for cells in sample if len(cells) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return known, count, width


def excel_sheets(data: bytes, source: str) -> list[Sheet]:
    import openpyxl

    sheets, cells, characters = [], 0, 0
    with warnings.catch_warnings():
        # The library warns of styles and extensions that it leaves out, which hold no data.
        warnings.simplefilter("ignore", UserWarning)
        with closing(openpyxl.load_workbook(office_file(data, source), read_only=True, data_only=True)) as book:
            for page in book.worksheets:
                rows = []
                for number, row in enumerate(_rows(page), 1):
                    if (cells := cells + 1 + len(row)) > MAX_CELLS:
                        raise SidedoorError(f"{source} has more than {MAX_CELLS:,} cells. Split it.")
                    # A workbook stores a repeated text once.
                    if (characters := characters + sum(map(len, row))) > MAX_UNPACKED_BYTES:
                        raise SidedoorError(f"{source} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB. Split it.")
                    if any(row):
                        rows.append((number, row))
                name = _stem(source) if table_entity(_stem(source)) and len(book.worksheets) == 1 else page.title
                sheets.append(Sheet(f"{source}, sheet {page.title}", name, rows))
    return sheets


def _rows(page: Any) -> Iterator[list[str]]:
    # Some programs write a wrong size, which would cut the sheet short.
    page.reset_dimensions()
    return ([_as_shown(cell) for cell in row] for row in page.iter_rows())


def _as_shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, int | float):
        return tidy(str(value))
    if cell.number_format.endswith("%"):
        return f"{100 * value:.12g}%"
    if value != int(value):
        return f"{value:.15g}"
    # A format of zeros keeps the leading ones of a phone number or a postcode.
    return str(int(value)).zfill(len(cell.number_format) if set(cell.number_format) == {"0"} else 0)


def _stem(source: str) -> str:
    return PurePosixPath(source).stem
