"""Who is protected and who is not, as fingerprints. This is all that a guard knows, and all that its file holds."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from sidedoor.core.errors import SidedoorError
from sidedoor.guard.sources import Told
from sidedoor.leaks.encoders import Array
from sidedoor.leaks.screening.names.spellings import listed_key
from sidedoor.leaks.screening.prints import Hasher, Profile
from sidedoor.leaks.screening.profiles import profile_of
from sidedoor.leaks.screening.screen import Screen
from sidedoor.leaks.screening.vectors import WIDTH, unpacked

_SAME_FACT = 0.95


@dataclass(frozen=True)
class Roster:
    by_meaning: bool
    salt: bytes = field(default_factory=lambda: secrets.token_bytes(16))
    profiles: tuple[Profile, ...] = ()

    @property
    def protected(self) -> int:
        """How many people are. Documents that name none of them are no person."""
        nameless = np.uint64(Hasher(self.salt)("nameless"))
        return sum(one.is_protected and nameless not in one.prints for one in self.profiles)

    def screen(self) -> Screen:
        return Screen(Hasher(self.salt), self.profiles, self.by_meaning)

    def joined_by(self, protected: Told, free: Told) -> "Roster":
        """Someone who is known already keeps what is known of them, and is never made free by this."""
        hasher, profiles = Hasher(self.salt), {one.id: one for one in self.profiles}
        known = _all_of([one for one in self.profiles if one.is_protected])
        for told, is_protected in ((protected, True), (free, False)):
            listed = self._listed([subject.name for subject in told if subject.name])
            for subject, statements in told.items():
                new = profile_of(hasher, secrets.randbits(62), subject, statements, is_protected, self.by_meaning)
                olds = [profiles.pop(old.id) for old in listed.get(subject.name, ()) if old.id in profiles]
                if not is_protected and not any(old.is_protected for old in olds):
                    new = _without_theirs(new, *known)
                for old in olds:
                    new = _merged(old, new)
                profiles[new.id] = new
        return replace(self, profiles=tuple(profiles.values()))

    def without(self, name: str) -> "Roster":
        found = [one.id for one in self._listed([name])[name] if one.is_protected]
        if not found:
            raise SidedoorError("no protected person has that name. Give the name or an alias as it was added.")
        if len(found) > 1:
            raise SidedoorError(f"{len(found)} protected people have that name or alias. Give a fuller one.")
        return replace(self, profiles=tuple(one for one in self.profiles if one.id not in found))

    def _listed(self, names: Sequence[str]) -> dict[str, list[Profile]]:
        hasher = Hasher(self.salt)
        wanted = np.array([hasher(listed_key(name)) for name in names], dtype=np.uint64)
        found: dict[str, list[Profile]] = {name: [] for name in names}
        for profile in self.profiles:
            for number in np.flatnonzero(_are_among(wanted, profile.prints)).tolist():
                found[names[number]].append(profile)
        return found


def _are_among(wanted: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> NDArray[np.bool_]:
    return np.greater(ordered.searchsorted(wanted, "right"), ordered.searchsorted(wanted))


def _all_of(profiles: list[Profile]) -> tuple[NDArray[np.uint64], Array]:
    prints = np.concatenate([np.empty(0, np.uint64), *(one.prints for one in profiles)])
    vectors = np.concatenate([np.empty((0, WIDTH), np.int8), *(one.vectors for one in profiles)])
    return np.unique(prints), unpacked(vectors)


def _without_theirs(free: Profile, prints: NDArray[np.uint64], vectors: Array) -> Profile:
    """A later folder may hold a stray record of someone who is protected already, and must not set it free."""
    is_theirs = _are_among(free.prints, prints)
    is_their_fact = (unpacked(free.vectors) @ vectors.T).max(axis=1, initial=0) >= _SAME_FACT
    return replace(free, prints=free.prints[~is_theirs], vectors=free.vectors[~is_their_fact])


def _merged(old: Profile, new: Profile) -> Profile:
    return Profile(
        old.id,
        old.is_protected or new.is_protected,
        max(old.word_count, new.word_count),
        np.union1d(old.prints, new.prints),
        np.union1d(old.anchors, new.anchors),
        np.unique(np.concatenate([old.vectors, new.vectors]), axis=0),
    )
