"""Plain text, and what all documents share: paragraphs, headings and tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sidedoor.subjects.readers.content import Content, Field, Line, Record, decoded, tidy
from sidedoor.subjects.readers.grid import form_fields, row_records
from sidedoor.subjects.spotting.labels import is_known, labelled, meaning
from sidedoor.subjects.spotting.vocabulary import FUNCTION_WORDS, GREETING, SIGN_OFF

_BULLET = re.compile(r"(?:[-*+•▪◦]|\d{1,2}[.)])\s+")
_RULE = re.compile(r"[-=_*~]{2,}")
_HASHES = re.compile(r"(#{1,6}) +(.+)")
_WRAPPED_WIDTH = 40
_LONGEST_HEADING = 60


@dataclass(frozen=True)
class Table:
    rows: list[list[str]]
    has_header: bool = False


Block = Line | Table


def read_text(data: bytes, source: str) -> Content:
    return Content(document(source, lines_of(decoded(data, source))))


def lines_of(text: str, quoted: bool = False) -> list[Line]:
    """The lines of a wrapped paragraph are joined. A heading, a list item or a field stays a line of its own."""
    paragraphs: list[tuple[list[str], int]] = []
    previous = ""
    for written in text.splitlines():
        line = " ".join(tidy(written).split())
        if _RULE.fullmatch(line):
            if 0 < len(previous) <= _LONGEST_HEADING and previous[-1] not in ".!?" and not labelled(previous):
                paragraphs[-1] = (paragraphs[-1][0], 1 if line[0] == "=" else 2)
            line = ""
        elif heading := _HASHES.fullmatch(line):
            paragraphs.append(([heading[2]], len(heading[1])))
            line = ""
        elif line and previous and _continues(previous, line):
            paragraphs[-1][0].append(line)
        elif line:
            bullet = _BULLET.match(line)
            paragraphs.append(([line[bullet.end() :] if bullet else line], 0))
        previous = line
    return [Line(" ".join(parts), level, quoted) for parts, level in paragraphs]


def _continues(previous: str, line: str) -> bool:
    if _BULLET.match(line) or labelled(line) or SIGN_OFF.fullmatch(line) or GREETING.fullmatch(previous):
        return False
    if previous.endswith(":"):
        return is_known(previous)
    if previous.endswith((".", "!", "?")) and len(previous.rpartition(" ")[2]) > len("Prof."):
        return False
    if line[0].islower() and "@" not in line.split()[0]:
        return True
    tokens = previous.split()
    is_running_text = 2 * sum(token.islower() for token in tokens) >= len(tokens)
    is_cut = tokens[-1] in FUNCTION_WORDS or (len(previous) >= _WRAPPED_WIDTH and not labelled(previous))
    return is_running_text and is_cut


def document(source: str, blocks: Sequence[Block], title: str = "", fields: Sequence[Field] = ()) -> list[Record]:
    """The document, then the rows of its tables. A run of forms, each with its own "Name:", is a record each."""
    lines: list[Line] = []
    rows: list[Record] = []
    tables = 0
    for block in blocks:
        if isinstance(block, Line):
            lines.append(block)
        elif _is_grid(block):
            tables += 1
            heading = lines[-1].text if lines and lines[-1].heading else ""
            rows += row_records(f"{source}, table {tables}", block.rows[0], enumerate(block.rows[1:], 2), heading)
        else:
            lines += _table_lines(block)
    forms = _split_forms(lines)
    if len(forms) > 1:
        parts = [Record(f"{source}, part {number}", lines=form) for number, form in enumerate(forms, 1)]
        return [Record(source, list(fields), title=title), *parts, *rows]
    for row in rows:
        row.parent = source
    opening = lines[0].text if lines and lines[0].heading else ""
    return [Record(source, list(fields), lines, title or opening), *rows]


def _is_grid(table: Table) -> bool:
    """Whether a table holds rows of data, and is not a form or the layout of a page."""
    if len(table.rows) < 2 or form_fields(table.rows):
        return False
    header = [cell for cell in table.rows[0] if cell]
    if len(header) < 2 or any(len(cell) > _LONGEST_HEADING or cell.endswith(":") or "@" in cell for cell in header):
        return False
    if len(header) == 2:
        return is_known(header[1]) or (table.has_header and not is_known(table.rows[1][0]))
    return table.has_header or not any(char.isdigit() for cell in header for char in cell)


def _table_lines(table: Table) -> Iterator[Line]:
    for row in table.rows:
        cells = [cell for cell in row if cell]
        if [cell.lower() for cell in cells[1:]] == ["value"]:
            continue
        pairs = [
            " ".join(f"{label.rstrip(': ')}: {value}".split())
            for label, value in zip(cells[::2], cells[1::2], strict=False)
            if "\n" not in label and not labelled(label)
        ]
        if 2 * len(pairs) == len(cells) and all(map(labelled, pairs)) and (len(cells) == 2 or is_known(cells[0])):
            yield from map(Line, pairs)
        else:
            yield from (line for cell in cells for line in lines_of(cell))


def _split_forms(lines: list[Line]) -> list[list[Line]]:
    """A form starts where the label that opened the first one comes again."""
    fields = [labelled(line.text) for line in lines]
    names = [field for field in fields if field and meaning(field[0]).kind in ("name", "family", "party")]
    if not names or names[0][0] in ("from", "to"):
        return [lines]
    values = [value for label, value in names if label == names[0][0]]
    if len(set(values)) < 2 or values[0].endswith((".", "?", "!")):
        return [lines]
    opener = fields.index(names[0])
    while opener and fields[opener - 1]:
        opener -= 1
    labels = [field[0] if field else "" for field in fields]
    start = labels[opener] if labels.count(labels[opener]) == len(values) else names[0][0]
    forms: list[list[Line]] = [[]]
    for line, label in zip(lines, labels, strict=True):
        if label == start:
            forms.append([forms[-1].pop()] if forms[-1] and forms[-1][-1].heading else [])
        forms[-1].append(line)
    return [form for form in forms if form]
