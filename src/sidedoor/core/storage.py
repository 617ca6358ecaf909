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

from pydantic import TypeAdapter

from sidedoor.core.errors import SidedoorError

T = TypeVar("T")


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
    # pydantic would treat a dataclass inside an untyped container by its fields alone, and lose a plug-in's class.
    if isinstance(record, dict):
        return {str(key): to_plain(value) for key, value in record.items()}
    if isinstance(record, list | tuple):
        return [to_plain(item) for item in record]
    kind: Any = type(record)
    return _adapter(kind).dump_python(record, mode="json")


def from_plain(kind: type[T], plain: object) -> T:
    record: T = _adapter(kind).validate_python(plain)  # type: ignore[arg-type]
    return record


def _format_of(kind: type) -> int:
    """A record that has changed says so with `FORMAT`, and brings older ones up to date with `migrated`."""
    return getattr(kind, "FORMAT", 1)


def write_records(path: Path, records: Iterable[object]) -> None:
    """Write dataclasses as JSON Lines."""
    write_text(path, "".join(map(_line, records)))


def append_record(path: Path, record: object) -> None:
    """For a file that is watched while it grows. A reader may meet half a line."""
    with path.open("a", encoding="utf-8") as file:
        file.write(_line(record))


def _line(record: object) -> str:
    return json.dumps({"format": _format_of(type(record)), **to_plain(record)}) + "\n"


def read_records(path: Path, kind: type[T]) -> list[T]:
    records, latest = [], _format_of(kind)
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            plain = json.loads(line)
            version = plain.pop("format", None)
            if version not in range(1, latest + 1):
                raise SidedoorError(
                    f"{path} has format {version}, and this release reads formats up to {latest}. Upgrade sidedoor."
                )
            if version < latest:
                plain = kind.migrated(plain, version)  # type: ignore[attr-defined]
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
