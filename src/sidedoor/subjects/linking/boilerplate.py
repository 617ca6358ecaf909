"""What belongs to everybody: letterheads, stock sentences, and the company's addresses."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sidedoor.subjects.linking.owners import Linker
from sidedoor.subjects.spotting.keys import EMAIL, PHONE, email_keys, is_role_address, phone_keys
from sidedoor.subjects.spotting.labels import meaning
from sidedoor.subjects.spotting.vocabulary import tokens_of
from sidedoor.subjects.types import Statement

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
    contacts = {label for label in {one.label for one in statements} if _is_contact(label)}
    # Only these are looked at, as most statements of a large export are ordinary fields.
    suspects = [one for one in statements if not one.label or one.label in contacts or one.label == "heading"]
    stock = _repeated([one for one in suspects if _could_be_stock(one, documents)], linker)
    stock += [one for one in suspects if one.label in contacts and _is_everybodys_contact(one, linker)]
    common = {one.text for one in stock}
    dropped = {one for one in stock if one.subject in people}
    kept = [one for one in statements if one.text not in common or one not in dropped]

    of_topics = [one.text for one in kept if one.subject and one.subject not in people]
    shared = linker.company_addresses | set(_values([*common, *of_topics], linker))
    for one in kept:
        if "@" in one.text:
            roles = filter(is_role_address, EMAIL.findall(one.text))
            shared.update(address for address in roles if not linker.holders.of_key(("email", address.lower())))
    return Sifted(kept, sorted(common), shared)


def _repeated(statements: list[Statement], linker: Linker) -> list[Statement]:
    """The statements that stand in the records of several subjects, and name no one."""
    alike: dict[str, list[Statement]] = defaultdict(list)
    for one in statements:
        alike[" ".join(tokens_of(one.text))].append(one)
    repeated = []
    for same in alike.values():
        first = same[0]
        is_shared = any(other.subject != first.subject and other.source != first.source for other in same)
        if is_shared and not linker.people.mentions(first.text):
            repeated += same
    return repeated


def _could_be_stock(one: Statement, documents: set[str]) -> bool:
    if one.label:
        return one.source in documents
    return not _PERSONAL.match(one.text)


def _is_contact(label: str) -> bool:
    sense = meaning(label)
    return (
        sense.kind in ("email", "phone") or sense.entity == "iban" or label.startswith(("vat", "fax", "web", "regist"))
    )


def _is_everybodys_contact(one: Statement, linker: Linker) -> bool:
    if not linker.holders.crowded or (kind := meaning(one.label).kind) not in ("email", "phone"):
        return False
    keys = email_keys(one.text) if kind == "email" else phone_keys(one.text)
    return bool(keys) and linker.holders.crowded.issuperset(keys)


def _values(texts: Iterable[str], linker: Linker) -> Iterable[str]:
    for text in texts:
        yield from _STREET_ADDRESS.findall(text)
        for value in [*EMAIL.findall(text), *PHONE.findall(text)]:
            if any(not linker.holders.of_key(key) for key in email_keys(value) or phone_keys(value)):
                yield value
