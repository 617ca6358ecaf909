"""The values that stand in a text: addresses, numbers, dates, amounts and names."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from anyascii import anyascii

from sidedoor.subjects.spotting.months import month_names

ValueKind = Literal["email", "date", "amount", "phone", "identifier", "street", "number", "name"]

# A value of these kinds belongs to one person, who can be looked up by it.
IDENTIFYING: tuple[ValueKind, ...] = ("email", "phone", "identifier")

_CURRENCY = r"(?:GBP|EUR|USD|CHF|PLN|SEK|NOK|DKK|CAD|AUD|INR|JPY|zł|kr|pounds?|euros?|dollars?)"
_FIGURE = r"\d(?:[\d,.'’]|[ \u202f](?=\d{3}\b))*(?<=\d)"
_NAME_WORD = r"[^\W\d_a-zß-ÿ][^\W\d_]+(?:[-'’](?!s\b)[^\W\d_]+)*"
_STREET_WORD = (
    "Road|Rd|Street|St|Lane|Ln|Avenue|Ave|Row|Way|Close|Drive|Dr|Court|Ct|Place|Pl|Square|Sq|Terrace|Crescent|"
    "Gardens|Grove|Hill|Mews|Walk|Boulevard|Blvd|Parkway|Highway"
)
_PHONE_LABEL = re.compile(r"phone|mobile|\btel\b|\bfax\b|\bcell\b", re.IGNORECASE)
_AMOUNT_LABEL = re.compile(r"amount|balance|total|price|salary|debt|income|refund|owe|cost|fee\b", re.IGNORECASE)


@dataclass(frozen=True)
class Value:
    kind: ValueKind
    text: str
    start: int
    end: int


@cache
def month_numbers() -> dict[str, int]:
    """By name or abbreviation, in small ASCII letters. Where two languages differ, the earlier one holds."""
    names = {"sept": 9}
    for number, name in month_names():
        names.setdefault(anyascii(name).lower().strip("."), number)
    return {name: number for name, number in names.items() if name.isalpha() and len(name) >= 3}


@cache
def _patterns() -> list[tuple[ValueKind, re.Pattern[str]]]:
    """In order: an earlier one takes its text away from the later ones."""
    names = {"Sept", *(name.strip(".") for _, name in month_names())}
    month = rf"(?i:{'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})\b\.?"
    day = r"[0-3]?\d(?:st|nd|rd|th|er|\.)?"
    patterns: list[tuple[ValueKind, str]] = [
        ("email", r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"),
        ("date", r"(?<![\w-])(?:19|20)\d\d([-/.])[01]?\d\1[0-3]?\d(?:[T ]\d\d:\d\d[\d:.+Z-]*)?(?![\d-])"),
        ("date", r"(?<![\w/.-])[0-3]?\d([-/.])[0-3]?\d\1(?:19|20)?\d\d\b(?![/.-]\d)"),
        ("date", rf"\b{day}[ -](?:of |de )?{month},?[ -](?:de )?\d{{4}}\b|\b{month} {day},? \d{{4}}\b"),
        ("date", rf"\b{day}-{month}-\d\d\b|\b{day} (?:of )?(?=[A-Z]){month}(?<!\.)|\b{month} \d{{4}}\b"),
        ("amount", rf"[$£€¥₹] ?{_FIGURE}|\b{_CURRENCY} ?{_FIGURE}|(?<![\w.,]){_FIGURE} ?(?:[$£€]|{_CURRENCY}\b)"),
        ("identifier", r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3}\b)?"),
        ("identifier", r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]{2}(?: \d\d){3} [A-D]\b"),
        ("phone", r"(?<![\w+-])(?:\+|\(?0|\((?=\d{3}\)))\d(?:[ ()./-]{0,2}\d){7,14}\b|\b\d{3}[-. ]\d{3}[-. ]\d{4}\b"),
        ("identifier", r"(?<![\w/-])(?=[\w/-]{5})(?=(?:[A-Za-z_/-]*\d){3})(?=[\d/-]*[A-Z])\w+(?:[-/]\w+)*"),
        ("identifier", r"(?<![\w/-])(?=(?:[a-z_-]*\d){4})[a-z]+[\d_-][\w-]+"),
        ("identifier", r"(?<![\w.,])(?!(?:19|20)\d\d-(?:19|20)?\d\d\b)\d(?:[ -]?\d){5,}\b(?![.,]\d\d?\b)"),
        ("street", rf"(?:\b\d+[a-zA-Z]?,? )?(?:{_NAME_WORD} ){{1,3}}(?:{_STREET_WORD})\b(?! [A-Z][a-z]+ [a-z])"),
        ("street", r"\b[A-ZÄÖÜ][\w-]+(?:straße|strasse|str\.|weg|gasse|platz|allee|straat|gatan|vej)(?: \d+\w?\b)?"),
        ("number", r"(?<![\w.,])\d+(?:[,.]\d+)*(?=[A-Za-z]{0,3}\b)"),
        ("name", rf"\b{_NAME_WORD}(?: (?:(?:of|the|van|von|der|de|la|al|and|in|for) ){{0,2}}{_NAME_WORD})*"),
    ]
    return [(kind, re.compile(pattern)) for kind, pattern in patterns]


def values_in(text: str, label: str = "") -> list[Value]:
    """The values in a text, in order. A field's `label` settles what a bare number is."""
    if label and (kind := _kind_of_field(label, text)):
        return [Value(kind, text, 0, len(text))]
    found, left = [], text
    for kind, pattern in _patterns():
        matches = [match for match in pattern.finditer(left) if kind != "name" or match[0][0].isupper()]
        found += [Value(kind, match[0], *match.span()) for match in matches]
        left = pattern.sub(lambda match: "\0" * len(match[0]), left)
    return sorted(found, key=lambda value: value.start)


def _kind_of_field(label: str, text: str) -> ValueKind | None:
    if _PHONE_LABEL.search(label) and re.fullmatch(r"\+?[\d ()./-]{7,}", text):
        return "phone"
    if _AMOUNT_LABEL.search(label) and re.fullmatch(rf"-?{_FIGURE}", text):
        return "amount"
    return None
