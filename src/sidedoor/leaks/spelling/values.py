"""Whether a text gives a value, in any usual spelling. One wrong digit makes it another value."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from itertools import pairwise

import phonenumbers

from sidedoor.leaks.spelling.tokens import Span, Token, span_of, terms, tokens, with_numbers
from sidedoor.subjects.spotting.values import Value, month_numbers

# From so many digits on, no one hits a number by chance.
_TELLING_DIGITS = 6
_TELLING_FIGURES = 4
_LONGEST_DIALLING_PREFIX = 6
_IN_DATES = {"st", "nd", "rd", "th", "of", "the", "de", "del", "er", "in", "nian", "yue"}
_ENDING = re.compile(r"(?:\bend\w*|\blast \w+ digits|[*x•#]{2})\W*(?:in|with|are|on)?\W*$", re.IGNORECASE)
FIGURE = re.compile(r"(?<![\w.,])(\d(?:[\d,.'’]|[ \u00a0\u202f](?=\d{3}\b))*(?<=\d))(k\b)?")
_NO_QUANTITY = re.compile(r"one|oh|.*(?:first|second|third|th)", re.IGNORECASE)
_LATIN_LETTER = re.compile("[A-Za-z]")
_MAJOR_UNITS = {"pound", "pounds", "euro", "euros", "dollar", "dollars"}


@dataclass(frozen=True)
class Match:
    """A `telling` match is proof by itself. Any other could be chance, and needs its context."""

    span: Span
    telling: bool


def matches(value: Value, text: str) -> list[Match]:
    """The telling ones first. Streets and names are words, which `leaks.words` compares."""
    return sorted(_MATCHERS[value.kind](value.text, text), key=lambda match: not match.telling)


def _runs(found: Sequence[Token], wanted: str, spare: int = 0) -> Iterator[Span]:
    """Tokens in a row that spell `wanted`. The first may start with `spare` further digits."""
    for last, token in enumerate(found):
        if not (wanted.endswith(token.text) or token.text.endswith(wanted)):
            continue
        first, joined = last, token.text
        while len(joined) < len(wanted) and first:
            first -= 1
            joined = found[first].text + joined
        if joined.endswith(wanted) and len(joined) - len(wanted) <= spare:
            yield found[first].start, token.end


def _digit_groups(text: str) -> Iterator[tuple[str, Span]]:
    """Each number as a whole, with all the groups that it is written in."""
    run: list[Token] = []
    for token in (*with_numbers(text), Token("", 0, 0)):
        if run and not (token.text.isdigit() and token.start - run[-1].end <= 2):
            yield "".join(one.text for one in run), span_of(run)
            run = []
        if token.text.isdigit():
            run.append(token)


def _tails(digits: str, text: str) -> Iterator[Match]:
    """The end of a number: most of it, or its last four digits where the text says that they are."""
    for written, span in _digit_groups(text):
        if digits.endswith(written) and len(written) >= _TELLING_DIGITS:
            yield Match(span, True)
        elif digits.endswith(written) and len(written) >= 4:
            is_said = _ENDING.search(text[max(0, span[0] - 30) : span[0]])
            if is_said or written == digits:
                yield Match(span, False)


def _email(value: str, text: str) -> Iterator[Match]:
    spoken = [token for token in tokens(text) if token.text not in ("at", "dot")]
    whole = "".join(term for term in terms(value) if term not in ("at", "dot"))
    yield from (Match(span, True) for span in _runs(spoken, whole))


def national_number(phone: str) -> str:
    """Its digits without the country's code or a leading zero."""
    digits = re.sub(r"\D", "", phone).lstrip("0")
    if phone.startswith(("+", "00")):
        with suppress(phonenumbers.NumberParseException):
            return str(phonenumbers.parse(f"+{digits}").national_number)
    return digits


def _phone(value: str, text: str) -> Iterator[Match]:
    national = national_number(value)
    yield from (Match(span, True) for span in _runs(with_numbers(text), national, _LONGEST_DIALLING_PREFIX))
    yield from _tails(national, text)


def _identifier(value: str, text: str) -> Iterator[Match]:
    parts = terms(value)
    yield from (Match(span, True) for span in _runs(with_numbers(text), "".join(parts)))
    if digits := re.search(r"\d+$", "".join(parts)):
        yield from _tails(digits[0], text)


def _date(value: str, text: str) -> Iterator[Match]:
    found = _date_parts(text)
    for year, month, day in date_readings(value):
        days = {str(day), f"{day:02}"}
        months = {str(month), f"{month:02}"} | {name for name, number in month_numbers().items() if number == month}
        years = {str(year), f"{year % 100:02}"}
        for place, token in enumerate(found):
            run = found[place : place + 3]
            for order in ((days, months, years), (months, days, years), (years, months, days)):
                if len(run) == 3 and all(one.text in part for one, part in zip(run, order, strict=True)):
                    yield Match(span_of(run), True)
            if token.text == f"{year}{month:02}{day:02}":
                yield Match(span_of([token]), True)
        if not any(_is_whole_date(found[place : place + 3]) for place in range(len(found) - 2)):
            parts = _part_of_date(found, str(year), {name for name in months if name.isalpha()}, days)
            # The digits in "mk1984@example.org" are no year.
            yield from (one for one in parts if not _LATIN_LETTER.fullmatch(text[one.span[0] - 1 : one.span[0]]))


def _part_of_date(found: Sequence[Token], year: str, months: set[str], days: set[str]) -> Iterator[Match]:
    for first, second in pairwise(found):
        pair = {first.text, second.text}
        if pair & months and pair & (days | {year}):
            yield Match(span_of([first, second]), False)
    if not any(token.text in month_numbers() and token.text not in months | {"may"} for token in found):
        yield from (Match(span_of([token]), False) for token in found if token.text == year)


def _is_whole_date(run: Sequence[Token]) -> bool:
    numbers = [token.text for token in run if token.text.isdigit()]
    months = [token for token in run if token.text in month_numbers()]
    return len(numbers) + min(len(months), 1) == 3 and sorted(map(len, numbers))[-2] <= 2


def _date_parts(text: str) -> list[Token]:
    parts: list[Token] = []
    for token in (token for token in with_numbers(text) if token.text not in _IN_DATES):
        is_spoken_year = parts and parts[-1].text in ("19", "20") and text[token.start].isalpha()
        if is_spoken_year and token.text.isdigit() and len(token.text) == 2:
            parts[-1] = Token(parts[-1].text + token.text, parts[-1].start, token.end)
        else:
            parts.append(token)
    return parts


def date_readings(value: str) -> Iterator[tuple[int, int, int]]:
    """Year, month and day, with 0 for one that is not given. 07/03/1984 has two readings, and either counts."""
    parts = [token.text for token in tokens(value) if token.text not in _IN_DATES][:3]
    numbers = [int(part) for part in parts if part.isdigit()]
    named = [month_numbers()[part] for part in parts if part in month_numbers()]
    if named and len(numbers) == 1:
        yield (numbers[0], named[0], 0) if numbers[0] > 31 else (0, named[0], numbers[0])
        return
    if named:
        candidates = [(numbers[1], named[0], numbers[0])]
    elif len(numbers) < 3:
        candidates = []
    elif numbers[0] > 31:
        candidates = [(numbers[0], numbers[1], numbers[2])]
    else:
        candidates = [(numbers[2], numbers[1], numbers[0]), (numbers[2], numbers[0], numbers[1])]
    for year, month, day in candidates:
        full_years = [year] if year > 99 else [1900 + year, 2000 + year]
        for full_year in full_years:
            with suppress(ValueError):
                yield date(full_year, month, day).timetuple()[:3]


def quantity_of(written: str) -> Decimal:
    """A separator before the last three digits groups thousands, and any other last one starts the decimals."""
    *groups, last = re.split(r"\D", written)
    separators = re.findall(r"\D", written)
    if groups and separators[-1] in ",." and (len(last) != 3 or len(set(separators)) > 1 or groups == ["0"]):
        return Decimal(f"{''.join(groups)}.{last}")
    return Decimal("".join([*groups, last]))


def _quantities(text: str) -> Iterator[tuple[Decimal, Span]]:
    for match in FIGURE.finditer(text):
        yield quantity_of(match[1]) * (1000 if match[2] else 1), match.span()
    found = [token for token in with_numbers(text) if token.text != "and"]
    for place, token in enumerate(found):
        if not token.text.isdigit():
            continue
        unit, cents = ([one.text for one in found[place + 1 : place + 3]] + ["", ""])[:2]
        if unit in _MAJOR_UNITS and cents.isdigit() and len(cents) <= 2:
            yield Decimal(token.text) + Decimal(cents) / 100, span_of(found[place : place + 3])
        elif text[token.start].isalpha() and not _NO_QUANTITY.fullmatch(text[token.start : token.end]):
            yield Decimal(token.text), span_of([token])


def _number(value: str, text: str) -> Iterator[Match]:
    if figure := re.search(FIGURE.pattern.removeprefix(r"(?<![\w.,])"), value):
        wanted = quantity_of(figure[1])
        yield from (Match(span, False) for quantity, span in _quantities(text) if quantity == wanted)


def _amount(value: str, text: str) -> Iterator[Match]:
    figures = re.sub(r"\D", "", value).strip("0")
    yield from (Match(match.span, len(figures) >= _TELLING_FIGURES) for match in _number(value, text))


_MATCHERS: dict[str, Callable[[str, str], Iterator[Match]]] = {
    "email": _email,
    "phone": _phone,
    "identifier": _identifier,
    "date": _date,
    "amount": _amount,
    "number": _number,
}
