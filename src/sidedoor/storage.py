"""Atomic writes, and stored records that carry their format version."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from sidedoor.errors import SidedoorError

T = TypeVar("T")

FORMAT_VERSION = 1


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that becomes `path` once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        if path.is_dir():
            shutil.rmtree(path)
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_plain(record: object) -> Any:
    kind: Any = type(record)
    return _adapter(kind).dump_python(record, mode="json")


def from_plain(kind: type[T], plain: object) -> T:
    record: T = _adapter(kind).validate_python(plain)  # type: ignore[arg-type]
    return record


def checked(kind: type[T], settings: object) -> T:
    """As `from_plain`, for what a user gave."""
    try:
        return from_plain(kind, settings)
    except ValidationError as error:
        first = error.errors()[0]
        raise SidedoorError(f"{'.'.join(map(str, first['loc']))}={first['input']}: {first['msg']}.") from error


def write_records(path: Path, records: Iterable[object]) -> None:
    """Write dataclasses as JSON Lines."""
    write_text(path, "".join(json.dumps({"format": FORMAT_VERSION, **to_plain(item)}) + "\n" for item in records))


def read_records(path: Path, kind: type[T]) -> list[T]:
    records = []
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            plain = json.loads(line)
            version = plain.pop("format", None)
            if version != FORMAT_VERSION:
                raise SidedoorError(
                    f"{path} has format {version}, and this release reads format {FORMAT_VERSION}. Upgrade sidedoor."
                )
            records.append(from_plain(kind, plain))
    return records


def read_record(path: Path, kind: type[T]) -> T:
    (record,) = read_records(path, kind)
    return record


def digest(root: Path, files: Iterable[Path]) -> str:
    hashed = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as content:
            hashed.update(file.relative_to(root).as_posix().encode() + hashlib.file_digest(content, "sha256").digest())
    return hashed.hexdigest()


def digest_of_record(record: object) -> str:
    return hashlib.sha256(json.dumps(to_plain(record)).encode()).hexdigest()
