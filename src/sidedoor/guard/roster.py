"""Who is protected and who is not, as fingerprints. This is all that a guard knows, and all that its file holds."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sidedoor.errors import SidedoorError
from sidedoor.leaks.screening.prints import Hasher, Profile
from sidedoor.leaks.screening.profiles import profile_of
from sidedoor.leaks.screening.screen import Screen
from sidedoor.leaks.screening.spellings import listed_key, words_of
from sidedoor.leaks.words import OPENERS, TITLES
from sidedoor.subjects.labels import labelled
from sidedoor.subjects.types import Statement, Subject
from sidedoor.subjects.vocabulary import is_name_shaped
from sidedoor.text import sentences

_NO_ONE = Subject("", is_person=False)
_CAPITALISED_RUN = re.compile(r"\b[^\W\d_a-z][\w'’-]+(?: [^\W\d_a-z][\w'’-]+){1,4}")

Told = dict[Subject, list[Statement]]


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
        for told, is_protected in ((protected, True), (free, False)):
            listed = self._listed([subject.name for subject in told if subject.name])
            for subject, statements in told.items():
                new = profile_of(hasher, secrets.randbits(62), subject, statements, is_protected, self.by_meaning)
                for old in listed.get(subject.name, ()):
                    new = _merged(profiles.pop(old.id), new) if old.id in profiles else new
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
            places = np.minimum(profile.prints.searchsorted(wanted), len(profile.prints) - 1)
            for number in np.flatnonzero(profile.prints[places] == wanted).tolist():
                found[names[number]].append(profile)
        return found


def _merged(old: Profile, new: Profile) -> Profile:
    return Profile(
        old.id,
        old.is_protected or new.is_protected,
        max(old.word_count, new.word_count),
        np.union1d(old.prints, new.prints),
        np.union1d(old.anchors, new.anchors),
        np.unique(np.concatenate([old.vectors, new.vectors]), axis=0),
    )


def told_in_folder(path: Path) -> tuple[Told, Told]:
    """The protected and the free."""
    from sidedoor.subjects.folder import read_folder

    folder = read_folder(path)
    return told_by(folder.targets, folder.others, folder.statements, [*folder.unowned, *folder.shared])


def told_by(
    targets: Sequence[Subject], others: Sequence[Subject], statements: Sequence[Statement], unowned: Sequence[str]
) -> tuple[Told, Told]:
    own = defaultdict(list)
    for statement in statements:
        own[statement.subject].append(statement)
    protected = {subject: own.pop(subject.name, []) for subject in targets}
    free = {subject: own.pop(subject.name, []) for subject in others}
    free[_NO_ONE] = [*(Statement("", "", text) for text in unowned), *(one for rest in own.values() for one in rest)]
    return protected, free


def told_in_texts(names: Sequence[str], documents: Sequence[str], other_documents: Sequence[str]) -> tuple[Told, Told]:
    """A sentence is about whoever its document named last."""
    subjects = _people_called(names)
    finder = _NameFinder(subjects)
    protected: Told = {subject: [] for subject in subjects}
    unnamed: list[Statement] = []
    for document in documents:
        statements = list(statements_in(document))
        named = [finder.first_in(one.text) for one in statements]
        current = next(filter(None, named), None)
        for statement, subject in zip(statements, named, strict=True):
            current = subject or current
            (protected[current] if current else unnamed).append(statement)
    described = [subject for subject in subjects if protected[subject]] or subjects
    protected.setdefault(described[0] if len(described) == 1 else _NO_ONE, []).extend(unnamed)

    free: Told = defaultdict(list)
    for document in other_documents:
        subject = Subject(name) if (name := _first_name_in(document)) and not finder.first_in(name) else _NO_ONE
        free[subject] += [one for one in statements_in(document) if not finder.first_in(one.text)]
    return protected, free


def _first_name_in(document: str) -> str:
    """Whose it is matters if they are added later, when their values must not count as free to show."""
    for run in _CAPITALISED_RUN.finditer(document):
        words = [word for word in re.sub(r"['’]s\b.*", "", run[0]).split() if word.lower() not in OPENERS | TITLES]
        if is_name_shaped(name := " ".join(words)):
            return name
    return ""


def statements_in(document: str) -> Iterator[Statement]:
    unwrapped = re.sub(r"(?<=[^\s.!?:]) *\n(?=[a-z]+ )", " ", document)
    for sentence in sentences(unwrapped):
        label, text = labelled(sentence.lstrip("-* ")) or ("", sentence)
        yield Statement("", "", text, label)


def _people_called(names: Sequence[str]) -> list[Subject]:
    """A name that is a part of just one other is its alias."""
    words = {name: frozenset(words_of(name)) for name in names}
    bearers = defaultdict(list)
    for name, own in words.items():
        for word in own:
            bearers[word].append(name)
    aliases: dict[str, list[str]] = {name: [] for name in words}
    for name, own in words.items():
        rarest = min((bearers[word] for word in own), key=len, default=[])
        fuller = [other for other in rarest if own < words[other]]
        if len(fuller) == 1 and fuller[0] in aliases:
            aliases[fuller[0]] += [name, *aliases.pop(name)]
    return [Subject(name, tuple(others)) for name, others in aliases.items()]


class _NameFinder:
    """Full names, as they are listed."""

    def __init__(self, subjects: Sequence[Subject]) -> None:
        spelt = ((tuple(words_of(name)), subject) for subject in subjects for name in subject.spellings)
        self._subjects = {words: one for words, one in spelt if len(words) > 1 or len(words_of(one.name)) == 1}
        self._sizes = sorted(set(map(len, self._subjects)), reverse=True)

    def first_in(self, text: str) -> Subject | None:
        words = words_of(text.replace(",", " "))
        runs = (tuple(words[start : start + size]) for start in range(len(words)) for size in self._sizes)
        return next(filter(None, map(self._subjects.get, runs)), None)
