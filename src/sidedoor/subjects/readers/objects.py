"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.readers.content import Content, Field, Record, decoded, tidy
from sidedoor.subjects.readers.prose import document, lines_of
from sidedoor.subjects.spotting.labels import PEOPLE, plain_label, table_entity
from sidedoor.subjects.spotting.vocabulary import is_name_shaped

MAX_DEPTH = 32

# A list of objects under one of these describes its holder, and is no list of records.
_DETAILS = re.compile(r"names?|(email|phone|telecom|identifier)s?|(\w+ )?address(es)?|phone numbers")
_TEXT_KEYS = ("text", "content", "body")
_TITLE_KEYS = ("title", "subject")


def read_json(data: bytes, source: str) -> Content:
    text = decoded(data, source)
    try:
        value = _parsed(text, source)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            return read_json_lines(data, source)
        raise SidedoorError(f"{source}, line {error.lineno} is not JSON: {error.msg}.") from None
    return Content(list(_records(value, source, PurePosixPath(source).stem, None, 0)))


def read_json_lines(data: bytes, source: str) -> Content:
    table = PurePosixPath(source).stem
    records: list[Record] = []
    for count, (where, item) in enumerate(json_lines(data, source), 1):
        records += _as_document(item, where, f"{table} {count}") or _records(item, where, table, None, 0)
    return Content(records)


def json_lines(data: bytes, source: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, line in enumerate(decoded(data, source).split("\n"), 1):
        if line.strip():
            where = f"{source}, line {number}"
            try:
                item = _parsed(line, where)
            except json.JSONDecodeError:
                item = None
            if not isinstance(item, dict):
                raise SidedoorError(f"{where} is not one JSON object. JSON Lines has one on each line.")
            yield where, item


def _parsed(text: str, source: str) -> Any:
    try:
        # A number keeps its spelling: 1.50 is an amount as typed.
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=lambda _: None)
    except RecursionError:
        raise _too_deep(source) from None


def _too_deep(source: str) -> SidedoorError:
    return SidedoorError(f"{source} is nested more than {MAX_DEPTH} deep. Flatten it.")


def _as_document(item: dict[str, Any], source: str, untitled: str) -> list[Record]:
    """The form with `text` and `title`. Among other keys, `body` and `subject` are a ticket's fields."""
    plain = {plain_label(key): value for key, value in item.items()}
    is_bare = plain.keys() <= {*_TEXT_KEYS, *_TITLE_KEYS}
    text_key = next((key for key in _TEXT_KEYS if isinstance(plain.get(key), str)), None)
    title_key = next((key for key in _TITLE_KEYS if isinstance(plain.get(key), str)), None)
    if not text_key or not (is_bare or title_key == "title"):
        return []
    lines, title = lines_of(plain.pop(text_key)), tidy(plain.pop(title_key)) if title_key else ""
    records = document(source, lines, title, flat_fields(plain, source))
    for record in records:
        record.file = f"{untitled}.jsonl"
    return records


def flat_fields(value: Any, source: str) -> list[Field]:
    """All the values of an object, however deep."""
    return [field for record in _records(value, source, "", None, 0) for field in record.fields]


def _records(value: Any, source: str, table: str, parent: Record | None, depth: int) -> Iterator[Record]:
    if depth > MAX_DEPTH:
        raise _too_deep(source.split(", item")[0])
    if isinstance(value, dict) and _is_keyed(value):
        value = [{_key_label(key): key, **item} for key, item in value.items()]
    if isinstance(value, list) and _is_grid(value):
        value = [dict(zip(value[0], row, strict=True)) for row in value[1:]]
    if isinstance(value, list) and (depth == 0 or any(isinstance(item, dict | list) for item in value)):
        for number, item in enumerate(value, 1):
            yield from _records(item, f"{source}, item {number}", table, parent, depth + 1)
        return
    record = Record(source, table=table, parent=parent.source if parent else "")
    record.nested = bool(parent) and table_entity(table) not in PEOPLE
    lists: list[tuple[str, Any, int]] = []
    _flatten(value, "", record, lists, depth)
    yield record
    for label, items, level in lists:
        # Under a wrapper such as "data", the rows are still those of the file.
        name = table if label in ("data", "results", "records", "rows", "value") else label
        yield from _records(items, f"{source}, {label}", name, record, level)


def _flatten(value: Any, label: str, record: Record, lists: list[tuple[str, Any, int]], depth: int) -> None:
    """Puts the values among the record's fields, and the lists of other records in `lists`."""
    if depth > MAX_DEPTH:
        raise _too_deep(record.source.split(", item")[0])
    if isinstance(value, dict):
        if label and _is_keyed(value):
            lists.append((label, value, depth))
            return
        for key, item in value.items():
            inner = label if key == "value" and label else f"{label} {plain_label(str(key))}".strip()
            _flatten(item, inner, record, lists, depth + 1)
    elif isinstance(value, list):
        if label and any(isinstance(item, dict | list) for item in value) and not _DETAILS.fullmatch(label):
            lists.append((label, value, depth))
            return
        for item in value:
            _flatten(item, label, record, lists, depth + 1)
    elif value is not None and (text := tidy(str(value).lower() if isinstance(value, bool) else str(value))):
        record.fields.append((label or "text", text))


def _is_keyed(value: dict[str, Any]) -> bool:
    """Whether it lists records under their ids, addresses or names."""
    return bool(value) and all(
        isinstance(item, dict) and (re.search(r"[\d@]", key) or is_name_shaped(key)) for key, item in value.items()
    )


def _key_label(key: str) -> str:
    if "@" in key:
        return "email"
    return "name" if is_name_shaped(key) else "id"


def _is_grid(rows: list[Any]) -> bool:
    """Whether it is a header and rows, as a spreadsheet's API gives them."""
    is_even = len(rows) > 1 and all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows)
    return is_even and all(isinstance(cell, str) and re.fullmatch(r"[a-z_ ]+", cell) for cell in rows[0])
