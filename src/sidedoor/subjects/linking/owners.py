"""Whose each record is: by the name in it, then by its keys, then by what its text speaks of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from sidedoor.subjects.discovery import Documents
from sidedoor.subjects.linking.aboutness import link_by_text
from sidedoor.subjects.linking.claims import (
    OwnerClaim,
    claim_of,
    claim_of_fields,
    could_be_a_person,
    is_titled_with_a_name,
    labelled_lines,
    signature_of,
    stated_keys,
    stem_of,
    title_of,
)
from sidedoor.subjects.linking.envelopes import Correspondents
from sidedoor.subjects.linking.genders import learn_genders
from sidedoor.subjects.linking.holders import MOST_IN_HOUSEHOLD, Holders, Link, why_by_key
from sidedoor.subjects.linking.namesakes import Bearer, standings
from sidedoor.subjects.readers.content import Record
from sidedoor.subjects.spotting.keys import Key, is_personal, keys_in
from sidedoor.subjects.spotting.labels import PEOPLE, meaning, table_entity
from sidedoor.subjects.spotting.people import Mention, People
from sidedoor.subjects.spotting.vocabulary import tokens_of
from sidedoor.subjects.targets import Listed
from sidedoor.subjects.types import Voice

_NAMESAKE = "a target's name, with identifiers that are someone else's"


class Linker:
    def __init__(self, documents: Documents, listed: Sequence[Listed], people: People) -> None:
        self.people = people
        self.records = documents.records
        self.claims = [claim_of(record) for record in self.records]
        self.links: list[Link | None] = [None] * len(self.records)
        self.company_addresses: set[str] = set()
        self.holders = Holders(people)
        self._folders = documents.folders
        self._given = {one.subject.name: claim_of_fields(one.identifiers) for one in listed}
        self._waiting: dict[Key, list[int]] = defaultdict(list)
        self._named_places: dict[str, list[Mention]] = {}

        self._read_envelopes()
        self._attach_parts()
        named = self._find_names()
        learn_genders(self.records, self.claims, named, people)
        self._link_named(named)
        self._link_the_rest()

    def _read_envelopes(self) -> None:
        known = {value: name for name, claim in self._given.items() for kind, value in claim.keys if kind == "email"}
        for record, claim in zip(self.records, self.claims, strict=True):
            if record.envelope:
                continue
            for kind, value in claim.keys:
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
                claim = self.claims[index] = OwnerClaim(keys=belongings, seen=[("record", record.parent)])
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
        unclear = []
        for index, (record, claim) in enumerate(zip(self.records, self.claims, strict=True)):
            if record.lines or claim.parties:
                self._prefer_the_target(record, claim)
            if not claim.name or not self.people.is_full_name(claim.name):
                continue
            if could_be_a_person(record, claim) and not _may_name_a_possession(record, claim):
                named[index] = self.people.add(claim.name)
            else:
                unclear.append(index)
        taken = {key for index in named for key in self.claims[index].keys if key[0] in PEOPLE} if unclear else set()
        for index in unclear:
            record, claim = self.records[index], self.claims[index]
            if self.people.called(claim.name) or (could_be_a_person(record, claim) and taken.isdisjoint(claim.keys)):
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

    def _prefer_the_target(self, record: Record, claim: OwnerClaim) -> None:
        """A document's author, or whom it greets, is not whom it is about if a target is its other party."""
        if self._is_target(claim.name):
            return
        signature = signature_of(record)
        if record.envelope:
            if claim.by == "its sender" and not self.people.is_full_name(claim.name) and self._is_target(signature):
                claim.name = signature
            return
        regarding = [value for label, value in labelled_lines(record) if label in ("re", "subject", "regarding")]
        roles: list[tuple[str, Voice]] = [*claim.parties, (signature, "first")]
        roles += [(name, "third") for text in regarding for name in self._targets_in(self.people.mentions(text))]
        for name, voice in roles:
            if self._is_target(name):
                claim.name, claim.by, claim.voice = name, "its signature" if voice == "first" else "a name field", voice
                # The keys beside another's name are theirs.
                claim.keys = [key for key in claim.keys if not is_personal(key)]
                return
        if claim.by == "its author" or self._targets_in(self.people.mentions(record.title)):
            claim.name = ""

    def _is_target(self, name: str) -> bool:
        return self.people.is_full_name(name) and not self.people.targets.isdisjoint(self.people.called(name))

    def _targets_in(self, mentions: Iterable[Mention]) -> list[str]:
        return [one for mention in mentions if mention.sure for one in mention.people if one in self.people.targets]

    def _link_named(self, named: dict[int, tuple[str, ...]]) -> None:
        self._follow_changed_names(named)
        names_by_key: dict[Key, str] = {}
        shared: set[Key] = set()
        of_target: dict[str, list[int]] = {name: [] for name in sorted(self.people.targets)}
        for index, people in named.items():
            record, claim = self.records[index], self.claims[index]
            if record.lines and self.people.targets.isdisjoint(people) and self._folder_target(record):
                continue
            shared.update(key for key in claim.keys if names_by_key.setdefault(key, people[0]) != people[0])
            if len(people) == 1 and people[0] in of_target:
                of_target[people[0]].append(index)
            else:
                self._link(index, self.holders.of_mention(Mention(0, 0, people, len(people) == 1), claim.by))
        for name, given in self._given.items():
            self.holders.add(given.keys, Link((name,), ""))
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
            if people[0] in self.people.targets:
                continue
            for key in self.claims[index].keys:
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
            self.holders.ambiguous.add(name)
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
        return self.holders.add(own, link) if link else []

    def _by_keys(self, index: int) -> Link | None:
        claim = self.claims[index]
        ranks = (
            [key for key in claim.keys if is_personal(key)],
            [key for key in claim.keys if not is_personal(key)],
            [key for key in claim.seen if key[0] != "record"],
            [key for key in claim.seen if key[0] == "record"],
        )
        for keys in ranks:
            if not (found := {link.people: (key[0], link) for key in keys if (link := self.holders.of_key(key))}):
                continue
            kind, link = next(iter(found.values()))
            everyone = tuple(dict.fromkeys(one for people in found for one in people))
            has_target = not self.people.targets.isdisjoint(everyone)
            if has_target and (len(found) > 1 or self.holders.has_other_ids(everyone[0], claim.keys)):
                return Link(everyone, "identifiers of more than one person", doubtful=True)
            return replace(link, why=why_by_key(kind) + (", which is in doubt" if link.doubtful else ""), loose=False)
        return None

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
            places = [
                (mentions, why) for mentions, why in places if self._targets_in(mentions) and not self.holders.ambiguous
            ]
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
            if links := [link for mention in mentions if (link := self.holders.of_mention(mention, why))]:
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
        if named := list(self.people.mentions(claim.name.title(), list(dict.fromkeys(present)))):
            return self.holders.of_mention(named[0], why)
        alike = tuple(self.people.targets_by_word.get("".join(tokens_of(claim.name)[:1]), ()))
        return self.holders.of_mention(Mention(0, 0, alike, sure=False), why) if alike else None

    def _by_text(self, index: int) -> Link | None:
        return link_by_text(self.records[index], self.claims[index], self.holders)

    def _by_shared_key(self, index: int) -> Link | None:
        """A household's phone says no more than that the record may be a target's."""
        record, claim = self.records[index], self.claims[index]
        people: list[str] = []
        if record.envelope and len(record.envelope.recipients) <= MOST_IN_HOUSEHOLD:
            people += self._correspondents.copied_targets(record.envelope)
        if not record.lines:
            people += [one for key in claim.keys for one in self.holders.household(key)]
        if self.people.targets.isdisjoint(people):
            return None
        return Link(tuple(dict.fromkeys(people)), "an address or a number of several people", doubtful=True)


def _may_name_a_possession(record: Record, claim: OwnerClaim) -> bool:
    """Beside a customer id, a bare "name" may be that of their pet or their project."""
    has_only_an_id = {key[0] in PEOPLE for key in claim.keys if is_personal(key)} == {True}
    return has_only_an_id and table_entity(record.table) not in PEOPLE and ("name", claim.name) in record.fields
