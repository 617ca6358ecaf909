"""A guard's file: fingerprints and vectors in NumPy's archive format, encrypted if the environment has a key."""

import base64
import hashlib
import io
import os
import secrets
import zipfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from cryptography.fernet import Fernet, InvalidToken

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import atomic
from sidedoor.guard.roster import Roster
from sidedoor.leaks.screening.prints import Profile
from sidedoor.leaks.screening.vectors import WIDTH

# The keys that are hashed, and the model behind the vectors, are part of the format: a file cannot be made anew.
FORMAT = 1
KEY_VARIABLE = "SIDEDOOR_GUARD_KEY"

_ENCRYPTED = b"sidedoor encrypted guard 1\n"
_SALT_BYTES = 16
_EMPTY: dict[str, Any] = {
    "prints": np.empty(0, np.uint64),
    "anchors": np.empty(0, np.uint64),
    "vectors": np.empty((0, WIDTH), np.int8),
}


def write_roster(roster: Roster, path: Path) -> None:
    arrays: dict[str, Any] = {
        "format": FORMAT,
        "by_meaning": roster.by_meaning,
        "salt": np.frombuffer(roster.salt, np.uint8),
        "people": np.array([(one.id, one.is_protected, one.word_count) for one in roster.profiles], dtype=np.int64),
    }
    for name, empty in _EMPTY.items():
        parts = [empty, *(getattr(profile, name) for profile in roster.profiles)]
        arrays |= {name: np.concatenate(parts), f"{name}_ends": np.cumsum([len(part) for part in parts])}
    archive = io.BytesIO()
    np.savez(archive, **arrays)
    content = archive.getvalue()
    if key := os.environ.get(KEY_VARIABLE):
        salt = secrets.token_bytes(_SALT_BYTES)
        content = _ENCRYPTED + salt + _cipher(key, salt).encrypt(content)
    if path.is_dir():
        raise SidedoorError(f"{path} is a folder. Give the name of the guard's file.")
    try:
        with atomic(path) as scratch:
            scratch.touch(mode=0o600)
            scratch.write_bytes(content)
    except OSError as error:
        raise SidedoorError(f"the guard cannot be written to {path}: {error.strerror}.") from error


def read_roster(path: Path) -> Roster:
    try:
        content = _decrypted(path.read_bytes(), path)
    except OSError as error:
        raise _unreadable(path, error) from error
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(content)) as arrays:
            if (version := int(arrays["format"])) != FORMAT:
                raise SidedoorError(f"{path} has format {version}, and this release reads {FORMAT}. Upgrade sidedoor.")
            parts = (_parts(arrays[name], arrays[f"{name}_ends"]) for name in _EMPTY)
            profiles = tuple(
                Profile(number, bool(is_protected), word_count, prints, anchors, vectors)
                for (number, is_protected, word_count), prints, anchors, vectors in zip(
                    arrays["people"].tolist(), *parts, strict=True
                )
            )
            return Roster(bool(arrays["by_meaning"]), arrays["salt"].tobytes(), profiles)
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, NotImplementedError) as error:
        raise SidedoorError(f"{path} is not a guard's file, or is damaged.") from error


def stamp_of(path: Path) -> tuple[int, ...]:
    """Numbers that change whenever the file does."""
    try:
        status = path.stat()
    except OSError as error:
        raise _unreadable(path, error) from error
    return status.st_ino, status.st_mtime_ns, status.st_size


def _unreadable(path: Path, error: OSError) -> SidedoorError:
    return SidedoorError(f"{path}: {error.strerror}. Make a guard's file with `sidedoor guard build`.")


def _parts(joined: Any, ends: Any) -> list[Any]:
    return [joined[start:end] for start, end in pairwise(ends.tolist())]


def _decrypted(content: bytes, path: Path) -> bytes:
    if not content.startswith(_ENCRYPTED):
        return content
    if not (key := os.environ.get(KEY_VARIABLE)):
        raise SidedoorError(f"{path} is encrypted. Set ${KEY_VARIABLE} to the key that it was saved with.")
    sealed = content.removeprefix(_ENCRYPTED)
    try:
        return _cipher(key, sealed[:_SALT_BYTES]).decrypt(sealed[_SALT_BYTES:])
    except InvalidToken as error:
        raise SidedoorError(
            f"${KEY_VARIABLE} does not open {path}: it is another key, or the file is damaged."
        ) from error


def _cipher(key: str, salt: bytes) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.scrypt(key.encode(), salt=salt, n=2**14, r=8, p=5, dklen=32)))
