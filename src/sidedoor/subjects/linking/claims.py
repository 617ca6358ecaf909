"""What a record itself says of whom it is about."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from sidedoor.core.text import sentences
from sidedoor.subjects.readers.content import Field, Record
from sidedoor.subjects.spotting.keys import (
    Key,
    anywhere,
    email_keys,
    id_key,
    is_blank,
    is_role_address,
    keys_in,
    phone_keys,
)
from sidedoor.subjects.spotting.labels import NAME_KINDS, PEOPLE, labelled, meaning, table_entity
from sidedoor.subjects.spotting.people import in_speaking_order, untitled
from sidedoor.subjects.spotting.vocabulary import (
    GREETING,
    PRONOUNS,
    SIGN_OFF,
    TITLES,
    Gender,
    is_generic,
    is_name_shaped,
    is_only_things,
    names_a_thing,
    tokens_of,
)
from sidedoor.subjects.types import Voice

_GENDERS: dict[str, Gender | None] = {
    **TITLES,
    **PRONOUNS,
    **dict.fromkeys(["f", "female", "woman"], "female"),
    **dict.fromkeys(["m", "male", "man"], "male"),
}
_GOODS = frozenset(["sku", "price", "unit price", "stock", "in stock", "opening hours"])
_TABLE_OF_THINGS = re.compile(
    r"product|item|catalog|inventor|stock|stores|branch|compan|supplier|plans|categor|tags|attachment", re.IGNORECASE
)
_OWN_DETAIL = re.compile(r"(?:Her|His|Their|My) ((?:[\w-]+ ){1,3}?)(?:is|has the number) (.+)")
_OF_A_PERSON = re.compile(r"\b(?:she|he|her|his|born|lives|who)\b", re.IGNORECASE)
_YEAR = re.compile(r"(?:19|20)\d\d")


@dataclass(slots=True)
class OwnerClaim:
    """Whose a record says it is. `keys` are theirs and link other records. Keys only `seen` link this one.

    `name` is as written, and may be a part of one, such as "Ms Kowalczyk". `by` says where it stood.
    """

    name: str = ""
    by: str = ""
    keys: list[Key] = field(default_factory=list)
    seen: list[Key] = field(default_factory=list)
    birth_year: str = ""
    gender: Gender | None = None
    voice: Voice = "third"
    # The names under labels such as "from" and "to", where no field says more plainly whose record it is.
    parties: tuple[tuple[str, Voice], ...] = ()


def title_of(record: Record) -> str:
    """Its title or its first heading, or else its file's name."""
    return record.title or stem_of(record)


def stem_of(record: Record) -> str:
    return " ".join(re.split(r"[_\s]+", PurePosixPath(record.file).stem))


def claim_of_fields(fields: Iterable[Field], table: str = "") -> OwnerClaim:
    claim = OwnerClaim()
    parts: dict[str, str] = {}
    bare_id = ""
    for label, value in fields:
        sense = meaning(label)
        if sense.kind in ("plain", "text") or is_blank(value):
            continue
        if sense.kind in NAME_KINDS:
            parts.setdefault(sense.kind, value)
        elif sense.kind == "email":
            # A trader's own address may well be info@.
            claim.keys += [key for key in email_keys(value) if label == "email" or not is_role_address(key[1])]
        elif sense.kind == "phone":
            claim.keys += phone_keys(value)
        elif sense.kind == "id" and sense.entity:
            claim.keys.append(id_key(sense.entity, value))
        elif sense.kind == "id":
            bare_id = bare_id or value
        elif sense.kind == "born":
            claim.birth_year = "".join(_YEAR.findall(value)[:1])
        elif sense.kind == "gender":
            claim.gender = claim.gender or _GENDERS.get(re.split(r"[./]", value.lower())[0])
        else:
            _add_party(claim, label, value)
    if name := _joined(parts):
        claim.name, claim.by, claim.parties = name, "a name field", ()
    elif claim.parties:
        (claim.name, claim.voice), claim.by = claim.parties[0], "a name field"
    if bare_id:
        # The id of a table of people is the one that other tables call a customer id.
        of_people = "given" in parts and is_generic(table) and not any(key[0] in PEOPLE for key in claim.keys)
        if entity := table_entity(table) or ("customer" if of_people else ""):
            claim.keys.append(id_key(entity, bare_id))
        claim.seen += _unmistakable([id_key("", bare_id)])
    claim.keys = [key for key in claim.keys if key[1]]
    return claim


def _unmistakable(keys: Iterable[Key]) -> Iterator[Key]:
    """An id with letters in it is the same under any heading. A plain number is not."""
    return (code for key in keys if not key[1].isdecimal() and (code := anywhere(key)))


def _add_party(claim: OwnerClaim, label: str, value: str) -> None:
    """A field such as "customer" or "bill to", by the shape of its value."""
    addresses = email_keys(value)
    if any(is_role_address(address) for _, address in addresses):
        return
    name = re.split(r"[<(\n]|, (?=.*[\d,])| (?=\S*[\d@])", value, maxsplit=1)[0].strip(' "')
    if not re.search(r"[\d@]", name) and is_name_shaped(in_speaking_order(name).title()):
        is_addressee = label.split()[-1] in ("to", "recipient", "addressee")
        claim.parties += ((in_speaking_order(name), "second" if is_addressee else "third"),)
    elif not addresses and (entity := meaning(label).entity) and " " not in value and re.search(r"\d", value):
        claim.keys.append(id_key(entity, value))
    # Whoever stands under "from" or "to" beside the person is someone else.
    if label in ("from", "to", "sender", "recipient", "author"):
        claim.seen += addresses or phone_keys(value)
    else:
        claim.keys += addresses or (phone_keys(value) if value.startswith(("+", "0")) else [])


def _joined(parts: dict[str, str]) -> str:
    whole, given, family = parts.get("name", ""), parts.get("given", ""), parts.get("family", "")
    if given and family:
        return " ".join(f"{given} {parts.get('middle', '')} {family}".split())
    if whole and (given or family) and len(whole.split()) == 1 and whole not in (given, family):
        return f"{given} {whole} {family}".strip()
    return in_speaking_order(whole or family or given)


def claim_of(record: Record) -> OwnerClaim:
    """Whose a record says it is. An e-mail's envelope is read elsewhere."""
    claim = _claim_of_document(record) if record.lines else claim_of_fields(record.fields, record.table)
    if not claim.name:
        claim.seen += _unmistakable(claim.keys)
    if claim.name and (name := untitled(claim.name)) != claim.name:
        claim.gender = claim.gender or _GENDERS.get(tokens_of(claim.name)[0])
        claim.name = name if " " in name else claim.name
    return claim


def could_be_a_person(record: Record, claim: OwnerClaim) -> bool:
    """A `name` may be a product's or a firm's."""
    if is_only_things(claim.name) or re.search(r"[\d@]", claim.name):
        return False
    if claim.birth_year or claim.gender or any(key[0] == "email" for key in claim.keys):
        return True
    if any(label in _GOODS for label, _ in record.fields) or _TABLE_OF_THINGS.search(record.table):
        return bool(claim.parties) or any(
            label != "name" and meaning(label).kind in NAME_KINDS for label, _ in record.fields
        )
    if any(key[0] in PEOPLE for key in claim.keys):
        return True
    return is_name_shaped(claim.name.title()) or table_entity(record.table) in PEOPLE


def is_titled_with_a_name(record: Record) -> bool:
    """Whether a title such as "Daniel Okonedo" is someone's name, to judge by the text under it."""
    title = title_of(record)
    if not record.lines or not is_name_shaped(title if record.title else title.title()):
        return False
    text = " ".join(line.text for line in record.lines[:10])
    has_details = any(meaning(label).kind in ("born", "email", "phone") for label, _ in labelled_lines(record))
    return (has_details or bool(_OF_A_PERSON.search(text))) and f"the {title.lower()}" not in text.lower()


def labelled_lines(record: Record) -> list[Field]:
    return [pair for line in record.lines if not line.quoted and (pair := labelled(line.text))]


def _claim_of_document(record: Record) -> OwnerClaim:
    pairs = labelled_lines(record)
    # In a transcript, "Customer:" stands before what was said.
    pairs = [(label, value) for label, value in pairs if meaning(label).kind != "party" or value[-1] not in ".?!"]
    claim = claim_of_fields([*record.fields, *pairs], record.table)
    if claim.name and all(label == "author" for label, value in [*record.fields, *pairs] if claim.name in value):
        claim.by = "its author"
    greeted = _greeted(record)
    if greeted is not None:
        claim.voice = "second"
        if greeted and not claim.name:
            claim.name, claim.by = greeted, "its greeting"
    if claim.voice == "second":
        # The address and the phone on a letter or an invoice may be the company's.
        contacts = [key for key in claim.keys if key[0] in ("email", "phone", "iban", "account")]
        claim.keys = [key for key in claim.keys if key not in contacts]
        claim.seen += [key for line in record.lines for key in keys_in(line.text)]
    claim.keys = [key for key in claim.keys if key[0] != "email" or not is_role_address(key[1])]
    claim.seen += [key for text in [title_of(record), *(value for _, value in pairs)] for key in keys_in(text)]
    return claim


def _greeted(record: Record) -> str | None:
    """Whom a letter greets: "" for "Dear customer", and None if it is no letter."""
    for line in record.lines[:20]:
        if not line.quoted and (greeting := GREETING.match(line.text)):
            name = greeting[1].strip()
            return name if name[:1].isupper() and not is_only_things(name) else ""
    return None


def signature_of(record: Record) -> str:
    lines = [line.text for line in record.lines if not line.quoted]
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if sign_off := SIGN_OFF.fullmatch(line):
            name = sign_off[1] or following
            return name if len(name.split()) <= 4 and not names_a_thing(name) else ""
    return ""


def stated_keys(record: Record) -> list[Key]:
    """The keys in sentences such as "Her phone number is ...", in a document that is known to be hers."""
    matches = (_OWN_DETAIL.match(sentence) for line in record.lines for sentence in sentences(line.text))
    fields = [(match[1].strip().lower().replace("-", ""), match[2].rstrip(".")) for match in matches if match]
    return claim_of_fields(fields).keys
