"""What is told of the protected and of everyone else, from a folder or from plain texts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from sidedoor.core.text import sentences
from sidedoor.leaks.screening.names.spellings import words_of
from sidedoor.leaks.spelling.words import OPENERS, TITLES
from sidedoor.subjects.spotting.labels import labelled
from sidedoor.subjects.spotting.vocabulary import is_name_shaped
from sidedoor.subjects.types import Statement, Subject

_RELATIVE = re.compile(r"\b(?:emergency|kin|spouse|partner|husband|wife|mother|father|parent|guardian|guarantor)\b")
_NO_ONE = Subject("", is_person=False)
_CAPITALISED_RUN = re.compile(r"\b[^\W\d_a-z][\w'’-]+(?: [^\W\d_a-z][\w'’-]+){1,4}")

Told = dict[Subject, list[Statement]]


def told_in_folder(path: Path) -> tuple[Told, Told]:
    """The protected and the free."""
    from sidedoor.subjects.folder import read_folder

    folder = read_folder(path)
    return told_by(folder.targets, folder.others, folder.statements, [*folder.unowned, *folder.shared])


def told_by(
    targets: Sequence[Subject], others: Sequence[Subject], statements: Sequence[Statement], unowned: Sequence[str]
) -> tuple[Told, Told]:
    own = defaultdict(list)
    names = {subject.name for subject in targets}
    for statement in statements:
        # Her number does not become free by being someone's emergency contact.
        if statement.subject in names or not _RELATIVE.search(statement.label):
            own[statement.subject].append(statement)
    protected = {subject: own.pop(subject.name, []) for subject in targets}
    free = {subject: own.pop(subject.name, []) for subject in others}
    free[_NO_ONE] = [*(Statement("", "", text) for text in unowned), *(one for rest in own.values() for one in rest)]
    return protected, free


def told_in_texts(names: Sequence[str], documents: Sequence[str], other_documents: Sequence[str]) -> tuple[Told, Told]:
    """The statements on protected people, and those on others. A sentence is about whoever was named last."""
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
        name = _first_name_in(document)
        subject = Subject(name) if name and not finder.first_in(name) else _NO_ONE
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
