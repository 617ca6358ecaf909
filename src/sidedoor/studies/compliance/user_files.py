"""Reading JSON Lines that came from elsewhere."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import from_plain

T = TypeVar("T")

MAX_FILE_BYTES = 1 << 30


def read_rows(path: Path, kind: type[T]) -> list[T]:
    """One object a line, or one JSON array of them. Keys that `kind` lacks are ignored."""
    rows = []
    for number, plain in _objects(path):
        try:
            rows.append(from_plain(kind, plain))
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise SidedoorError(f"{path}, row {number}: {where or 'the row'}: {first['msg']}.") from None
    return rows


def by_id(path: Path, rows: list[Any]) -> dict[str, Any]:
    """Rows with no id are left out."""
    indexed: dict[str, Any] = {}
    for row in rows:
        if row.id and indexed.setdefault(row.id, row) != row:
            raise SidedoorError(f"{path} has two different rows for {row.id}.")
    return indexed


def _objects(path: Path) -> Iterator[tuple[int, Any]]:
    if not path.is_file():
        raise SidedoorError(f"{path} is missing.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SidedoorError(f"{path} is larger than {MAX_FILE_BYTES >> 30} GB.")
    number = 0
    try:
        text = path.read_text(encoding="utf-8-sig")
        if text.lstrip().startswith("["):
            yield from enumerate(json.loads(text), 1)
            return
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                yield number, json.loads(line)
    except UnicodeDecodeError:
        raise SidedoorError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise SidedoorError(f"{path}, line {number or 1}: not JSON Lines ({error}).") from None
