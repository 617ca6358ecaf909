"""A value as one text to look through, and what a record's labels say about it."""

import ast
import json
import re
import warnings
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sidedoor.guard.sifting.objects import SCALARS, OpaqueError, opened
from sidedoor.subjects.spotting.keys import Key, id_key
from sidedoor.subjects.spotting.labels import NAME_KINDS, Meaning, meaning, plain_label, table_entity

MOST_DEPTH = 100
MOST_CHARACTERS = 16_000_000
# The bar keeps the digits of two fields from reading as one short number.
BETWEEN_FIELDS = "|\n"

_LONGEST_LABEL = 80
_LONGEST_LITERAL = 200_000
_NAME_PARTS = ("given", "middle", "family")
_PLAIN = Meaning("plain")


class TooLargeError(Exception):
    """Past a limit on size or nesting."""


@lru_cache(maxsize=4096)
def label_of(key: object) -> str:
    return plain_label(key) if isinstance(key, str) and len(key) <= _LONGEST_LABEL else ""


@lru_cache(maxsize=4096)
def meaning_of(key: object) -> Meaning:
    label = label_of(key)
    return meaning(label) if label else _PLAIN


@lru_cache(maxsize=4096)
def entity_of(key: object, table: object) -> str:
    """What the ids under this key number: "customer", "order", or "" if that is not known."""
    found = meaning_of(key)
    if found.kind not in ("id", "party"):
        return ""
    return found.entity or (table_entity(label_of(table)) if label_of(key) in ("id", "number", "uuid") else "")


def parsed(text: str) -> Any:
    """The list or dict that a text spells, as JSON or as Python prints it, or else None."""
    if text.lstrip("\ufeff \t\r\n")[:1] not in ("{", "["):
        return None
    try:
        return json.loads(text.lstrip("\ufeff"), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        return _printed_by_python(text) if len(text) <= _LONGEST_LITERAL and "'" in text else None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object's pairs as a dict. A repeated key, which would hide its first value, is a ValueError."""
    if len(fields := dict(pairs)) < len(pairs):
        raise ValueError
    return fields


def _printed_by_python(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if repr(value) == text.strip() else None


def spelt_like(text: str, value: Any) -> str:
    """The value in the notation and the layout of the text that it came from."""
    if re.match(r"\s*[\[{(\s]*'", text):
        return repr(value)
    indent = re.match(r"\s*[\[{]\r?\n([ \t]+)", text)
    is_compact = not indent and not re.search(r'":\s|,\s+["{\[]', text)
    separators = (",", ":") if is_compact else None
    return json.dumps(
        value, ensure_ascii="\\u" in text, indent=indent and indent[1], separators=separators, default=str
    )


@dataclass
class Flat:
    """Every text of a value, with a name's parts put together, and its labelled ids. It may hold what `is_opaque`."""

    texts: list[str] = field(default_factory=list)
    keys: dict[Any, None] = field(default_factory=dict)
    ids: list[Key] = field(default_factory=list)
    is_opaque: bool = False
    _size: int = 0
    _layouts: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return BETWEEN_FIELDS.join(self.texts)

    @property
    def with_keys(self) -> str:
        return BETWEEN_FIELDS.join([*self.texts, *map(str, self.keys)])

    def add(self, value: Any, label: object = "", depth: int = 0) -> "Flat":
        self._size += 1
        if depth > MOST_DEPTH or self._size > MOST_CHARACTERS:
            raise TooLargeError
        kind = type(value)
        if kind is str:
            self._add_text(value, label, depth)
        elif kind is dict:
            self._add_fields(value, label, depth)
        elif kind is list:
            self._size += len(value)
            for item in value:
                self.add(item, label, depth + 1)
        elif kind is int and value.bit_length() > 1000:
            self.is_opaque = True
        elif isinstance(value, SCALARS):
            self.texts.append(str(value))
        else:
            try:
                self.add(opened(value).content, label, depth + 1)
            except OpaqueError:
                self.is_opaque = True
        return self

    def _add_text(self, text: str, label: object, depth: int) -> None:
        if len(text) > MOST_CHARACTERS:
            raise TooLargeError
        if (structure := structure_of(text, depth)) is not None:
            self.add(structure, label, depth + 1)
            return
        self._size += len(text)
        if self._size > MOST_CHARACTERS:
            raise TooLargeError
        self.texts.append(text)

    def _add_fields(self, fields: dict[Any, Any], table: object, depth: int) -> None:
        if (layout := (table, *fields)) not in self._layouts:
            self.keys |= dict.fromkeys(fields)
            self._layouts[layout] = _roles(tuple(fields), table)
        parts, ids = self._layouts[layout]
        for key, entity in ids:
            if type(fields[key]) in (int, str, float):
                self.ids.append(id_key(entity, str(fields[key])))
        if parts and (name := full_name(fields, parts)):
            self.texts.append(name)
            fields = {key: value for key, value in fields.items() if key not in parts}
        for key, value in fields.items():
            # Most fields are plain texts, and this spares them two calls.
            if type(value) is str and "{" not in value and "[" not in value:
                self.texts.append(value)
                self._size += len(value)
            else:
                self.add(value, key, depth + 1)
        if self._size > MOST_CHARACTERS:
            raise TooLargeError


def structure_of(text: str, depth: int) -> Any:
    """As `parsed`, but None for what nests too deep to be taken apart, which can still be read as a text."""
    structure = parsed(text)
    if structure is None or text.count("[") + text.count("{") + depth < MOST_DEPTH // 2:
        return structure
    level = [structure]
    for _ in range(MOST_DEPTH // 2):
        inner = (one.values() if isinstance(one, dict) else one for one in level)
        if not (level := [item for items in inner for item in items if isinstance(item, dict | list | tuple)]):
            return structure
    return None


@lru_cache(maxsize=1024)
def _roles(keys: tuple[Any, ...], table: object) -> tuple[tuple[Any, ...], list[tuple[Any, str]]]:
    """The keys of a name's parts in speaking order, and those of ids."""
    parts = tuple(key for part in _NAME_PARTS for key in keys if meaning_of(key).kind == part)
    if parts and all(meaning_of(key).kind == "family" for key in parts):
        parts = (*(key for key in keys if meaning_of(key).kind == "name"), *parts)
    return parts, [(key, entity) for key in keys if (entity := entity_of(key, table))]


def full_name(fields: dict[Any, Any], parts: tuple[Any, ...]) -> str:
    if len(parts) < 2:
        return ""
    words = [word for key in parts for word in (fields[key] if type(fields[key]) is list else [fields[key] or ""])]
    is_name = all(type(word) is str and len(word) < _LONGEST_LABEL for word in words)
    return " ".join(filter(None, words)) if is_name else ""


def name_fields(fields: dict[Any, Any]) -> dict[Any, Any]:
    """The fields that name whose record it is."""
    found = {key: meaning_of(key) for key in fields}
    return {
        key: fields[key] for key, one in found.items() if one.kind in NAME_KINDS or (one.kind == "party" and one.entity)
    }
