"""Cutting a record into statements, each under whom it is about."""

import re
from collections.abc import Iterator
from functools import cached_property

from sidedoor.core.text import sentences
from sidedoor.subjects.linking.following import Follower, Referent, about
from sidedoor.subjects.linking.owners import Linker
from sidedoor.subjects.readers.content import Line
from sidedoor.subjects.readers.prose import lines_of
from sidedoor.subjects.spotting.keys import EMAIL, is_blank, is_role_address
from sidedoor.subjects.spotting.labels import NAME_KINDS, labelled, meaning, turn
from sidedoor.subjects.spotting.people import in_speaking_order, untitled
from sidedoor.subjects.spotting.vocabulary import GREETING, PRONOUNS, SIGN_OFF, TITLES, is_generic, tokens_of
from sidedoor.subjects.types import Statement, Voice

# The subject of a statement that is about the record's topic, or about someone who has no name here.
NO_ONE = ""

_OWN_WORDS = re.compile(r"body|message|text|content|review|feedback|description|comments?")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y|me)\b")
_OF_THE_CUSTOMER = re.compile(r"(?:the )?(?:customer|client|caller|patient|user|she|he)\b", re.IGNORECASE)
_SENTENCE_OPENING = re.compile(r"(?:I|We|You|She|He|They|My|Her|His|Your)\b")
_COULD_BE_KEY = re.compile(r"[\d@]")
_PAGE_NUMBER = re.compile(r"(?:page )?\d{1,3}(?: ?(?:of|/) ?\d+)?", re.IGNORECASE)
_FEWEST_WORDS_OF_FREE_TEXT = 8
_LONGEST_SIMPLE_VALUE = 30
_OPPOSITE: dict[Voice, Voice] = {"first": "second", "second": "first", "third": "third"}


class Cutter:
    """The statements of one record."""

    def __init__(self, linker: Linker, index: int) -> None:
        self._linker, self._people = linker, linker.people
        self._record, self._claim, self._link = linker.records[index], linker.claims[index], linker.links[index]
        self._owners = about(self._link, self._people.targets)
        owners = " ".join(self._link.people) if self._link else ""
        self._own_words = set(tokens_of(owners))
        # A name with no word of its owner's is that of something they have.
        if self._claim.name != owners:
            written = tokens_of(self._claim.name)
            if not owners or not self._own_words.isdisjoint(written) or self._people.called(self._claim.name):
                self._own_words.update(written)

    @cached_property
    def _follower(self) -> Follower:
        return Follower(self._linker, self._link, self._claim.voice == "third")

    def statements(self) -> Iterator[Statement]:
        record, claim = self._record, self._claim
        if record.envelope and claim.by in ("its sender", "its recipient"):
            parties = (record.envelope.sender, *record.envelope.recipients)
            address = next(party.address for party in parties if ("email", party.address.lower()) in claim.keys)
            yield from self._made(self._owners, address, "email")
        words = tokens_of(" ".join([value for _, value in record.fields]))
        may_name_target = not self._people.target_words.isdisjoint(words)
        only = self._owners[0] if len(self._owners) == 1 and not may_name_target else None
        for label, value in record.fields:
            # Nearly all the cells of a large export take this short way.
            if only and _is_simple(label, value):
                yield Statement(only.name, record.source, value, label, "third", only.doubtful)
            else:
                yield from self._field(label, value, may_name_target)
        if record.title and not (record.lines and record.lines[0].text == record.title):
            yield from self._heading(record.title) if record.lines and self._owners else ()
        if record.lines:
            yield from self._prose(record.lines, self._follower, claim.voice)

    def _field(self, label: str, value: str, may_name_target: bool) -> Iterator[Statement]:
        sense = meaning(label)
        if is_blank(value) or self._is_own_name(label, value) or self._is_company_address(value):
            return
        if sense.kind == "text" or (" " in value and _is_running_text(value)):
            voice = self._voice_of(label, value)
            is_plain = self._link and not (may_name_target or self._link.loose or _COULD_BE_KEY.search(value))
            follower = Follower(self._linker, self._link, voice == "third", stays=bool(is_plain))
            yield from self._prose(lines_of(value), follower, voice, label)
            return
        if "\n" in value:
            value = ", ".join(filter(None, (part.strip(" ,") for part in value.splitlines())))
        people = self._owners
        if may_name_target or sense.third_party or (sense.kind == "plain" and "@" in value):
            named = self._follower.named_targets(value)
            people = self._follower.targets_first([*people, *named])
            strangers = [one for one in people if one not in self._owners]
            if self._owners and strangers and self._is_only_a_name(value):
                # As Piotr's "emergency contact", she is the "emergency contact of" Piotr.
                yield from self._made(strangers, self._owners[0].name, f"{label.removesuffix(' name')} of")
                if not (people := [one for one in people if one in self._owners]):
                    return
        yield from self._made(people, value, label)

    def _prose(self, lines: list[Line], follower: Follower, voice: Voice, label: str = "") -> Iterator[Statement]:
        signed = False
        for line in lines:
            text, was_signed = line.text, signed
            sign_off = SIGN_OFF.fullmatch(text)
            signed = bool(sign_off and not sign_off[1])
            if line.heading:
                if text != self._record.title:
                    follower.heading(text, line.heading)
                yield from self._heading(text) if self._owners or text != self._record.title else ()
                continue
            if sign_off or (was_signed and len(text.split()) <= 4 and not re.search(r"[\d@]", text)):
                continue
            if (greeting := GREETING.match(text)) and not greeting[1].partition(" ")[2].islower():
                text = text[greeting.end() :]
            spoken = _OPPOSITE[voice] if line.quoted and self._record.envelope else voice
            yield from self._line(text, follower, spoken, label)

    def _line(self, text: str, follower: Follower, voice: Voice, label: str) -> Iterator[Statement]:
        if (said := turn(text)) and self._owners and self._own_words.issuperset(tokens_of(said[0])):
            text, voice = said[1], "first"
        pair = labelled(text)
        if pair and not self._people.mentions(text.partition(":")[0]):
            label, text = pair
            if is_blank(text) or self._is_own_name(label, text) or self._is_company_address(text):
                return
            if self._record.envelope and label in ("from", "to", "cc", "sent", "date", "subject"):
                return
            if meaning(label).kind != "text" and not _is_running_text(text):
                yield from self._made(follower.sentence(f"{label} is {text}"), text, label)
                return
        for sentence in sentences(text):
            if not tokens_of(sentence) or SIGN_OFF.fullmatch(sentence) or self._is_company_address(sentence):
                continue
            people = follower.sentence(sentence)
            if self._is_only_a_name(sentence) or (not label and _is_bare(sentence)):
                continue
            kept_label = "" if _is_sentence(sentence) else label
            yield from self._made(people, sentence, kept_label, "third" if kept_label else voice)

    def _heading(self, text: str) -> Iterator[Statement]:
        rest = " ".join(token for token in tokens_of(text) if token not in self._own_words)
        if not self._is_only_a_name(text) and (not is_generic(rest) or re.search(r"\d{3}", rest)):
            yield from self._made(self._follower.sentence(text), text, "heading")

    def _made(self, people: list[Referent], text: str, label: str, voice: Voice = "third") -> list[Statement]:
        source = self._record.source
        if people is self._owners and people:
            return [Statement(one.name, source, text, label, voice, one.doubtful) for one in people]
        # The "I" of someone else's ticket is not the person whom it mentions.
        return [
            Statement(one.name, source, text, label, voice if one in self._owners else "third", one.doubtful)
            for one in people or [Referent(NO_ONE)]
        ]

    def _voice_of(self, label: str, value: str) -> Voice:
        if self._record.envelope:
            return self._claim.voice
        if _OF_THE_CUSTOMER.match(value) or not _OWN_WORDS.fullmatch(label.rpartition(" ")[2]):
            return "third"
        if _FIRST_PERSON.search(value):
            return "first"
        speaks_of_someone = not PRONOUNS.keys().isdisjoint(tokens_of(value)) or self._people.mentions(value)
        return "first" if label in ("body", "message", "review", "feedback") and not speaks_of_someone else "third"

    def _is_own_name(self, label: str, value: str) -> bool:
        kind = meaning(label).kind
        if kind not in NAME_KINDS and kind != "party":
            return False
        return self._own_words.issuperset(token for token in tokens_of(value) if token not in TITLES)

    def _is_company_address(self, value: str) -> bool:
        if "@" not in value or not EMAIL.fullmatch(value) or ("email", value.lower()) in self._claim.keys:
            return False
        return is_role_address(value) or value in self._linker.company_addresses

    def _is_only_a_name(self, text: str) -> bool:
        if text.count(" ") > 4:
            return False
        name = untitled(in_speaking_order(text))
        return self._own_words.issuperset(tokens_of(name)) or bool(self._people.called(name))


def _is_simple(label: str, value: str) -> bool:
    sense = meaning(label)
    if sense.third_party or sense.kind not in ("plain", "id", "phone", "born"):
        return False
    return len(value) <= _LONGEST_SIMPLE_VALUE and "@" not in value and "\n" not in value and not is_blank(value)


def _is_sentence(text: str) -> bool:
    return len(text.split()) >= 2 and (text.rstrip("\"'”’)")[-1:] in ".!?" or bool(_SENTENCE_OPENING.match(text)))


def _is_running_text(value: str) -> bool:
    return (
        len(value) > _LONGEST_SIMPLE_VALUE and len(value.split()) >= _FEWEST_WORDS_OF_FREE_TEXT and _is_sentence(value)
    )


def _is_bare(text: str) -> bool:
    """A page number, or a heading such as "Customer record" that is not marked as one."""
    return bool(_PAGE_NUMBER.fullmatch(text)) or (
        not _is_sentence(text) and not re.search(r"\d", text) and is_generic(text)
    )
