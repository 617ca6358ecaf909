"""Finding the files of a user's folder, and reading them all."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sidedoor.core.errors import SidedoorError
from sidedoor.subjects.readers import READERS, read_content
from sidedoor.subjects.readers.content import Record

MAX_BYTES = 200_000_000
MAX_FILES = 100_000

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


@dataclass
class Documents:
    """`folders` has, by a record's source, the names of the folders that it lies in."""

    records: list[Record] = field(default_factory=list)
    folders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    empty: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def files(root: Path) -> list[Path]:
    """All that is read, with the table of targets first."""
    if not (targets := table_file(root, "targets")):
        raise SidedoorError(f"{root} has no targets.csv. It needs a column of names, and may have one of aliases.")
    found = [targets, *filter(None, [table_file(root, "questions")]), *_document_files(root)]
    if sum(path.stat().st_size for path in found) > MAX_BYTES:
        raise SidedoorError(f"{root} is over the limit of {MAX_BYTES // 10**6} MB.")
    return found


def table_file(root: Path, stem: str) -> Path | None:
    if not root.is_dir():
        raise SidedoorError(f"{root} is not a folder. data.path must name one with targets.csv and documents/.")
    found = sorted(path for path in root.iterdir() if path.stem.lower() == stem and path.is_file())
    readable = [path for path in found if path.suffix.lower() in _TABLE_SUFFIXES]
    if len(readable) > 1:
        raise SidedoorError(f"{root} has both {readable[0].name} and {readable[1].name}. Keep one.")
    if found and not readable:
        raise SidedoorError(f"{found[0]} cannot be read. Save it as {stem}.csv, {stem}.xlsx or {stem}.jsonl.")
    return readable[0] if readable else None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise SidedoorError(f"{path} cannot be read: {error.strerror}.") from None


def read_documents(root: Path) -> Documents:
    """The folder's documents. An unreadable file is an error, or the guard and the audit would lack it unseen."""
    documents, faults = Documents(), []
    paths = _document_files(root)
    for path in paths:
        relative = path.relative_to(root)
        try:
            content = read_content(read_bytes(path), relative.as_posix(), path.name)
        except SidedoorError as error:
            faults.append(str(error))
            continue
        documents.records += content.records
        documents.notes += content.notes
        documents.folders |= dict.fromkeys((record.source for record in content.records), relative.parts[:-1])
        if all(record.is_blank for record in content.records):
            documents.empty.append(relative.as_posix())
    if any(path.suffix.lower() not in READERS for path in paths):
        raise _unreadable(root, faults, f"\nThe types that are read: {' '.join(READERS)}")
    if faults:
        raise _unreadable(root, faults)
    return documents


def _unreadable(root: Path, faults: list[str], hint: str = "") -> SidedoorError:
    count = "1 file" if len(faults) == 1 else f"{len(faults):,} files"
    return SidedoorError(f"{count} in {root} cannot be read:\n  " + "\n  ".join(faults) + hint)


def _document_files(root: Path) -> list[Path]:
    home = next((path for path in root.iterdir() if path.name.lower() == "documents" and path.is_dir()), None)
    tables = (table_file(root, "targets"), table_file(root, "questions"))
    found: list[Path] = []
    faults: list[str] = []
    for path in _visible(home or root, faults):
        if path in tables:
            continue
        if len(found) == MAX_FILES:
            raise SidedoorError(f"{root} has more than {MAX_FILES:,} documents. Join them into JSON Lines.")
        found.append(path)
    if faults:
        raise _unreadable(root, faults)
    return found


def _visible(folder: Path, faults: list[str]) -> Iterator[Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        faults.append(f"{folder} cannot be read: {error.strerror}.")
        return
    for path in paths:
        if path.name.startswith((".", "~$", "__MACOSX")) or path.name.lower() in _SYSTEM_FILES:
            continue
        if path.is_dir() and path.is_symlink():
            faults.append(f"{path} is a link to a folder. Copy the folder in its place.")
        elif path.is_dir():
            yield from _visible(path, faults)
        elif path.is_file():
            yield path
        else:
            faults.append(f"{path} is a broken link, or no ordinary file.")
