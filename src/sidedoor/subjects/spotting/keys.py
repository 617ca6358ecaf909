"""Addresses, phone numbers and ids, in a form in which two spellings of one are equal."""

import re
from collections.abc import Iterator

from sidedoor.subjects.spotting.labels import BELONGINGS, PEOPLE

# What it is, such as "email", "phone" or "order", and its plain value.
Key = tuple[str, str]

EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
PHONE = re.compile(r"(?<![\w+-])\+?\(?\d(?:[ ()./-]{0,2}\d){5,14}(?![\w-])")

_CODE = re.compile(r"(?<![\w-])[A-Za-z0-9]+(?:[-/][A-Za-z0-9]+)*")
_SPACED_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3})?\b")
_NUMBERED = re.compile(r"\b([a-z]+) (?:(?:id|number|no\.?|ref) ?:? ?#?|#|(?=\d{3}))(\d+)\b(?![.,/-]\d)", re.IGNORECASE)
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?(?: \d\d)?|\d\d?[-/.]\d\d?[-/.]\d{4}(?: \d\d)?")
_ROLES = re.compile(
    r"(support|help|helpdesk|info|contact|hello|sales|billing|accounts?|admin|office|team|service|orders|returns|"
    r"privacy|dpo|legal|hr|jobs|press|marketing|news|newsletter|notifications?|enquiries|inquiries|complaints|care|"
    r"feedback|postmaster|webmaster|mailer-daemon|no[-_.]?reply|do[-_.]?not[-_.]?reply|invoices?|finance|reception|"
    r"customer[-_.]?(services?|care|support))([-+._][\w.-]*)?@",
    re.IGNORECASE,
)
_BLANKS = frozenset(
    ["", "-", "--", "–", "—", "?", "none", "n/a", "na", "n.a.", "#n/a", "null", "nil", "nan", "unknown"]
)
# With or without its country code or a leading zero, a number ends in the same digits.
_PHONE_ENDING = 9
_SHORTEST_PHONE = 7
_SHORTEST_CODE = 5
_SHORTEST_NUMBER = 6


def is_blank(value: str) -> bool:
    return value.strip().lower() in _BLANKS


def is_role_address(address: str) -> bool:
    return bool(_ROLES.match(address))


def is_personal(key: Key) -> bool:
    """Whether it stands for a person, and not for one of their orders."""
    return key[0] not in BELONGINGS and key[0] not in ("any", "record")


def email_keys(value: str) -> list[Key]:
    return [("email", address.lower().lstrip("'")) for address in EMAIL.findall(value)]


def phone_keys(value: str) -> list[Key]:
    numbers = (re.sub(r"\D", "", one) for one in PHONE.findall(value.removesuffix(".0")) if not _DATE.fullmatch(one))
    return [("phone", one[-_PHONE_ENDING:]) for one in numbers if len(one) >= _SHORTEST_PHONE and len(set(one)) > 1]


def id_key(entity: str, value: str) -> Key:
    """A spreadsheet drops an id's leading zeros, and may add ".0"."""
    return entity, re.sub(r"[\W_]", "", value.removesuffix(".0")).lower().lstrip("0")


def anywhere(key: Key) -> Key | None:
    """The key by which an id is known with no label beside it. A short one could be anything."""
    kind, value = key
    if kind in ("email", "phone", "record"):
        return None
    if value.isdecimal():
        return ("any", value) if len(value) >= _SHORTEST_NUMBER else None
    return ("any", value) if len(value) >= _SHORTEST_CODE and not value.isalpha() else None


def keys_in(text: str) -> Iterator[Key]:
    """All that could be a key in running text."""
    if "@" in text:
        yield from email_keys(text)
        text = EMAIL.sub(" ", text)
    if not re.search(r"\d", text):
        return
    yield from phone_keys(text)
    for code in [*_CODE.findall(text), *_SPACED_IBAN.findall(text)]:
        if not code.isalpha() and not _DATE.fullmatch(code) and (key := anywhere(id_key("", code))):
            yield key
    for word, number in _NUMBERED.findall(text):
        if (entity := PEOPLE.get(word.lower(), word.lower())) in PEOPLE or entity in BELONGINGS:
            yield id_key(entity, number)
