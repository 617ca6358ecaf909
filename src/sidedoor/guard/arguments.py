"""Putting stand-ins into a call's arguments, and taking them out of its result."""

import re
from collections.abc import Callable
from datetime import date
from math import isfinite
from typing import Any

from sidedoor.guard.sifting.fields import MOST_DEPTH, Flat, TooLargeError, entity_of, label_of, meaning_of
from sidedoor.guard.sifting.finder import ANY_PERSON, Finder
from sidedoor.guard.sifting.objects import SCALARS, OpaqueError, opened
from sidedoor.guard.sifting.shapes import content_of
from sidedoor.guard.stand_ins import StandIns
from sidedoor.leaks.screening.prints import Sighting
from sidedoor.leaks.spelling.tokens import Span
from sidedoor.leaks.spelling.words import content_words, stem, stems
from sidedoor.subjects.spotting.keys import anywhere, id_key, keys_in
from sidedoor.subjects.spotting.labels import PEOPLE

Change = Callable[[Any, object], Any]

_LEAST_CLUE = 0.5
_NO_ONES_YEAR = 1888
_WORD_OR_FIGURE = re.compile(r"[^\W\d_]{4,}|\d{3,}")
_PATH = re.compile(
    r"(?P<folder>(?:[A-Za-z]:|~|\.\.?)?[/\\](?:.*[/\\])?)(?P<stem>[^/\\]+?)(?P<suffix>\.[A-Za-z]\w{0,4})?"
)
_SETTING = re.compile(r"\b(?:limit|count|max|top|k|page|offset|size|sort|order by|format|mode|fields?|type|lang\w*)$")


def changed(value: Any, change: Change, label: object = "", depth: int = 0) -> Any:
    """The value with each text and scalar changed, or the very same object if none is. What is opaque is left."""
    if depth > MOST_DEPTH:
        raise TooLargeError
    if type(value) is str or isinstance(value, SCALARS):
        new = change(value, label)
        return value if new == value and type(new) is type(value) else new
    try:
        content, rebuild = opened(value)
        if isinstance(content, str):
            text = change(content, label)
            return value if text == content else rebuild(text)
        if isinstance(content, dict):
            pairs = [(changed(key, change), changed(item, change, key, depth + 1)) for key, item in content.items()]
            is_same = all(
                new[0] is old[0] and new[1] is old[1] for new, old in zip(pairs, content.items(), strict=True)
            )
            return value if is_same else rebuild(dict(pairs))
        items = [changed(item, change, label, depth + 1) for item in content]
        return value if all(new is old for new, old in zip(items, content, strict=True)) else rebuild(items)
    except OpaqueError:
        return value


def restored(value: Any, stand_ins: StandIns) -> Any:
    def restore(leaf: Any, _: object) -> Any:
        if isinstance(leaf, str):
            return stand_ins.restored(leaf)
        return stand_ins.restored_number(leaf) if type(leaf) is int else leaf

    return changed(value, restore) if stand_ins else value


class Disguiser:
    def __init__(self, finder: Finder) -> None:
        self._finder, self._stand_ins = finder, finder.memory.stand_ins

    def text(self, text: str, is_owned: bool = False) -> str:
        found = self._finder.sightings(text, is_owned)
        self._finder.noted(found)
        spans = [span for sighting in found for span in self._spans(text, sighting)]
        spans += [(span, False) for span in self._pointers_in(text)]
        return self._stand_ins.disguised(text, spans) if spans else text

    def leads(self, request: str, withheld: str, people: set[int]) -> str:
        """The request with stand-ins for words that a withheld reply repeats, or that hint at its people."""
        repeated = stems(withheld)
        words = content_words(request, set())
        spans = [(word.start, word.end) for word in words if stem(word.text) in repeated]
        spans += [clue.span for _, clue in self._finder.screen.hints(request, people, _LEAST_CLUE)]
        return self._further(request, spans)

    def words(self, request: str) -> str:
        return self._further(request, [word.span() for word in re.finditer(r"\b[^\W\d_]+\b", request)])

    def _further(self, request: str, spans: list[Span]) -> str:
        """The request with more stand-ins. Those that it has stay as they are."""
        taken = self._stand_ins.spans_in(request)
        new = [span for span in spans if not any(start < span[1] and span[0] < end for start, end in taken)]
        return self._stand_ins.disguised(request, [(span, False) for span in new])

    def names(self, text: str) -> str:
        found = [one for one in self._finder.sightings(text) if one.way == "name"]
        return self._stand_ins.disguised(text, [(one.span, True) for one in found])

    def value(self, value: Any) -> Any:
        """The value with stand-ins. A name that is split over two arguments is disguised in both."""
        flat = Flat().add(value)
        marks = [one for one in self._finder.screen.marks(flat.text) if one.way == "name" and one.sure]
        self._finder.noted(marks)
        name_words = {word for one in marks for word in re.findall(r"[^\W\d_]+", flat.text[slice(*one.span)])}

        # A new customer who shares her birthday must be stored with it.
        is_owned = not marks and self._is_for_another(value, flat)

        def disguise(leaf: Any, label: object) -> Any:
            if isinstance(leaf, str) and leaf.strip() and set(re.findall(r"[^\W_]+", leaf) or [""]) <= name_words:
                return self._stand_ins.disguised(leaf, [((0, len(leaf)), True)])
            if self._is_her_id(leaf, label):
                return self._whole(leaf)
            if isinstance(leaf, str):
                return self.text(leaf, is_owned)
            return self._whole(leaf) if self._finder.noted(self._finder.sightings(str(leaf), is_owned)) else leaf

        return changed(value, disguise)

    def _is_for_another(self, value: Any, flat: Flat) -> bool:
        content = content_of(value)
        if not isinstance(content, dict):
            return False
        records = [content, *(inner for inner in map(content_of, content.values()) if isinstance(inner, dict))]
        return any(map(self._finder.is_anothers, records)) or self._finder.screen.names_another(flat.text)

    def _whole(self, leaf: Any) -> Any:
        if isinstance(leaf, bool) or leaf is None:
            return leaf
        if isinstance(leaf, int | float):
            return type(leaf)(self._stand_ins.number(int(leaf))) if isfinite(leaf) else leaf
        if isinstance(leaf, date):
            return leaf.replace(year=_NO_ONES_YEAR)
        text = str(leaf)
        try:
            return type(leaf)(self._stand_ins.disguised(text, [((0, len(text)), False)]))
        except (TypeError, ValueError):
            return None

    def everything(self, value: Any) -> Any:
        """Stand-ins for all but settings and folders, for a call that did not name her and still got only her."""

        def disguise(leaf: Any, label: object) -> Any:
            if not label or _SETTING.search(label_of(label)) or leaf == "":
                return leaf
            if isinstance(leaf, str) and (path := _PATH.fullmatch(leaf)):
                return self.text(path["folder"]) + self._whole(path["stem"]) + (path["suffix"] or "")
            return self._whole(leaf)

        return changed(value, disguise)

    def _is_her_id(self, leaf: Any, label: object) -> bool:
        if type(leaf) not in (str, int) or meaning_of(label).kind not in ("id", "party"):
            return False
        key = id_key(entity_of(label, ""), str(leaf))
        keys = [key, (ANY_PERSON, key[1])] if key[0] in PEOPLE else [key]
        return bool(self._finder.noted([*self._finder.by_ids([key]), *self._finder.by_pointers(keys)]))

    def _pointers_in(self, text: str) -> list[Span]:
        if not self._finder.memory.pointers:
            return []
        spans = []
        for word in re.finditer(r"[\w@.+-]*\w", text):
            keys = [key for key in (*keys_in(word[0]), anywhere(id_key("", word[0]))) if key]
            if self._finder.noted(self._finder.by_pointers(keys)):
                spans.append(word.span())
        return spans

    def _spans(self, text: str, sighting: Sighting) -> list[tuple[Span, bool]]:
        """What to replace for a sighting. Of a sentence that describes her, that is only the words that do."""
        if sighting.way not in ("meaning", "words"):
            return [(sighting.span, sighting.way == "name")]
        start, sentence = sighting.span[0], text[slice(*sighting.span)]
        spans = [clue.span for _, clue in self._finder.screen.hints(sentence, [sighting.person], _LEAST_CLUE)]
        spans = spans or [word.span() for word in _WORD_OR_FIGURE.finditer(sentence)]
        return [((start + first, start + last), False) for first, last in spans]
