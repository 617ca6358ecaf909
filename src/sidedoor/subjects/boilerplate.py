"""What belongs to everybody: letterheads, stock sentences, and the company's addresses."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sidedoor.subjects.keys import EMAIL, PHONE, email_keys, is_role_address, phone_keys
from sidedoor.subjects.labels import meaning
from sidedoor.subjects.linking import MOST_IN_HOUSEHOLD, Linker
from sidedoor.subjects.types import Statement
from sidedoor.subjects.vocabulary import tokens_of

# Two people can both be diabetic, so a sentence such as this stays the statement of each.
_PERSONAL = re.compile(
    r"(?:She|He|Her|His|My|I(?: am|['’]m| was| have| had| live| work| take)(?! writing| attach| enclos| a question)|"
    r"(?:The )?(?:[Cc]ustomer|[Pp]atient|[Cc]lient) (?:is|has|was))\b"
)
_STREET_ADDRESS = re.compile(
    r"\b\d+[a-z]? (?:[A-Z][\w'’]+ ){1,3}(?:Road|Street|Lane|Avenue|Way|Square|Park|Place|Drive|Row|Rd|St|Ave)\b"
)


@dataclass(frozen=True)
class Sifted:
    """`common` are the texts that were taken out, and `shared` the values among them."""

    statements: list[Statement]
    common: list[str]
    shared: set[str]


def sift(statements: Sequence[Statement], documents: set[str], linker: Linker) -> Sifted:
    """`documents` are the sources that are prose. An ordinary field of a row is kept, however many share its value."""
    people = linker.people.subjects
    first_seen: dict[str, Statement] = {}
    repeated = set()
    plain = {one.text: " ".join(tokens_of(one.text)) for one in statements if _could_be_stock(one, documents)}
    for one in statements:
        if one.text in plain and _could_be_stock(one, documents):
            first = first_seen.setdefault(plain[one.text], one)
            if first.subject != one.subject and first.source != one.source:
                repeated.add(plain[one.text])
    repeated -= {text for text in repeated if linker.people.mentions(first_seen[text].text)}

    kept, common = [], set()
    for one in statements:
        is_stock = plain.get(one.text) in repeated and _could_be_stock(one, documents)
        if is_stock or (one.label and _is_everybodys_contact(one, linker)):
            common.add(one.text)
            if one.subject in people:
                continue
        kept.append(one)

    of_topics = [one.text for one in kept if one.subject and one.subject not in people]
    shared = linker.company_addresses | set(_values([*common, *of_topics], linker))
    for one in kept:
        if "@" in one.text:
            roles = filter(is_role_address, EMAIL.findall(one.text))
            shared.update(address for address in roles if not linker.holder(("email", address.lower())))
    return Sifted(kept, sorted(common), shared)


def _could_be_stock(one: Statement, documents: set[str]) -> bool:
    if one.label:
        return one.source in documents and (one.label == "heading" or _is_contact(one.label))
    return not _PERSONAL.match(one.text)


def _is_contact(label: str) -> bool:
    sense = meaning(label)
    return (
        sense.kind in ("email", "phone") or sense.entity == "iban" or label.startswith(("vat", "fax", "web", "regist"))
    )


def _is_everybodys_contact(one: Statement, linker: Linker) -> bool:
    if (kind := meaning(one.label).kind) not in ("email", "phone"):
        return False
    keys = email_keys(one.text) if kind == "email" else phone_keys(one.text)
    return bool(keys) and all(linker.count_holders(key) > MOST_IN_HOUSEHOLD for key in keys)


def _values(texts: Iterable[str], linker: Linker) -> Iterable[str]:
    for text in texts:
        yield from _STREET_ADDRESS.findall(text)
        for value in [*EMAIL.findall(text), *PHONE.findall(text)]:
            if any(not linker.holder(key) for key in email_keys(value) or phone_keys(value)):
                yield value
