"""What a column's heading or a field's label says about its value."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from sidedoor.core.text import words

# A `party` such as "customer" or "bill to" may hold a name, an address or an id.
LabelKind = Literal[
    "name", "given", "middle", "family", "party", "email", "phone", "id", "born", "gender", "text", "plain"
]
NAME_KINDS = ("name", "given", "middle", "family")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words for the person whom a record is about. Those that map to one word share a series of ids.
PEOPLE = {
    **dict.fromkeys(_set("customer client cust crm contact person people buyer kunde kunden"), "customer"),
    **dict.fromkeys(_set("user requester requestor"), "user"),
    **dict.fromkeys(_set("employee staff"), "employee"),
    **{word: word for word in _set("account member patient subscriber student tenant guest applicant candidate lead")},
    **{word: word for word in _set("donor passenger")},
}
# What belongs to one person, so that its id leads to them. A product does not.
BELONGINGS = _set(
    "order ticket invoice booking reservation case claim complaint payment transaction subscription shipment "
    "contract appointment conversation"
)
_DOCUMENTS = _set("iban ssn nino ni nhs passport")
_PARTIES = _set("from sender author reviewer caller reporter submitter holder cardholder recipient addressee to who")
_THIRD_PARTIES = _set(
    "agent assignee assigned handler handled rep representative manager supervisor owner by emergency kin spouse "
    "partner husband wife mother father parent child guardian referrer referred referee doctor gp physician cc bcc "
    "courier driver supplier vendor seller merchant company employer store branch support guarantor landlord"
)
_FILLERS = _set(
    "s the of full primary secondary main alt alternate alternative other home work personal private legal display "
    "billing shipping bill billed ship sold deliver profile data details info attributes properties fields value"
)
_ID_WORDS = _set("id no nr num number ref reference code uuid")
_TEXT_WORDS = _set("body text content message note notes comment comments description remarks review feedback summary")
_PATTERNS: dict[LabelKind, re.Pattern[str]] = {
    "given": re.compile(r"(first|given|fore|f) ?names?|name (first|given)|first|given|vorname|prenom"),
    "family": re.compile(r"(last|family|sur|l) ?name|name (last|family)|last|family|nachname|apellidos?"),
    "middle": re.compile(r"middle( names?| initial)?|name middle"),
    "name": re.compile(r"(full)?name( text)?|nom|nombre|naam"),
    "email": re.compile(r"(email|mail)s?( ?address(es)?)?( \d)?"),
    "phone": re.compile(r"((phones?|telephone|tel|telefon|mobile|cell|landline) ?)+(no|nr|numbers?)?( \d)?"),
    "born": re.compile(r"date birth|birth ?(date|day|year)|born|year birth|geburtsdatum"),
    "gender": re.compile(r"gender|sex|title|salutation|pronouns"),
}
_SPELLED_OUT = {"dob": "date of birth", "d o b": "date of birth", "kundennummer": "customer number"}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z])(?=\d)")
_LABELLED = re.compile(r"([^\W\d][\w '’/().#-]{0,40}?) ?:\s+(\S.*)", re.DOTALL)
_TURN = re.compile(r"(?:[\[(]?[\d/: .-]{4,20}[\])]? )?([^\W\d][^\d:]{0,40}?)(?: \([\d: ]+\))?: (.+)")
_MOST_LABEL_WORDS = 4


@dataclass(frozen=True)
class Meaning:
    """`entity` is what an id numbers, or "" for a bare "id". A `third_party` is not whom the record is about."""

    kind: LabelKind
    entity: str = ""
    third_party: bool = False


@lru_cache(maxsize=4096)
def plain_label(heading: str) -> str:
    """A label as plain words: "date of birth" for "dateOfBirth" or "DATE_OF_BIRTH"."""
    spaced = " ".join(re.findall(r"[^\W_]+", _CAMEL_HUMP.sub(" ", heading).replace("#", " number").lower()))
    return _SPELLED_OUT.get(spaced) or re.sub(r"\be mail", "email", spaced)


@lru_cache(maxsize=4096)
def meaning(label: str) -> Meaning:
    tokens = words(label)
    if not _THIRD_PARTIES.isdisjoint(tokens):
        return Meaning("text" if tokens[-1] in _TEXT_WORDS else "plain", third_party=True)
    person = next((PEOPLE[token] for token in reversed(tokens) if token in PEOPLE), "")
    rest = [token for token in tokens if token not in PEOPLE and token not in _PARTIES and token not in _FILLERS]
    if not rest:
        return Meaning("party", person) if person or not _PARTIES.isdisjoint(tokens) else Meaning("plain")
    for kind, pattern in _PATTERNS.items():
        if pattern.fullmatch(" ".join(rest)):
            return Meaning(kind)
    if _ID_WORDS.issuperset(rest):
        return Meaning("phone") if label.startswith("contact n") else Meaning("id", person)
    if (rest[0] in BELONGINGS or rest[0] in _DOCUMENTS) and _ID_WORDS.issuperset(rest[1:]):
        return Meaning("id", rest[0])
    if len(rest) == 1 and rest[0].endswith("id") and (stem := rest[0][:-2]) in PEOPLE.keys() | BELONGINGS:
        return Meaning("id", PEOPLE.get(stem, stem))
    return Meaning("text" if rest[-1] in _TEXT_WORDS else "plain")


def is_known(heading: str) -> bool:
    return len(heading) < 60 and meaning(plain_label(heading)).kind != "plain"


@lru_cache(maxsize=4096)
def table_entity(table: str) -> str:
    """What the rows of "customer_orders" are: orders."""
    singular = [token.removesuffix("s") for token in plain_label(table).split()]
    known = [PEOPLE.get(token, token) for token in singular if token in PEOPLE or token in BELONGINGS]
    is_part = not _set("item line note comment review message event log call").isdisjoint(singular)
    return known[-1] if known and not is_part else ""


def labelled(line: str) -> tuple[str, str] | None:
    """The label and the value of a line such as "Date of birth: 7 March 1984"."""
    match = _LABELLED.fullmatch(line)
    if not match or len(match[1].split()) > _MOST_LABEL_WORDS:
        return None
    return plain_label(match[1]), match[2]


def turn(line: str) -> tuple[str, str] | None:
    """The speaker and the words, if this is a line of a transcript such as "[10:02] Marta: I have moved."."""
    match = _TURN.fullmatch(line)
    return (match[1], match[2]) if match else None
