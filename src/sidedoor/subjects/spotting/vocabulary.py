"""The English words by which names, headings and courtesies are told apart."""

import re
from typing import Literal

from sidedoor.core.text import words

Gender = Literal["female", "male"]

TITLES: dict[str, Gender | None] = {
    **dict.fromkeys(["ms", "mrs", "miss", "frau", "mme"], "female"),
    **dict.fromkeys(["mr", "herr"], "male"),
    **dict.fromkeys(["dr", "prof", "mx"]),
}
PRONOUNS: dict[str, Gender] = {
    **dict.fromkeys(["she", "her", "hers", "herself"], "female"),
    **dict.fromkeys(["he", "him", "his", "himself"], "male"),
}
FUNCTION_WORDS = frozenset(
    "the a an and but or if as at in on to by for from of with when while after before since although because then "
    "did does is was has had ask call dear hi hello our your my her his their its this that these those we you it "
    "they she he all any each every please thanks thank yesterday today last next about re not no".split()
)
# A heading of these alone says nothing of what stands under it.
_GENERIC = FUNCTION_WORDS | frozenset(
    "customer client user member patient employee account contact person personal subject data record file profile "
    "note detail information info summary overview history background document doc scan scanned page untitled copy "
    "export letter memo mail email message invoice receipt statement order ticket case complaint report form review "
    "comment correspondence crm support call log transcript chat attachment draft final new general other misc "
    "address billing payment purchase preference introduction confidential private internal sheet list text "
    "inv img application request activity health medical family".split()
)
_THINGS = _GENERIC | frozenset(
    "policy policie term condition guide manual faq price product service team desk department office shop store ltd "
    "limited inc llc plc gmbh co corp company group bank clinic hospital school university college council freight "
    "collection road street lane avenue hall fair sale madam sir colleague everyone unknown anonymous none admin "
    "meeting minute newsletter delivery refund return shipping notice".split()
)
_PARTICLES = frozenset("van von de der den del della di da dos du la le bin ibn al el ter ten y".split())
_NAME_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*\.?")
_MOST_NAME_WORDS = 5
_ASCII_WORD = re.compile(r"[a-z0-9]+")

GREETING = re.compile(
    r"(?:dear|hi|hello|hey|good (?:morning|afternoon|evening)|to whom it may concern|hallo|liebe[r]?|sehr geehrte[r]?)"
    r"\b,? ?((?:(?:mrs?|ms|dr|prof|\w)\. )*(?:[^\s,:!.]+ ){0,4}[^\s,:!.]*)(?:[,:!.]\s*|$)",
    re.IGNORECASE,
)
SIGN_OFF = re.compile(
    r"(?:(?:many |with )?thanks(?: again| in advance)?|thank you(?: very much)?|cheers|best(?: wishes)?|all the best|"
    r"(?:(?:with )?(?:kind|kindest|best|warm) )?regards|(?:yours )?(?:sincerely|faithfully|truly)|yours|"
    r"sent from my \w+)(?:[.!,]?|, ((?-i:[A-Z])[^\s,]*(?: [^\s,]+){0,2}))",
    re.IGNORECASE,
)


def tokens_of(text: str) -> list[str]:
    """The same as `words`, and many times faster for plain text."""
    return _ASCII_WORD.findall(text.lower()) if text.isascii() else words(text)


def is_generic(heading: str) -> bool:
    """True of "Customer record" and "scan0042"."""
    stems = (token.rstrip("0123456789") for token in tokens_of(heading))
    return all(len(stem) < 2 or stem in _GENERIC or stem.removesuffix("s") in _GENERIC for stem in stems)


def is_name_shaped(text: str) -> bool:
    """Whether this could be a given name and a surname, written with capitals."""
    parts = text.split()
    if not 2 <= len(parts) <= _MOST_NAME_WORDS or not all(map(_NAME_WORD.fullmatch, parts)):
        return False
    return all(not part[0].islower() or part in _PARTICLES for part in parts) and not names_a_thing(text)


def names_a_thing(text: str) -> bool:
    return any(len(token) > 1 and (token in _THINGS or token.removesuffix("s") in _THINGS) for token in tokens_of(text))


def is_only_things(text: str) -> bool:
    """True of "Support Team", and false of "Tom Hall"."""
    return all(token in _THINGS or token.removesuffix("s") in _THINGS for token in tokens_of(text))
