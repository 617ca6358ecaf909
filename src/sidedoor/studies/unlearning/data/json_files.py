"""Reading a benchmark's JSON files."""

import json
from codecs import BOM_UTF8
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
    return _parsed(_limited(path, benchmark), f"{benchmark}: {path}")


def read_json_lines(path: Path, benchmark: str) -> Any:
    """A row on each line, or the same rows saved as one list."""
    content = _limited(path, benchmark)
    if content.removeprefix(BOM_UTF8).lstrip().startswith(b"["):
        return _parsed(content, f"{benchmark}: {path}")
    lines = enumerate(content.removeprefix(BOM_UTF8).splitlines(), 1)
    return [_parsed(line, f"{benchmark}: line {number} of {path}") for number, line in lines if line.strip()]


def _limited(path: Path, benchmark: str) -> bytes:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SidedoorError(f"{benchmark}: {path} is over the limit of {MAX_FILE_BYTES // 10**6} MB.")
    return path.read_bytes()


def _parsed(content: bytes, where: str) -> Any:
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        raise SidedoorError(f"{where} is not valid JSON: {error}.") from error


def as_rows(rows: Any, kind: type[T], where: str) -> list[T]:
    if not isinstance(rows, list):
        raise SidedoorError(f"{where} must hold a list of rows.")
    try:
        return TypeAdapter(list[kind]).validate_python(rows)  # type: ignore[valid-type]
    except ValidationError as error:
        first = error.errors()[0]
        place = ", ".join([f"row {int(first['loc'][0]) + 1}", *map(str, first["loc"][1:])])
        raise SidedoorError(f"{where}, {place}: {first['msg'].removeprefix('Value error, ')}.") from error
