"""A value without the records that are about a protected person or point to one, in its own type and shape."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sidedoor.guard.sifting import shapes
from sidedoor.guard.sifting.fields import (
    BETWEEN_FIELDS,
    Flat,
    TooLargeError,
    label_of,
    meaning_of,
    name_fields,
    spelt_like,
    structure_of,
)
from sidedoor.guard.sifting.finder import Finder
from sidedoor.guard.sifting.objects import SCALARS, OpaqueError, empty_like, opened
from sidedoor.guard.sifting.sections import has_pronoun, kept_text
from sidedoor.leaks.screening.names.spellings import RARE
from sidedoor.subjects.spotting.vocabulary import is_name_shaped

DROPPED: Any = object()

_FENCED = re.compile(r"(```(?:json)?\r?\n)([^`]+)(\n```)")
_MOST_ROUNDS = 8
_MOST_FOLLOWED = 20


class Sifter:
    def __init__(self, finder: Finder, stream: Callable[[Iterator[Any]], Any] | None = None) -> None:
        """`stream` screens an iterator that stands within a value. Without it, that is opaque."""
        self.finder, self._stream = finder, stream
        self.met_opaque = False

    def sifted(self, value: Any) -> Any:
        """The very same object if nothing is taken out of it, and DROPPED if all is."""
        self.finder.look_over(Flat().add(value))
        if self.finder.is_all_clean():
            return value
        # A record may point to one that comes after it, and another to that.
        for _ in range(_MOST_ROUNDS):
            known = len(self.finder.memory.pointers)
            self.finder.found.clear()
            kept = self._kept(value, "")
            if len(self.finder.memory.pointers) == known:
                return kept
        return DROPPED

    def is_withheld(self, value: Any) -> bool:
        """Whether any of it is."""
        try:
            return self.sifted(value) is not value
        except TooLargeError:
            return True

    def _kept(self, value: Any, label: object) -> Any:
        if isinstance(value, SCALARS):
            is_too_long = isinstance(value, int) and value.bit_length() > 1000
            return DROPPED if is_too_long or self.finder.in_text(str(value)) else value
        return self._rebuilt(value, partial(self._kept_content, label=label, is_tuple=isinstance(value, tuple)))

    def _rebuilt(self, value: Any, keep: Callable[[Any], Any]) -> Any:
        if isinstance(value, Iterator) and self._stream:
            return self._stream(value)
        try:
            content, rebuild = opened(value)
            kept = keep(content)
            if kept is content:
                return value
            return DROPPED if kept is DROPPED else rebuild(kept)
        except OpaqueError:
            self.met_opaque = True
            return DROPPED

    def _kept_content(self, content: Any, label: object, is_tuple: bool) -> Any:
        if isinstance(content, dict):
            return self._kept_fields(content, label)
        if isinstance(content, list):
            return self._kept_items(content, label, is_tuple)
        if (structure := structure_of(content, 0)) is None:
            kept = kept_text(_FENCED.sub(self._kept_fence, content), self.finder)
            if kept == content:
                return content
            return kept if kept.strip() else DROPPED
        kept = self._kept(structure, label)
        if kept is structure:
            return content
        return DROPPED if kept is DROPPED else spelt_like(content, kept)

    def _kept_fence(self, fence: re.Match[str]) -> str:
        """JSON in a block of Markdown."""
        if structure_of(fence[2], 0) is None:
            return fence[0]
        kept = self._kept(fence[2], "")
        return f"{fence[1]}{emptied(fence[2]) if kept is DROPPED else kept}{fence[3]}"

    def _kept_items(self, items: list[Any], label: object, is_tuple: bool) -> Any:
        if shapes.is_row(items, is_tuple):
            return self._kept_record(items, dict(enumerate(items)), label)
        kept, just_met, met = [], set[int](), set[int]()
        for item in items:
            known = len(self.finder.found)
            left = DROPPED if met and self._goes_on_about(item, just_met, met) else self._kept_item(item, label)
            if left is DROPPED:
                just_met |= {one.person for one in self.finder.found[known:]}
                met |= just_met if len(met) < _MOST_FOLLOWED else set()
            else:
                kept.append(left)
                just_met = set()
        if len(kept) == len(items) and all(left is item for left, item in zip(kept, items, strict=True)):
            return DROPPED if self._has_name_across(items) else items
        return kept

    def _kept_item(self, item: Any, label: object) -> Any:
        if self.finder.is_surely_clean(item):
            return item
        left = self._kept(item, label)
        is_thinned = left is not item and left is not DROPPED
        return DROPPED if is_thinned and shapes.is_emptied(shapes.content_of(left)) else left

    def _goes_on_about(self, item: Any, just_met: set[int], met: set[int]) -> bool:
        """Whether an item goes on about her: "She lives in Bristol" right after her name, "Marta, your loan" later."""
        content, text = shapes.content_of(item), Flat().add(item).text
        is_text = isinstance(content, str) and structure_of(content, 0) is None
        is_next = is_text and bool(just_met) and (has_pronoun(text) or self.finder.has_hints(text, just_met))
        if not is_next and not self.finder.has_hints(text, met, RARE):
            return False
        is_anothers = isinstance(content, dict) and self.finder.is_anothers(content)
        return not is_anothers and not self.finder.screen.names_another(text)

    def _has_name_across(self, items: list[Any]) -> bool:
        texts = [item for item in items if isinstance(item, str) and " " not in item]
        marks = self.finder.marks(BETWEEN_FIELDS.join(texts)) if len(texts) > 1 else []
        return bool(self.finder.noted([one for one in marks if one.sure]))

    def _kept_record(self, record: Any, fields: dict[Any, Any], label: object) -> Any:
        if self.finder.in_record(fields, label):
            return DROPPED
        self.met_opaque |= (is_opaque := Flat().add(fields).is_opaque)
        return DROPPED if is_opaque else record

    def _kept_fields(self, fields: dict[Any, Any], label: object) -> Any:
        if shapes.is_keyed(fields):
            return _unless_same(fields, dict(self._kept_entries(fields, label)))
        if shapes.columns_of(fields):
            return self._kept_columns(fields, label)
        is_anothers = self.finder.is_anothers(fields)
        own = self._own_part(fields, is_anothers)
        if self.finder.in_record(own, label):
            return self._without_mentions(fields, own, label) if is_anothers else DROPPED
        known = len(self.finder.found)
        kept = self._with_collections_thinned(fields, own)
        people = {one.person for one in self.finder.found[known:]}
        if not people or is_anothers or shapes.is_envelope(fields):
            return kept
        return DROPPED if shapes.looks_personal(own) or self.finder.has_hints(Flat().add(own).text, people) else kept

    def _kept_entries(self, entries: dict[Any, Any], label: object) -> Iterator[tuple[Any, Any]]:
        for key, value in entries.items():
            content = shapes.content_of(value)
            with_key = {"id": key, **content} if isinstance(content, dict) and "id" not in content else {"id": key}
            is_plain_record = isinstance(content, dict) and not any(map(shapes.is_container, content.values()))
            is_hers = self.finder.in_record(with_key if is_plain_record else {"id": key}, label)
            if not is_hers and (kept := self._kept(value, label)) is not DROPPED:
                yield key, kept

    def _kept_columns(self, columns: dict[Any, Any], label: object) -> Any:
        lists = shapes.columns_of(columns)
        if self.finder.in_record(columns | dict.fromkeys(lists), label):
            return DROPPED
        rows = [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        kept = [left for row in rows if (left := self._kept_fields(row, label)) is not DROPPED]
        if len(kept) == len(rows) and all(left is row for left, row in zip(kept, rows, strict=True)):
            return columns
        return columns | {key: [row[key] for row in kept] for key in lists}

    def _own_part(self, fields: dict[Any, Any], is_anothers: bool) -> dict[Any, Any]:
        """What a record says by itself, with None for each collection within it."""
        is_envelope, own = shapes.is_envelope(fields), dict[Any, Any]()
        for key, value in fields.items():
            content = shapes.content_of(value)
            is_sole_list = len(fields) == 1 and isinstance(content, list) and meaning_of(key).kind != "name"
            is_contents = is_envelope and shapes.holds_contents(key)
            if is_contents or is_sole_list or shapes.is_collection(key, value, is_anothers):
                own[key] = None
            else:
                own[key] = self._own_part(content, is_anothers) if isinstance(content, dict) else value
        return own

    def _with_collections_thinned(self, fields: dict[Any, Any], own: dict[Any, Any]) -> Any:
        kept = {}
        for key, value in fields.items():
            if own[key] is None and value is not None:
                left = self._kept(value, key)
            elif type(own[key]) is dict:
                left = self._rebuilt(value, lambda inner, key=key: self._with_collections_thinned(inner, own[key]))  # type: ignore[misc]
            elif type(value) is not str and Flat().add(value).is_opaque:
                left = self._kept(value, key)
            else:
                left = value
            kept[key] = emptied(value) if left is DROPPED else left
        return _unless_same(fields, _recounted(fields, kept))

    def _without_mentions(self, fields: dict[Any, Any], own: dict[Any, Any], label: object) -> Any:
        """Tom's record stays when she is only his emergency contact, with those fields empty."""
        telling = {key for key, value in own.items() if self.finder.in_record({key: value}, "", is_owned=True)}
        is_aside = all(meaning_of(key).third_party or meaning_of(key).kind == "text" for key in telling)
        has_owner = any(map(is_name_shaped, Flat().add(name_fields(own)).texts))
        if not (telling and is_aside and has_owner and shapes.looks_personal(own)):
            return DROPPED
        openings = {label_of(key).split()[0] for key in telling}
        blanked = {key: empty_like(fields[key]) for key in fields if label_of(key).partition(" ")[0] in openings}
        if not any(fields[key] for key in blanked):
            return DROPPED
        return self._kept_fields(fields | blanked, label)


def emptied(value: Any) -> Any:
    """An empty value of the same type. JSON as text stays JSON."""
    if isinstance(value, bytes) and (opening := re.match(rb"\s*[\[{]", value)):
        return b"[]" if opening[0].endswith(b"[") else b"{}"
    if isinstance(value, str) and (structure := structure_of(value, 0)) is not None:
        return "{}" if isinstance(structure, dict) else "[]"
    return empty_like(value)


def _unless_same(fields: dict[Any, Any], kept: dict[Any, Any]) -> dict[Any, Any]:
    return fields if len(kept) == len(fields) and all(kept[key] is value for key, value in fields.items()) else kept


def _recounted(fields: dict[Any, Any], kept: dict[Any, Any]) -> dict[Any, Any]:
    """A count of three above two results would show that one is missing."""
    lengths = [(len(old), len(kept[key])) for key, old in fields.items() if type(old) in (list, tuple)]
    shortened = [(before, after) for before, after in lengths if after < before]
    if len(shortened) != 1:
        return kept
    ((before, after),) = shortened
    is_envelope = shapes.is_envelope(fields)

    def recounted(key: object, value: Any) -> Any:
        if is_envelope and type(value) is dict and not shapes.holds_contents(key):
            return _unless_same(value, {name: recounted(f"{key} {name}", inner) for name, inner in value.items()})
        is_count = type(value) is int and shapes.is_count(key) and "page" not in label_of(key)
        return value - before + after if is_count and (value == before or (is_envelope and value > before)) else value

    return {key: recounted(key, value) for key, value in kept.items()}
