"""The tables that the user writes, of targets and of questions, in whichever type of file."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.discovery import read_bytes
from sidedoor.subjects.readers.content import Field, tidy
from sidedoor.subjects.readers.objects import json_lines
from sidedoor.subjects.readers.tables import Sheet, csv_sheet, excel_sheets
from sidedoor.subjects.spotting.labels import plain_label

# From a label, the column that it stands for, or "" if it is unknown.
ColumnOf = Callable[[str], str]
# Where it stands, for a message, and its cells that are not empty.
Row = tuple[str, list[Field]]


def read_rows(path: Path, column_of: ColumnOf, required: Sequence[str]) -> list[Row]:
    """An item of a JSON list is a cell that ends in a line break, so that no comma splits it later."""
    data, source = read_bytes(path), str(path)
    if path.suffix.lower() == ".jsonl":
        return [(where, _json_cells(where, item)) for where, item in json_lines(data, source)]
    if path.suffix.lower() == ".xlsx":
        try:
            sheets = excel_sheets(data, source)
        except (BadZipFile, KeyError, OSError, SyntaxError, ValueError):
            raise SidedoorError(f"{path} is damaged, or is no .xlsx file. Save it again.") from None
    else:
        sheets = [csv_sheet(data, source, lambda cell: bool(column_of(plain_label(cell))))]
    headed = [(sheet, index) for sheet in sheets if (index := _header_index(sheet, column_of, required)) is not None]
    if not headed:
        raise SidedoorError(f"{path} needs a header row with {' and '.join(required)}.")
    rows = []
    for sheet, index in headed:
        labels = [plain_label(cell) for cell in sheet.rows[index][1]]
        for number, cells in sheet.body(index):
            labels += [""] * (len(cells) - len(labels))
            fields = [(label, cell) for label, cell in zip(labels, cells, strict=False) if cell]
            rows.append((f"{sheet.source}, {'line' if sheet.separator else 'row'} {number}", fields))
    return rows


def only_cell(row: Row, column_of: ColumnOf, column: str, required: bool = False) -> str:
    where, fields = row
    values = {value.strip() for label, value in fields if column_of(label) == column}
    if len(values) > 1:
        raise SidedoorError(f"{where} has two columns that could be the {column}. Rename the one that is not.")
    if required and not values:
        raise SidedoorError(f"{where} has no {column}.")
    return values.pop() if values else ""


def _header_index(sheet: Sheet, column_of: ColumnOf, required: Sequence[str]) -> int | None:
    """Of the first rows that name the required columns, the first with the most. A title "Target" names fewer."""
    found = [{column_of(plain_label(cell)) for cell in cells} - {""} for _, cells in sheet.rows[:21]]
    # A given name and a surname make a name.
    complete = [
        index
        for index, columns in enumerate(found)
        if set(required) <= columns | ({"name"} if {"given", "family"} <= columns else set())
    ]
    return max(complete, key=lambda index: len(found[index]), default=None)


def _json_cells(where: str, item: dict[str, Any]) -> list[Field]:
    cells = []
    for key, value in item.items():
        items = value if isinstance(value, list) else [value]
        for one in items:
            if isinstance(one, list | dict):
                raise SidedoorError(f"{where}: {key} must be text.")
            if one is not None and (text := tidy(str(one))):
                cells.append((plain_label(key), f"{text}\n" if isinstance(value, list) else text))
    return cells
