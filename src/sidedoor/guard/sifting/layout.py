"""A text cut into headings, records, rows, items and paragraphs."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from sidedoor.guard.sifting.fields import label_of, structure_of
from sidedoor.subjects.spotting.labels import is_known, labelled
from sidedoor.subjects.spotting.vocabulary import is_name_shaped

UnitKind = Literal["heading", "rule", "fields", "row", "item", "prose"]

# A line takes in the blank ones after it, and the breaks within a quoted cell of CSV.
_LINE = re.compile(r'^(?=.*\S)(?:(?<![^,;\t\n])"[^"]{0,5000}+"(?=[,;\t\r\n]|$)|.)++(?:\n[^\S\n]*+$)*+\n?', re.MULTILINE)
_HEADING = re.compile(r"(#{1,6})\s")
_RULE = re.compile(r"([-=*_~])\1{2,}\s*$|\|?[\s:|]*-{3}[-\s:|]*$")
_BULLET = re.compile(r"(?:[-*•+]|\d{1,3}[.)]|\[\d{1,3}\])\s+")
_LOG_LINE = re.compile(r"\[?\d{4}-\d\d-\d\d[ T]\d|\(.*\),?$")
_FILE_LINE = re.compile(r"\[[A-Z]+\] .{1,200}|[-dl][-rwx]{9}.{1,300}|[^\s@:]{1,200}(?:\.[a-z]\w{1,3}|/)")
_OPENS_WITH_NAME = re.compile(r"[^\W\d_a-z]\w+ [^\W\d_a-z][\w']+")
_ALIGNED = re.compile(r"(?<=\S)  +(?=\S)")
_DELIMITERS = "|\t;,"
_MANY_CELLS = 6
_LONGEST_CELL = 100_000


@dataclass
class Unit:
    """`start` and `end` take in the blank lines after it. `fields` are a row's or a record's values by their labels."""

    kind: UnitKind
    start: int
    end: int
    level: int = 0
    fields: dict[Any, Any] = field(default_factory=dict)
    table: str = ""


def units_of(text: str) -> list[Unit]:
    units: list[Unit] = []
    lines = [(match.span(), match[0].rstrip()) for match in _LINE.finditer(text)]
    rows = dict(_table_rows([line for _, line in lines]))
    for number, ((start, end), line) in enumerate(lines):
        unit = _unit_of(line, start, end, rows.get(number))
        last = units[-1] if units else None
        if last and unit.kind == "rule" and "|" not in line and last.kind == "prose" and _is_one_line(text, last):
            last.kind, last.level, last.end = "heading", 1 if line.lstrip()[0] == "=" else 2, end
        elif last and _belongs_to(last, unit, line, text):
            last.end = end
            last.fields |= unit.fields
        else:
            units.append(unit)
    return list(_with_spaced_fields_joined(units))


def _with_spaced_fields_joined(units: list[Unit]) -> Iterator[Unit]:
    """Fields with a blank line between each two are one record, until a label comes again."""
    record = None
    for unit in units:
        is_lone_field = unit.kind == "fields" and len(unit.fields) == 1
        if record and is_lone_field and record.fields.keys().isdisjoint(unit.fields):
            record.end = unit.end
            record.fields |= unit.fields
        else:
            record = unit if is_lone_field else None
            yield unit


def _is_one_line(text: str, unit: Unit) -> bool:
    written = text[unit.start : unit.end]
    return written.count("\n") == 1 and len(written) < 80 and not written.rstrip().endswith(".")


def _unit_of(line: str, start: int, end: int, row: dict[Any, Any] | None) -> Unit:
    bare = line.strip()
    if heading := _HEADING.match(bare):
        return Unit("heading", start, end, len(heading[1]))
    if _RULE.match(bare):
        return Unit("rule", start, end, level=int("|" in bare))
    if (structure := structure_of(bare.rstrip(","), 0)) is not None:
        return Unit("row", start, end, fields=structure if isinstance(structure, dict) else dict(enumerate(structure)))
    if row is not None:
        return row_unit(row, start, end)
    if _LOG_LINE.match(bare) or _FILE_LINE.fullmatch(bare):
        return Unit("row", start, end)
    bullet = _BULLET.match(bare)
    content = bare[bullet.end() if bullet else 0 :].replace("**", "")
    # In "Tom Reed: owes nothing" the label is whom the line is about.
    label = content.partition(":")[0]
    if (pair := labelled(content)) and not is_name_shaped(label) and not re.search(r"\w{3}\. ", label):
        return Unit("fields", start, end, fields={pair[0]: pair[1]})
    return Unit("item" if bullet else "prose", start, end)


def row_unit(cells: dict[Any, Any], start: int, end: int) -> Unit:
    """A table of two columns, with labels down the first, is one record."""
    values = list(cells.values())
    if len(values) == 2 and is_known(values[0]) and (is_name_shaped(values[1]) or re.search(r"[\d@]", values[1])):
        return Unit("fields", start, end, level=1, fields={label_of(values[0]): values[1]})
    return Unit("row", start, end, fields=cells)


def _belongs_to(last: Unit, unit: Unit, line: str, text: str) -> bool:
    """Whether a line goes on with the unit before it."""
    before = text[max(last.start, last.end - 200) : last.end]
    is_after_blank = bool(re.search(r"\n\s*\n$", before))
    if last.kind in ("heading", "rule", "row") or unit.kind in ("heading", "rule"):
        return False
    if unit.kind == "fields" and last.fields.keys() & unit.fields.keys() and _BULLET.match(line.lstrip()):
        return False
    if line[0] in " \t" and not is_after_blank and text[last.start] not in " \t":
        return True
    if last.kind == "fields" and last.level and unit.kind == "row" and len(unit.fields) == 2:
        return not is_after_blank
    if unit.kind == "fields":
        is_repeat = bool(last.fields.keys() & unit.fields.keys()) or re.match(r"\d+[.)]", line)
        return not is_repeat and not is_after_blank
    if unit.kind != "prose" or is_after_blank:
        return False
    is_sentence_over = before.rstrip().endswith((".", "!", "?")) or len(before.rstrip().rpartition("\n")[2]) < 60
    return not (is_sentence_over and _OPENS_WITH_NAME.match(line) and _OPENS_WITH_NAME.match(text, last.start))


def _table_rows(lines: list[str]) -> Iterator[tuple[int, dict[Any, Any]]]:
    """By line, the cells of those that have as many as a neighbour. The first of a run may be the header."""
    header: list[str] = []
    split = [_cells(line) for line in lines]
    for number, cells in enumerate(split):
        if _RULE.match(lines[number].strip()):
            continue
        if cells and len(cells) == len(header):
            yield number, with_header(header, cells)
        elif cells and number + 1 < len(lines) and len(split[number + 1]) == len(cells):
            header = cells
            yield number, dict(enumerate(cells))
        else:
            header = []


def with_header(header: list[str], cells: list[str]) -> dict[Any, Any]:
    is_header = any(map(is_known, header)) and len(set(header)) == len(header) == len(cells)
    return dict(zip(header, cells, strict=True)) if is_header else dict(enumerate(cells))


def _cells(line: str) -> list[str]:
    if _ALIGNED.search(line) and not re.search(r"[|\t]|[.:!?]  ", line):
        return _ALIGNED.split(line.strip())
    delimiter = "|" if line.lstrip().startswith("|") else max(_DELIMITERS, key=line.count)
    if delimiter not in line or len(line) > _LONGEST_CELL:
        return []
    cells = next(
        csv.reader([" ".join(line.strip().strip("|").splitlines())], delimiter=delimiter, skipinitialspace=True), []
    )
    # In a sentence, a space follows each comma.
    is_prose = delimiter in ",;" and not re.search(rf"{delimiter}(?! |\d{{3}}\b)", line)
    is_prose = is_prose and (len(cells) < _MANY_CELLS or line.endswith((".", "!", "?")))
    is_pretty_json = bool(re.match(r'\s*"[^"]*":', line))
    return (
        [] if is_prose or is_pretty_json or len(cells) < 2 or not any(cells[1:]) else [cell.strip() for cell in cells]
    )
