"""Whom a record is about when only its text tells."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from sidedoor.core.text import sentences
from sidedoor.subjects.linking.claims import OwnerClaim, title_of
from sidedoor.subjects.linking.holders import Holders, Link, why_by_key
from sidedoor.subjects.readers.content import Record
from sidedoor.subjects.spotting.keys import is_personal, keys_in
from sidedoor.subjects.spotting.labels import BELONGINGS, PEOPLE, labelled, meaning, turn
from sidedoor.subjects.spotting.people import in_speaking_order
from sidedoor.subjects.spotting.vocabulary import PRONOUNS, is_generic, tokens_of

_BY_NAME = "the name in its text"
_LINES_OF_A_HEAD = 15


def link_by_text(record: Record, claim: OwnerClaim, holders: Holders) -> Link | None:
    texts = [value for label, value in record.fields if not meaning(label).third_party]
    texts += [line.text for line in record.lines]
    link = _first([value for kind, value in claim.keys if kind == "email"], holders)
    if not link and (claim.name or (any(map(is_personal, claim.keys)) and (record.envelope or not record.lines))):
        # It is from someone unknown, who may be the target at another address or may only speak of them.
        link = None if claim.name else _in_doubt(texts, holders, "a mention by someone unknown")
    elif not link and record.lines:
        link = _of_document(record, claim, texts, holders)
    elif not link:
        others = [value for label, value in record.fields if meaning(label).third_party]
        link = _first(texts, holders) or _in_doubt(others, holders, "a field that is usually someone else's")
    return link and replace(link, loose=True)


def _of_document(record: Record, claim: OwnerClaim, texts: list[str], holders: Holders) -> Link | None:
    title = title_of(record)
    is_about_someone = is_generic(title) and any(word in PEOPLE or word in BELONGINGS for word in tokens_of(title))
    if is_about_someone or claim.voice == "second" or record.envelope:
        return _first(texts, holders)
    if link := _addressee(record, holders):
        return link
    told = [sentence for line in record.lines if not line.heading for sentence in sentences(line.text)]
    if is_generic(title):
        speakers = (said[0] for line in record.lines if (said := turn(line.text)))
        if link := _first(
            sorted(speakers, key=lambda name: holders.people.targets.isdisjoint(holders.people.called(name))), holders
        ):
            return link
        first = next((at for at, sentence in enumerate(told) if sentence.endswith((".", "!", "?"))), len(told))
        return _first([*(value for _, value in record.fields), *told[: first + 1]], holders)
    return _main_character(told, holders)


def _links(texts: Iterable[str], holders: Holders) -> Iterator[Link]:
    for text in texts:
        yield from filter(None, (holders.of_mention(mention, _BY_NAME) for mention in holders.people.mentions(text)))
        for key in keys_in(text):
            if link := holders.of_key(key):
                yield replace(link, why=f"{why_by_key(key[0])} in its text")


def _first(texts: Iterable[str], holders: Holders) -> Link | None:
    return next(_links(texts, holders), None)


def _in_doubt(texts: Iterable[str], holders: Holders, why: str) -> Link | None:
    of_targets = (link for link in _links(texts, holders) if not holders.people.targets.isdisjoint(link.people))
    return next((replace(link, why=why, doubtful=True) for link in of_targets), None)


def _addressee(record: Record, holders: Holders) -> Link | None:
    """The one person whose name stands alone near the top, as it does above an address."""
    names = []
    for line in record.lines[:_LINES_OF_A_HEAD]:
        label, value = labelled(line.text) or ("", line.text)
        name = in_speaking_order(value)
        if not (line.heading or meaning(label).third_party) and holders.people.called(name):
            names.append(name)
    return _first(names, holders) if len(set(names)) == 1 else None


def _main_character(told: list[str], holders: Holders) -> Link | None:
    """Under any title, a document is about someone if it opens with their name and mostly speaks of them."""
    if not told or not (mentions := holders.people.mentions(told[0])) or mentions[0].start > 1:
        return None
    people = mentions[0].people
    about_them = sum(
        not PRONOUNS.keys().isdisjoint(tokens_of(sentence))
        or any(mention.people == people for mention in holders.people.mentions(sentence, people))
        for sentence in told
    )
    return holders.of_mention(mentions[0], _BY_NAME) if 3 * about_them > 2 * len(told) else None
