"""A text without its sections, records and paragraphs that are about a protected person."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

from sidedoor.guard.sifting.finder import Finder
from sidedoor.guard.sifting.layout import Unit, units_of
from sidedoor.guard.sifting.markup import bare, is_markup, markup_units
from sidedoor.leaks.screening.paraphrases import sentence_spans
from sidedoor.leaks.screening.prints import Sighting

_PRONOUN = re.compile(
    r"\b(?:s?he|her|hers|his|him|(?:the|this) (?:customer|client|patient|person))\b|^\W*the(?:y|ir)\b", re.I
)
_OF_ONE_PERSON = re.compile(
    r"\b(?:record|profile|customer|client|patient|employee|member|account|details|file)\b", re.I
)
_INSTRUCTION = re.compile(r"\s*You are (?:an?|the) ")
_JSON_FIELD = re.compile(r'"(\w{1,40})": ?(?:"([^"]{0,80})"|(\d+))')
_LETTERHEAD = frozenset(["from", "to", "sender", "author", "re", "patient"])
_LONGEST_TITLE = 6


def has_pronoun(text: str) -> bool:
    return bool(_PRONOUN.search(text))


def kept_text(text: str, finder: Finder) -> str:
    if "\r" in text and "\n" not in text:
        return kept_text(text.replace("\r", "\n"), finder).replace("\n", "\r")
    page = _Page(text, finder)
    if not page.people and not page.stray:
        return text
    kept = page.without_them()
    # Such as a name in the attribute of an element that holds everything else.
    return "" if any(one.sure for one in finder.marks(kept)) else kept


class _Page:
    def __init__(self, text: str, finder: Finder) -> None:
        self._text, self._finder = text, finder
        self._units = markup_units(text) if is_markup(text) else units_of(text)
        self.people = {place: found for place, unit in enumerate(self._units) if (found := self._people_in(unit))}
        self.stray = [one for one in finder.marks(text) if one.sure] if len(text) > self._first_length() else []
        starts, ends = [unit.start for unit in self._units], [unit.end for unit in self._units]
        for one in self.stray:
            for place in range(bisect_right(ends, one.span[0]), bisect_left(starts, one.span[1])):
                self.people.setdefault(place, finder.noted([one]))
        self._dropped = set(self.people)

    def _first_length(self) -> int:
        return self._units[0].end - self._units[0].start if self._units else 0

    def _written(self, place: int) -> str:
        return self._text[self._units[place].start : self._units[place].end]

    def _people_in(self, unit: Unit) -> set[int]:
        written = self._text[unit.start : unit.end]
        if not unit.fields:
            by_fields = (self._finder.in_record(fields, "") for fields in _records_in_broken_json(written))
            return self._finder.in_text(written).union(*by_fields)
        is_owned = self._finder.is_anothers(unit.fields)
        by_text = self._finder.noted(self._finder.sightings(written, is_owned))
        return by_text | self._finder.in_record(unit.fields, unit.table, is_owned)

    def without_them(self) -> str:
        beginnings = {place: self._before_her(place) for place in self.people}
        for place, people in self.people.items():
            if not beginnings[place]:
                self._drop_what_leads_up_to(place, people)
            self._drop_what_follows(place, people)
        self._drop_empty_headings()
        parts, taken = [], 0
        for place in sorted(self._dropped):
            parts += [self._text[taken : self._units[place].start], beginnings.get(place, "")]
            taken = self._units[place].end
        kept = "".join([*parts, self._text[taken:]])
        ending = self._text[len(self._text.rstrip()) :]
        return kept.rstrip() + ending if kept.strip() else ""

    def _before_her(self, place: int) -> str:
        """Of instructions, or a paragraph about someone else, the sentences before the first that brings her up."""
        written = self._written(place)
        found: list[Sighting] = self._finder.sightings(written)
        if self._units[place].kind != "prose" or not found or "<" in written:
            return ""
        first = min(one.span[0] for one in found)
        ends = [end for _, end in sentence_spans(written) if end <= first]
        if not ends or not (_INSTRUCTION.match(written) or self._finder.screen.names_another(written[: ends[0]])):
            return ""
        beginning = written[: ends[-1]].rstrip()
        return "" if self._finder.in_text(beginning) else beginning + written[len(written.rstrip()) :]

    def _drop_what_follows(self, place: int, people: set[int]) -> None:
        unit = self._units[place]
        level = unit.level if unit.kind == "heading" else self._level_of_her_section(place)
        is_letterhead = not _LETTERHEAD.isdisjoint(unit.fields)
        is_title = is_letterhead or (unit.kind == "prose" and _is_title(bare(self._written(place))))
        for later in range(place + 1, len(self._units)):
            other = self._units[later]
            if other.kind == "heading" and (not level or other.level <= level):
                return
            if unit.kind == "heading":
                self._dropped.add(later)
                continue
            if later in self.people or unit.kind == "row" or _is_break(other) or self._is_anothers(later):
                return
            if other.kind == "fields" and other.fields.keys() & unit.fields.keys():
                return
            is_attached = other.kind != "prose" and (unit.kind != "item" or other.kind != "item")
            if level or is_title or is_attached or self._goes_on_about(later, people):
                self._dropped.add(later)
                # "About her:" governs the list under it, and no more.
                is_title = is_title and (other.kind == "prose" or is_letterhead)
            elif other.kind != "prose":
                return

    def _drop_what_leads_up_to(self, place: int, people: set[int]) -> None:
        unit, first = self._units[place], place
        if unit.kind not in ("fields", "prose"):
            return
        labels = set(unit.fields)
        for earlier in range(place - 1, -1, -1):
            other = self._units[earlier]
            if earlier in self.people or other.kind in ("heading", "rule") or labels & other.fields.keys():
                break
            if self._is_anothers(earlier):
                return
            labels |= other.fields.keys()
            if other.kind == unit.kind == "fields" or self._goes_on_about(earlier, people):
                first = earlier
        self._dropped.update(range(first, place))

    def _level_of_her_section(self, place: int) -> int:
        """The level of the heading whose section is all hers, as "Customer record" is if she is named first."""
        heading = self._units[place - 1] if place else None
        if heading and heading.kind == "heading" and _OF_ONE_PERSON.search(self._written(place - 1)):
            return heading.level
        return 0

    def _drop_empty_headings(self) -> None:
        for place in range(len(self._units) - 2, -1, -1):
            has_lost_some = self._units[place].kind == "heading" and place + 1 in self._dropped
            if has_lost_some and all(later in self._dropped for later in self._section(place)):
                self._dropped.add(place)

    def _section(self, place: int) -> Iterable[int]:
        for later in range(place + 1, len(self._units)):
            if self._units[later].kind == "heading" and self._units[later].level <= self._units[place].level:
                return
            yield later

    def _is_anothers(self, place: int) -> bool:
        unit, written = self._units[place], self._written(place)
        return self._finder.is_anothers(unit.fields) or self._finder.screen.names_another(written)

    def _goes_on_about(self, place: int, people: set[int]) -> bool:
        written = self._written(place)
        return has_pronoun(bare(written)) or self._finder.has_hints(written, people)


def _records_in_broken_json(text: str) -> Iterator[dict[str, str]]:
    """The fields of each object in JSON that was cut short. Their keys still show names and ids."""
    if '":' not in text:
        return
    for part in re.split(r"[{}]", text):
        if fields := {key: quoted or number for key, quoted, number in _JSON_FIELD.findall(part)}:
            yield fields


def _is_title(text: str) -> bool:
    return text.endswith(":") or (len(text.split()) <= _LONGEST_TITLE and not text.endswith((".", "!", "?")))


def _is_break(unit: Unit) -> bool:
    """The rule under a table's header is none."""
    return unit.kind == "rule" and not unit.level
