"""Values that single someone out, in any format: addresses, phone numbers, ids and dates of birth."""

import re
from collections.abc import Iterator
from functools import lru_cache

from sidedoor.leaks.screening.memo import memoised
from sidedoor.leaks.screening.plain import Plain, ascii_of
from sidedoor.leaks.screening.prints import Index, PersonIds, Sighting, SightingWay
from sidedoor.leaks.screening.squeezed import SHORTEST, Anchors, Stretch, squeeze
from sidedoor.leaks.spelling.tokens import Span
from sidedoor.leaks.spelling.values import date_readings, national_number
from sidedoor.leaks.spelling.words import STREET_WORDS, surprise
from sidedoor.subjects.spotting.keys import Key, id_key, is_role_address
from sidedoor.subjects.spotting.labels import BELONGINGS, PEOPLE
from sidedoor.subjects.spotting.values import Value, month_numbers

# Keys of these kinds are found in a squeezed text. A `place` is shared with the neighbours.
_NAME_KINDS = ("joined", "phrase", "spelt")
SQUEEZED_KINDS = (*_NAME_KINDS, "email", "code", "phone", "place")

_PHONE_DIGITS = range(7, 11)
_TELLING_DIGITS = 6
_LONG_NUMBER = 8
_LONG_CODE = 10
_LONGEST_GAP = 4
_LEAST_RARE_HANDLE = 3.5
# What more people have than live in a household is the company's.
_MOST_OWNERS = 5
_POSTCODE = re.compile(r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}")
_SHARED_LABEL = re.compile(r"\b(?:zip|postcode|postal|sort code|bic|swift)\b[\w ]{0,6}\W*$", re.IGNORECASE)
_PRODUCT_LABEL = re.compile(
    r"\b(?:sku|product|model|item|article|isbn|ean|part|version)\b[\w ]{0,8}\W*$", re.IGNORECASE
)
_BIRTH = re.compile(r"\b(?:born|birth\w*|dob|geb\w*|n[ée]e?|naci\w*)\b[^.]{0,60}$", re.IGNORECASE)
# Both start with what is rarer than a digit, which makes the search several times as fast.
_AFTER_FIRST_PART = re.compile(r"([-/.])(?<=\d.) ?\d\d?\1 ?\d{1,4}(?!\d)")
_COMPACT_DATE = re.compile(r"[12](?<!\d.)[09]\d\d[01]\d[0-3]\d(?!\d)")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DAY = r"\d\d?(?:st|nd|rd|th|er)?"
_BEFORE_MONTH = re.compile(rf"\b({_DAY})\W{{0,2}}(?:of |de )?$", re.IGNORECASE)
_AFTER_MONTH = re.compile(
    rf"\W{{0,2}}(?:(?:the )?({_DAY})\W{{1,2}})??(?:del? |in )?(\d\d ?\d\d|\d\d(?!\W{{1,2}}\d{{4}}))\b"
)
_THEIR_NUMBER = r"(?:[ _](?i:id|number|no\.?|ref)\"? ?[:=]? ?[#\"]?| ?#|/| (?=\d{3}))(\d+)\b(?![.,/-]\d)"
_NUMBERED_THINGS = {
    form: PEOPLE.get(word, word) for word in PEOPLE.keys() | BELONGINGS for form in (word, word.title(), f"{word}s")
}
_MONTHS = {form for name in month_numbers() for form in (name, name.title(), name.upper())}


def value_keys(value: Value, context: str) -> Iterator[str]:
    """The keys under which a value is indexed. `context` is the field's label, or the words before the value."""
    written = ascii_of(value.text)
    key = squeeze(written)
    if value.kind == "email" and not is_role_address(written):
        handle = written.partition("@")[0]
        spoken = written.replace("@", "at")
        yield from (f"email|{squeeze(form)}" for form in (written, spoken, spoken.replace(".", "dot")))
        if handle.isalnum() and not handle.isdigit() and not handle.isalpha():
            yield f"place|{squeeze(handle)}"
    elif value.kind == "phone":
        yield f"phone|{national_number(written)[-_PHONE_DIGITS[-1] :]}"
    elif value.kind == "identifier" and not _PRODUCT_LABEL.search(context):
        is_shared = _POSTCODE.fullmatch(written) or _SHARED_LABEL.search(context)
        yield f"{'place' if is_shared else 'code'}|{key}"
        yield from _shorter_forms(key)
    elif value.kind == "street":
        yield from _street_keys(written)
    elif value.kind == "date" and _BIRTH.search(context):
        yield from (f"born|{day}" for day in days_of(written))


def _shorter_forms(key: str) -> Iterator[str]:
    """Without leading zeros, as a phone number with its country's code, or as the account within an IBAN."""
    if key.isdigit() and len(bare := key.lstrip("0")) >= _TELLING_DIGITS:
        yield f"phone|{bare[-_PHONE_DIGITS[-1] :]}" if len(bare) > _LONG_NUMBER and len(key) <= 13 else f"code|{bare}"
    elif re.fullmatch(r"[a-z]{2}\d\d\w{3,}\d{8}", key):
        yield f"code|{key[-_LONG_NUMBER:]}"


def _street_keys(written: str) -> Iterator[str]:
    number = squeeze(" ".join(re.findall(r"\b\d+\w?\b", written)))
    words = [STREET_WORDS.get(word, word) for word in re.findall(r"[a-z]{2,}", written.lower())]
    short = {long: brief for brief, long in STREET_WORDS.items()}
    for street in {"".join(words), "".join(short.get(word, word) for word in words)}:
        yield from (f"code|{number}{street}", f"code|{street}{number}") if number else ()
        if sum(map(surprise, words)) >= _LEAST_RARE_HANDLE:
            yield f"place|{street}"


@lru_cache(maxsize=100_000)
def days_of(written: str) -> tuple[str, ...]:
    """Each day that a date could mean, as 19840307."""
    if written.isdigit():
        return (written,)
    if _ISO_DATE.fullmatch(written):
        return (written.replace("-", ""),)
    return tuple({f"{year}{month:02}{day:02}" for year, month, day in date_readings(written) if year and day})


def dates_in(plain: Plain) -> Iterator[tuple[Span, str]]:
    """Each whole date of a text, and how it is written."""
    text = plain.text
    yield from ((match.span(), match[0]) for match in _COMPACT_DATE.finditer(text))
    for match in _AFTER_FIRST_PART.finditer(text):
        lead = text[max(0, match.start() - 5) : match.start()]
        start = match.start() - len(lead) + len(lead.rstrip("0123456789"))
        if match.start() - start <= 4:
            yield (start, match.end()), text[start : match.end()]
    for month in plain.distinct_words & _MONTHS:
        for match in re.finditer(f"{month}(?![A-Za-z])", text):
            if not (after := _AFTER_MONTH.match(text, match.end())):
                continue
            before = None if after[1] else _BEFORE_MONTH.search(text, max(0, match.start() - 10), match.start())
            if day := after[1] or (before and before[1]):
                yield ((before or match).start(), after.end()), f"{day} {month} {after[2].replace(' ', '')}"


def id_print(key: Key) -> str:
    """An id that is too short to know without its label, such as ticket 7731."""
    return f"id|{key[0]} {key[1]}"


def numbered_in(plain: Plain) -> Iterator[tuple[Span, Key]]:
    for word in plain.distinct_words & _NUMBERED_THINGS.keys():
        for match in re.finditer(word + _THEIR_NUMBER, plain.text):
            yield match.span(1), id_key(_NUMBERED_THINGS[word], match[1])


class Figures:
    def __init__(self, index: Index) -> None:
        self._index, self._anchors = index, Anchors(index)
        self._born_on = memoised(self._find_born_on)
        self._kinds_of = memoised(self._find_kinds)

    def sightings(self, plain: Plain) -> Iterator[Sighting]:
        for stretch in self._anchors.stretches(plain.text):
            for kind, people in self._kinds_of(stretch.key):
                if _is_one_value(kind, stretch, plain.text):
                    way: SightingWay = "name" if kind in _NAME_KINDS else "value"
                    yield from (Sighting(person, stretch.span, way, kind != "place") for person in people)
        for span, written in dates_in(plain):
            for person in self._born_on(written):
                yield Sighting(person, span, "value", sure=False)
        for span, key in numbered_in(plain):
            yield from (Sighting(person, span, "value") for person in self._index.owners(id_print(key)))

    def _find_kinds(self, key: str) -> list[tuple[str, PersonIds]]:
        found: list[tuple[str, PersonIds]] = []
        if not self._index.holders(f"squeezed|{key}"):
            return found
        kinds = ("code", "phone", "place") if key.isdigit() else SQUEEZED_KINDS
        for kind in kinds:
            is_name = kind in _NAME_KINDS
            people = (self._index.holders if is_name else self._index.owners)(f"{kind}|{key}")
            if people and (is_name or len(people) <= _MOST_OWNERS):
                found.append((kind, people))
        return found

    def _find_born_on(self, written: str) -> PersonIds:
        return tuple(one for day in days_of(written) for one in self._index.owners(f"born|{day}"))


def _is_one_value(kind: str, stretch: Stretch, text: str) -> bool:
    """Squeezing also joins what does not belong together, such as a price's two parts."""
    start, end = stretch.span
    written, before, after = text[start:end], text[max(0, start - 12) : start], text[end : end + 12]
    gaps = re.findall(r"[^A-Za-z0-9]+", re.sub(r"\s+", " ", written))
    if any(len(gap) > _LONGEST_GAP for gap in gaps) or not (stretch.is_whole or kind == "phone"):
        return False
    if kind == "spelt":
        return len(gaps) > 2
    if kind == "joined":
        # Two plain words are `Naming`'s to judge, and so is one.
        is_one_word = not gaps and written.isalpha() and not (before[-1:].isalpha() or after[:1].isalpha())
        return (len(gaps) > 1 or not gaps or not stretch.key.isalpha()) and not (is_one_word and _is_word(written))
    if kind == "email":
        return not re.search(r"\w[._+-]?$", before) or before[-1].isspace()
    if kind == "phone":
        return len(stretch.key) >= _PHONE_DIGITS[0] and not re.search(r"[:\"]", written)
    if len(stretch.key) < _LONG_CODE and (re.search(r"\d[A-Za-z]*$", before) or re.match(r"[A-Za-z]*\d", after)):
        return False
    if not stretch.key.isdigit():
        return len(stretch.key) >= SHORTEST
    is_grouped = re.fullmatch(r"\d{1,3}(?:[,.']\d{3})+|[\d\s-]+", written) or (
        len(stretch.key) >= _LONG_NUMBER and not re.search(r"[:\",]", written)
    )
    is_decimal = re.search(r"\d\.$", before) and len(stretch.key) < _LONG_NUMBER
    return bool(is_grouped) and not is_decimal


def _is_word(written: str) -> bool:
    """Whether the letters make an ordinary word, as "marshall" does and "willprice" does not."""
    return surprise(written.lower()) < _LEAST_RARE_HANDLE
