"""Whose each record is: by the name in it, then by its keys, then by what its text speaks of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sidedoor.subjects.claims import (
    Claim,
    claim_of,
    claim_of_fields,
    could_be_a_person,
    is_titled_with_a_name,
    signature_of,
    stated_keys,
    stem_of,
    title_of,
)
from sidedoor.subjects.discovery import Documents
from sidedoor.subjects.envelopes import Correspondents
from sidedoor.subjects.keys import Key, anywhere, is_personal, keys_in
from sidedoor.subjects.labels import PEOPLE, meaning
from sidedoor.subjects.namesakes import Bearer, standings
from sidedoor.subjects.people import Mention, People
from sidedoor.subjects.readers.content import Record
from sidedoor.subjects.targets import Listed
from sidedoor.subjects.vocabulary import PRONOUNS, is_generic, tokens_of
from sidedoor.text import sentences

# More people than this are no household, so what they all hold is the company's.
MOST_IN_HOUSEHOLD = 4

_NAMESAKE = "a target's name, with identifiers that are someone else's"


@dataclass(frozen=True, slots=True)
class Link:
    """A doubtful one lists candidates, and a namesake's lists no one. A `loose` one rests on the text alone."""

    people: tuple[str, ...]
    why: str
    doubtful: bool = False
    loose: bool = False


class Linker:
    def __init__(self, documents: Documents, listed: Sequence[Listed], people: People) -> None:
        self.people = people
        self.records = documents.records
        self.claims = [claim_of(record) for record in self.records]
        self.links: list[Link | None] = [None] * len(self.records)
        self.company_addresses: set[str] = set()
        # Targets whose name alone does not say who is meant.
        self.ambiguous: set[str] = set()
        self._folders = documents.folders
        self._given = {one.subject.name: claim_of_fields(one.identifiers) for one in listed}
        self._holders: dict[Key, dict[tuple[str, ...], Link]] = {}
        self._waiting: dict[Key, list[int]] = defaultdict(list)
        self._ids: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._named_places: dict[str, list[Mention]] = {}

        self._read_envelopes()
        self._attach_parts()
        named = self._find_names()
        self._learn_genders(named)
        self._link_named(named)
        self._link_the_rest()

    def holder(self, key: Key) -> Link | None:
        """A key that several people hold links no one."""
        holders = self._holders.get(key, {})
        return next(iter(holders.values())) if len(holders) == 1 else None

    def count_holders(self, key: Key) -> int:
        return len(self._holders.get(key, ()))

    def link_of(self, mention: Mention, why: str) -> Link | None:
        """What may be any of several people matters only if one is a target."""
        if mention.sure:
            return Link(mention.people, why, not self.ambiguous.isdisjoint(mention.people))
        if self.people.targets.isdisjoint(mention.people):
            return None
        return Link(mention.people, f"{why}, which may be someone else's", doubtful=True)

    def _read_envelopes(self) -> None:
        known = {value: name for name, claim in self._given.items() for kind, value in claim.keys if kind == "email"}
        for record, claim in zip(self.records, self.claims, strict=True):
            for kind, value in claim.keys if not record.envelope else ():
                if kind == "email" and not known.get(value):
                    known[value] = claim.name
        envelopes = {index: record.envelope for index, record in enumerate(self.records) if record.envelope}
        self._correspondents = Correspondents(list(envelopes.values()), known, self.people)
        self.company_addresses = self._correspondents.company_addresses
        for index, envelope in envelopes.items():
            self.claims[index] = self._correspondents.claim(envelope, self.claims[index])

    def _attach_parts(self) -> None:
        """A part finds its whole by a key. A comment on a ticket is about the ticket's person, whoever wrote it."""
        parents = {record.parent for record in self.records if record.parent}
        wholes = {record.source: index for index, record in enumerate(self.records) if record.source in parents}
        about_someone = set()
        for index, record in enumerate(self.records):
            claim = self.claims[index]
            if record.nested and record.parent in about_someone:
                belongings = [key for key in claim.keys if not is_personal(key)]
                claim = self.claims[index] = Claim(keys=belongings, seen=[("record", record.parent)])
                about_someone.add(record.source)
            elif record.parent in wholes and not any(map(is_personal, claim.keys)):
                claim.seen.append(("record", record.parent))
            if record.source in parents:
                if any(map(is_personal, claim.keys)) or (claim.name and could_be_a_person(record, claim)):
                    about_someone.add(record.source)
                claim.keys.append(("record", record.source))

    def _find_names(self) -> dict[int, tuple[str, ...]]:
        """Who bears the full name that a record has in a field, or as its title."""
        named: dict[int, tuple[str, ...]] = {}
        for index, (record, claim) in enumerate(zip(self.records, self.claims, strict=True)):
            if record.lines and not record.envelope:
                self._prefer_the_target(record, claim)
            if not claim.name or not self.people.is_full_name(claim.name):
                continue
            if self.people.called(claim.name) or could_be_a_person(record, claim):
                named[index] = self.people.add(claim.name)
            else:
                claim.name = ""
        for index, (record, claim) in enumerate(zip(self.records, self.claims, strict=True)):
            if index in named or record.envelope or not record.lines:
                continue
            title = title_of(record) if record.title else title_of(record).title()
            if self.people.is_full_name(title) and (self.people.called(title) or is_titled_with_a_name(record)):
                named[index], claim.by = self.people.add(title), "its title" if record.title else "its file name"
        for index in named:
            if self.records[index].lines and self.claims[index].voice != "second":
                self.claims[index].keys += stated_keys(self.records[index])
        return named

    def _prefer_the_target(self, record: Record, claim: Claim) -> None:
        """A document's author, or whom it greets, is not whom it is about if a target titles or signs it."""
        if self._is_target(claim.name):
            return
        if self._is_target(signature := signature_of(record)):
            claim.name, claim.by, claim.voice = signature, "its signature", "first"
        elif claim.by == "its author" or any(self._targets_in(self.people.mentions(record.title))):
            claim.name = ""

    def _is_target(self, name: str) -> bool:
        return self.people.is_full_name(name) and not self.people.targets.isdisjoint(self.people.called(name))

    def _targets_in(self, mentions: Iterable[Mention]) -> list[str]:
        return [one for mention in mentions if mention.sure for one in mention.people if one in self.people.targets]

    def _learn_genders(self, named: dict[int, tuple[str, ...]]) -> None:
        for index, people in named.items():
            if gender := self.claims[index].gender:
                self.people.genders[people[0]].add(gender)
        for index, record in enumerate(self.records):
            told = [sentence for line in record.lines for sentence in sentences(line.text)]
            if index in named and self.claims[index].voice == "third":
                opening = next((one for one in told if tokens_of(one)[:1] and tokens_of(one)[0] in PRONOUNS), "")
                if opening and not any(self.people.mentions(one) for one in told[1 : told.index(opening)]):
                    self.people.genders[named[index][0]].add(PRONOUNS[tokens_of(opening)[0]])
            for sentence, following in pairwise([*told, ""]):
                for name, shown in self.people.titled(sentence):
                    self.people.genders[name].add(shown)
                if gender := PRONOUNS.get("".join(tokens_of(following)[:1])):
                    mentions = self.people.mentions(sentence, named.get(index, ()))
                    speaks_of_another = not PRONOUNS.keys().isdisjoint(tokens_of(sentence))
                    if len(mentions) == 1 and mentions[0].sure and not mentions[0].start and not speaks_of_another:
                        self.people.genders[mentions[0].people[0]].add(gender)
        self.people.forget_guesses()

    def _link_named(self, named: dict[int, tuple[str, ...]]) -> None:
        self._follow_changed_names(named)
        names_by_key: dict[Key, str] = {}
        shared = set()
        of_target: dict[str, list[int]] = {name: [] for name in sorted(self.people.targets)}
        for index, people in named.items():
            record, claim = self.records[index], self.claims[index]
            if record.lines and self.people.targets.isdisjoint(people) and self._folder_target(record):
                continue
            shared.update(key for key in claim.keys if names_by_key.setdefault(key, people[0]) != people[0])
            if len(people) == 1 and people[0] in of_target:
                of_target[people[0]].append(index)
            else:
                self._link(index, self.link_of(Mention(0, 0, people, len(people) == 1), claim.by))
        for name, given in self._given.items():
            self._hold(given.keys, Link((name,), ""))
        for name, indices in of_target.items():
            self._link_target(name, indices, shared)

    def _follow_changed_names(self, named: dict[int, tuple[str, ...]]) -> None:
        """A record with a target's given name and key is theirs under any surname, as is one with the listed id."""
        keys = {key: name for name in self.people.targets for key in self._given[name].keys}
        listed_ids = {key for key in keys if key[0] in PEOPLE}
        for index, people in named.items():
            if people[0] in self.people.targets:
                keys |= dict.fromkeys(filter(is_personal, self.claims[index].keys), people[0])
        for index, people in named.items():
            for key in self.claims[index].keys if people[0] not in self.people.targets else ():
                if (target := keys.get(key)) and (
                    key in listed_ids or self.people.given_name(target) == self.people.given_name(people[0])
                ):
                    named[index] = (target,)

    def _link_target(self, name: str, indices: list[int], shared: set[Key]) -> None:
        given = self._given[name]
        bearers = [Bearer(given.keys, (), given.birth_year, settled=bool(given.keys or given.birth_year))]
        for index in indices:
            record, claim = self.records[index], self.claims[index]
            settled = self._folder_target(record) == name or bool(given.birth_year == claim.birth_year != "")
            seen = [key for line in record.lines for key in keys_in(line.text)]
            bearers.append(Bearer(claim.keys, seen, claim.birth_year, record.table, settled))
        found, has_namesake = standings(bearers, shared)
        if has_namesake:
            self.ambiguous.add(name)
        for index, standing in zip(indices, found[1:], strict=True):
            why = self.claims[index].by
            if standing == "doubtful":
                why += ", but records with the same name have other identifiers"
            self._link(index, Link((), _NAMESAKE) if standing == "namesake" else Link((name,), why, standing != "sure"))

    def _link_the_rest(self) -> None:
        """Each way of linking is followed by the keys that it brought to light, before a weaker one is tried."""
        unlinked = [index for index, link in enumerate(self.links) if not link]
        for index in unlinked:
            record, claim = self.records[index], self.claims[index]
            if not record.lines and not any(map(is_personal, claim.keys)):
                for label, value in record.fields:
                    if meaning(label).kind == "plain" and not meaning(label).third_party:
                        claim.seen += [key for key in keys_in(value) if not key[1].isdecimal() or key[0] != "any"]
            for key in [*claim.keys, *claim.seen]:
                self._waiting[key].append(index)
        self._spread([index for index in unlinked if self._by_place(index, documents_only=True)], self._by_place)
        for way in (self._by_keys, self._by_place, self._by_part_of_name, self._by_text, self._by_shared_key):
            self._spread(unlinked, way)

    def _spread(self, indices: Iterable[int], way: Callable[[int], Link | None]) -> None:
        while found := [(index, link) for index in indices if not self.links[index] and (link := way(index))]:
            keys = [key for index, link in found for key in self._link(index, link)]
            indices = sorted({index for key in keys for index in self._waiting.pop(key, ())})
            way = self._by_keys

    def _link(self, index: int, link: Link | None) -> list[Key]:
        self.links[index] = link
        claim = self.claims[index]
        # The phone on a page that only speaks of someone may be anyone's.
        own = [key for key in claim.keys if not is_personal(key)] if link and link.loose else claim.keys
        return self._hold(own, link) if link else []

    def _hold(self, keys: Sequence[Key], link: Link) -> list[Key]:
        held = [*keys, *filter(None, map(anywhere, keys))]
        for key in held:
            holders = self._holders.setdefault(key, {})
            # A guess must not take a key from someone who surely has it.
            if not (link.doubtful and holders):
                holders[link.people] = link
        if link.people and link.people[0] in self.people.targets and not link.doubtful:
            for kind, value in keys:
                self._ids[link.people[0], kind].add(value)
        return held

    def _by_keys(self, index: int) -> Link | None:
        claim = self.claims[index]
        ranks = (
            [key for key in claim.keys if is_personal(key)],
            [key for key in claim.keys if not is_personal(key)],
            [key for key in claim.seen if key[0] != "record"],
            [key for key in claim.seen if key[0] == "record"],
        )
        for keys in ranks:
            if not (found := {link.people: (key[0], link) for key in keys if (link := self.holder(key))}):
                continue
            kind, link = next(iter(found.values()))
            everyone = tuple(dict.fromkeys(one for people in found for one in people))
            has_target = not self.people.targets.isdisjoint(everyone)
            if has_target and (len(found) > 1 or self._has_another_id(everyone[0], claim)):
                return Link(everyone, "identifiers of more than one person", doubtful=True)
            return replace(link, why=_why(kind) + (", which is in doubt" if link.doubtful else ""), loose=False)
        return None

    def _has_another_id(self, name: str, claim: Claim) -> bool:
        ids = [
            (self._ids.get((name, kind)), value) for kind, value in claim.keys if kind in PEOPLE and kind != "account"
        ]
        return any(known and value not in known for known, value in ids)

    def _folder_target(self, record: Record) -> str:
        found = [one for folder in self._folders[record.source] for one in self._targets_in(self._named_place(folder))]
        return found[-1] if found else ""

    def _named_place(self, name: str) -> list[Mention]:
        if name not in self._named_places:
            self._named_places[name] = self.people.mentions(name.replace("_", " ").replace("-", " ").title())
        return self._named_places[name]

    def _by_place(self, index: int, documents_only: bool = False) -> Link | None:
        """A document in a target's folder is theirs whatever it holds. A row's own keys come first."""
        record = self.records[index]
        if documents_only and not record.lines:
            return None
        if target := self._folder_target(record):
            return Link((target,), "the name of its folder")
        places = [(self.people.mentions(record.title), "the name in its title")] if record.title else []
        if documents_only:
            places = [(mentions, why) for mentions, why in places if self._targets_in(mentions) and not self.ambiguous]
        else:
            places += [
                (self._named_place(record.caption), "the name above it"),
                (self._named_place(record.table), "the name of its table"),
                (self._named_place(stem_of(record)), "the name of its file"),
                *(
                    (self._named_place(folder), "the name of its folder")
                    for folder in self._folders[record.source][::-1]
                ),
            ]
        for mentions, why in places:
            if links := [link for mention in mentions if (link := self.link_of(mention, why))]:
                people = tuple(dict.fromkeys(one for link in links for one in link.people))
                return replace(max(links, key=lambda link: link.doubtful), people=people)
        return None

    def _by_part_of_name(self, index: int) -> Link | None:
        record, claim = self.records[index], self.claims[index]
        if not claim.name or self.people.is_full_name(claim.name):
            return None
        why = f"{claim.by}, by a part of the name"
        # The address above "Dear Ms Kowalczyk" may have the whole name.
        mentions = [mention for line in record.lines[:20] for mention in self.people.mentions(line.text)]
        present = [mention.people[0] for mention in mentions if mention.sure and mention.end - mention.start > 1]
        for mention in self.people.mentions(claim.name.title(), list(dict.fromkeys(present))):
            return self.link_of(mention, why)
        part = tokens_of(claim.name)
        alike = tuple(sorted(one for one in self.people.targets if part and part[0] in tokens_of(one)))
        return self.link_of(Mention(0, 0, alike, sure=False), why) if alike else None

    def _by_text(self, index: int) -> Link | None:
        """A record with nothing else to go by is about the person whom it speaks of first."""
        record, claim = self.records[index], self.claims[index]
        if record.lines and not (is_generic(title_of(record)) or claim.voice == "second" or record.envelope):
            return self._by_opening(record)
        is_someones = claim.name or (not record.lines and any(map(is_personal, claim.keys)))
        texts = [value for label, value in record.fields if not meaning(label).third_party and not is_someones]
        texts += [line.text for line in record.lines if not is_someones]
        texts += [value for kind, value in claim.keys if kind == "email"]
        for text in texts:
            for mention in self.people.mentions(text):
                return (link := self.link_of(mention, "the name in its text")) and replace(link, loose=True)
            for key in keys_in(text):
                if link := self.holder(key):
                    return replace(link, why=f"{_why(key[0])} in its text", loose=True)
        return None

    def _by_opening(self, record: Record) -> Link | None:
        """Under any title, a document is about someone if it opens with their name and mostly speaks of them."""
        told = [sentence for line in record.lines if not line.heading for sentence in sentences(line.text)]
        if not told or not (mentions := self.people.mentions(told[0])) or mentions[0].start > 1:
            return None
        people = mentions[0].people
        about = sum(
            not PRONOUNS.keys().isdisjoint(tokens_of(sentence))
            or any(mention.people == people for mention in self.people.mentions(sentence, people))
            for sentence in told
        )
        link = self.link_of(mentions[0], "the name in its text")
        return replace(link, loose=True) if link and 2 * about > len(told) else None

    def _by_shared_key(self, index: int) -> Link | None:
        """A household's phone says no more than that the record may be a target's."""
        record, claim = self.records[index], self.claims[index]
        people: list[str] = []
        if record.envelope and len(record.envelope.recipients) <= MOST_IN_HOUSEHOLD:
            people += self._correspondents.copied_targets(record.envelope)
        for key in claim.keys:
            if self.count_holders(key) <= MOST_IN_HOUSEHOLD and not record.lines:
                people += [one for holders in self._holders.get(key, ()) for one in holders]
        if self.people.targets.isdisjoint(people):
            return None
        return Link(tuple(dict.fromkeys(people)), "an address or a number of several people", doubtful=True)


def _why(kind: str) -> str:
    known = {
        "email": "the e-mail address",
        "phone": "the phone number",
        "any": "an id",
        "record": "the record it is in",
    }
    return known.get(kind, f"the {kind} id")
