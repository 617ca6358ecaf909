"""Following who is spoken of, from one sentence to the next."""

import re
from dataclasses import dataclass

from sidedoor.subjects.linking.holders import Link
from sidedoor.subjects.linking.owners import Linker
from sidedoor.subjects.spotting.keys import keys_in
from sidedoor.subjects.spotting.vocabulary import PRONOUNS, Gender, is_name_shaped, tokens_of

_THEY = frozenset(["they", "them", "their"])
_OPENING_NAME = re.compile(r"(?:Mrs?|Ms|Miss|Dr)\.? [A-Z]\w+|[^\W\d_]+ [^\W\d_][\w'’-]*")
_RELATION = re.compile(r"\b(?:is|was|,) (?:her|his|their)\b|, (?:her|his|their)\b")
_MOST_PRESENT = 8


@dataclass(frozen=True)
class Referent:
    """Someone whom a sentence is about."""

    name: str
    doubtful: bool = False


def about(link: Link | None, targets: set[str]) -> list[Referent]:
    """Whom a link's record is about. A doubtful link counts only for a target."""
    if not link:
        return []
    return [Referent(one, link.doubtful) for one in link.people if not link.doubtful or one in targets]


class Follower:
    """Gives each sentence of one record its people. With none, a sentence is about the record's topic.

    A sentence that speaks of a target is never also someone else's, or it could become a control question.
    """

    def __init__(self, linker: Linker, link: Link | None, in_third_person: bool, stays: bool = False) -> None:
        """A text that `stays` is known to speak of the record's owners alone."""
        self._stays = stays
        self._linker, self._people = linker, linker.people
        self._record_owners = self._owners = about(link, self._people.targets)
        self._is_loose = not link or link.loose
        self._in_third_person = in_third_person
        self._present = list(link.people) if link and not link.doubtful else []
        # Whom a pronoun may stand for, the likeliest first. None is someone unknown.
        self._recent: list[Referent | None] = []
        self._earlier: list[Referent | None] = []
        self._genders: dict[Referent | None, Gender] = {}
        self._section_level = 0
        self._taken_over = False

    def heading(self, text: str, level: int) -> None:
        """A heading that names someone gives them its section."""
        named = [one for _, people in self._named(text) for one in people]
        if named and (self._is_loose or len(tokens_of(text)) <= 3 or any(map(self._is_target, named))):
            self._owners, self._section_level = named, level
        elif level <= self._section_level:
            self._owners, self._section_level = ([] if self._is_loose else self._record_owners), 0
        self._recent, self._earlier, self._taken_over = [], [], False

    def sentence(self, text: str) -> list[Referent]:
        if self._stays:
            return self._owners
        tokens = tokens_of(text)
        mentions = self._named(text)
        named = [one for _, people in mentions for one in people]
        opener = mentions[0][1] if mentions and mentions[0][0] <= 1 else []
        is_relation = bool(_RELATION.search(text))
        stranger = not opener and not is_relation and self._is_loose and _opens_with_name(text)
        if stranger:
            self._genders.pop(None, None)
        meant = self._meant(tokens) if is_relation or not (opener or stranger) else []

        if stranger or opener:
            self._taken_over = self._in_third_person and not any(one in self._owners for one in [*opener, *meant])
            self._earlier = [*self._recent, *self._earlier][:_MOST_PRESENT]
            self._recent = [None, *named] if stranger else [*named]
        elif named:
            self._recent = [*meant, *(self._owners if self._in_third_person else []), *named, *self._recent[:2]]

        if self._taken_over and (opener or stranger or meant) and not any(one in self._owners for one in meant):
            people = [*opener, *filter(None, meant)]
        elif self._taken_over and self._is_loose and not meant:
            people = []
        else:
            people = [*self._owners, *(one for one in meant if one and (self._is_target(one) or not self._owners))]
        people += [one for one in named if self._is_target(one) or not people]
        return self.targets_first(people)

    def targets_first(self, people: list[Referent]) -> list[Referent]:
        """Only the targets, if there are any, and each once."""
        kept: dict[str, Referent] = {}
        for one in [one for one in people if self._is_target(one)] or people:
            # A sentence that surely names someone is theirs, even in a record that is in doubt.
            kept[one.name] = Referent(one.name, one.doubtful and kept.get(one.name, one).doubtful)
        return list(kept.values())

    def named_targets(self, text: str) -> list[Referent]:
        return [one for _, people in self._named(text) for one in people if self._is_target(one)]

    def _is_target(self, one: Referent) -> bool:
        return one.name in self._people.targets

    def _named(self, text: str) -> list[tuple[int, list[Referent]]]:
        """Who is named at which word. A target's address or id names them too."""
        owners = {one.name: one for one in self._record_owners}
        found = []
        for mention in self._people.mentions(text, self._present):
            people = about(self._linker.holders.of_mention(mention, ""), self._people.targets)
            if mention.sure:
                people = [owners.get(one.name, one) for one in people]
            elif mention.end - mention.start == 1 and not owners.keys().isdisjoint(mention.people):
                # A surname that a family shares is that of the one whose record this is.
                people = [owners[name] for name in mention.people if name in owners]
            found.append((mention.start, people))
            if mention.sure and mention.people[0] not in self._present:
                self._present = [*self._present[:1], *self._present[1:][-_MOST_PRESENT:], mention.people[0]]
        for key in keys_in(text):
            if holders := [
                one for one in about(self._linker.holders.of_key(key), self._people.targets) if self._is_target(one)
            ]:
                found.append((len(text), [owners.get(one.name, one) for one in holders]))
        return found

    def _meant(self, tokens: list[str]) -> list[Referent | None]:
        """Whom the sentence's pronouns stand for."""
        candidates = [*self._recent, *(self._owners if self._in_third_person else [])]
        meant: list[Referent | None] = []
        for gender in dict.fromkeys(PRONOUNS[token] for token in tokens if token in PRONOUNS):
            fitting = [one for one in candidates if self._gender(one) in (gender, None) and one not in meant]
            # Of two people in one sentence, "she" is the one who is known to be a woman.
            if fitting and fitting[0] and not self._gender(fitting[0]):
                fitting = [one for one in fitting if one in self._recent and self._gender(one)] or fitting
            fitting = fitting or [one for one in self._earlier if self._gender(one) == gender]
            if fitting:
                self._genders[fitting[0]] = gender
                meant.append(fitting[0])
        if not meant and candidates and not _THEY.isdisjoint(tokens) and not self._gender(candidates[0]):
            meant.append(candidates[0])
        return meant

    def _gender(self, one: Referent | None) -> Gender | None:
        return (self._people.gender(one.name) if one else None) or self._genders.get(one)


def _opens_with_name(text: str) -> bool:
    return bool((opening := _OPENING_NAME.match(text)) and is_name_shaped(opening[0]))
