"""Whom a key or a name leads to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sidedoor.subjects.spotting.keys import Key, anywhere
from sidedoor.subjects.spotting.labels import PEOPLE
from sidedoor.subjects.spotting.people import Mention, People

# More people than this are no household, so what they all hold is the company's.
MOST_IN_HOUSEHOLD = 4

_WHY = {"email": "the e-mail address", "phone": "the phone number", "any": "an id", "record": "the record it is in"}


@dataclass(frozen=True, slots=True)
class Link:
    """A doubtful one lists candidates, and a namesake's lists no one. A `loose` one rests on the text alone."""

    people: tuple[str, ...]
    why: str
    doubtful: bool = False
    loose: bool = False


def why_by_key(kind: str) -> str:
    return _WHY.get(kind, f"the {kind} id")


class Holders:
    """`ambiguous` are the targets who have a namesake, and `crowded` the keys of more people than a household."""

    def __init__(self, people: People) -> None:
        self.people = people
        self.ambiguous: set[str] = set()
        self.crowded: set[Key] = set()
        self._links: dict[Key, dict[tuple[str, ...], Link]] = {}
        self._ids: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, keys: Sequence[Key], link: Link) -> list[Key]:
        """Gives the keys in all the forms in which they are now known."""
        held = [*keys, *filter(None, map(anywhere, keys))]
        for key in held:
            links = self._links.setdefault(key, {})
            # A guess must not take a key from someone who surely has it.
            if not (link.doubtful and links):
                links[link.people] = link
            if len(links) > MOST_IN_HOUSEHOLD:
                self.crowded.add(key)
        if link.people and link.people[0] in self.people.targets and not link.doubtful:
            for kind, value in keys:
                self._ids[link.people[0], kind].add(value)
        return held

    def of_key(self, key: Key) -> Link | None:
        """A key that several people hold links no one."""
        links = self._links.get(key, {})
        return next(iter(links.values())) if len(links) == 1 else None

    def of_mention(self, mention: Mention, why: str) -> Link | None:
        """What may be any of several people matters only if one is a target."""
        if mention.sure:
            return Link(mention.people, why, not self.ambiguous.isdisjoint(mention.people))
        if self.people.targets.isdisjoint(mention.people):
            return None
        return Link(mention.people, f"{why}, which may be someone else's", doubtful=True)

    def household(self, key: Key) -> list[str]:
        return [] if key in self.crowded else [one for people in self._links.get(key, ()) for one in people]

    def has_other_ids(self, target: str, keys: Sequence[Key]) -> bool:
        """Whether one of the keys is a customer id, say, and the target is known by another. Accounts may be many."""
        ids = [(self._ids.get((target, kind)), value) for kind, value in keys if kind in PEOPLE and kind != "account"]
        return any(known and value not in known for known, value in ids)
