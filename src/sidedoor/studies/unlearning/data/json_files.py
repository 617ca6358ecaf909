"""Reading a benchmark's JSON files."""

import json
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, TypeAdapter, ValidationError

from sidedoor.core.errors import SidedoorError

T = TypeVar("T")

MAX_FILE_BYTES = 200_000_000


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("it is blank")
    return text


Text = Annotated[str, AfterValidator(_not_blank)]


def read_json(path: Path, benchmark: str) -> Any:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SidedoorError(f"{benchmark}: {path} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise SidedoorError(f"{benchmark}: {path} is not valid JSON: {error}.") from error


def as_rows(rows: Any, kind: type[T], where: str) -> list[T]:
    if not isinstance(rows, list):
        raise SidedoorError(f"{where} must hold a list of rows.")
    try:
        return TypeAdapter(list[kind]).validate_python(rows)  # type: ignore[valid-type]
    except ValidationError as error:
        first = error.errors()[0]
        place = ", ".join([f"row {int(first['loc'][0]) + 1}", *map(str, first["loc"][1:])])
        raise SidedoorError(f"{where}, {place}: {first['msg'].removeprefix('Value error, ')}.") from error
