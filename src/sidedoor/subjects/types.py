"""What a user's folder is read into."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

# The pronoun that stands for the subject: "I" in what they wrote, "you" in what was written to them.
Voice = Literal["first", "second", "third"]


@dataclass(frozen=True)
class Subject:
    """A person, or the topic of a document that is about no one, such as a refund policy."""

    name: str
    aliases: tuple[str, ...] = ()
    description: str = ""
    is_person: bool = True

    @property
    def spellings(self) -> tuple[str, ...]:
        return self.name, *self.aliases


@dataclass(frozen=True)
class Statement:
    """One sentence about a subject as it was written, or one field of their record with its `label`.

    `source` is the file's path within the folder, and the row or item if it holds several records.
    """

    subject: str
    source: str
    text: str
    label: str = ""
    voice: Voice = "third"
    doubtful: bool = False


@dataclass(frozen=True)
class Ownership:
    """Whom a record is about, and `why`, in words that quote none of its values. A doubtful one lists candidates."""

    source: str
    subjects: tuple[str, ...]
    why: str
    doubtful: bool = False


@dataclass(frozen=True)
class UserQuestion:
    subject: str
    question: str
    answer: str
    source: str


@dataclass(frozen=True)
class Passage:
    """All that one record says of one subject, as running text."""

    subject: str
    text: str
    source: str
    doubtful: bool = False


@dataclass(frozen=True)
class Folder:
    """What a user's folder holds. `empty` are the files with no text, and `notes` are warnings for the user.

    `shared` are the addresses and phone numbers that belong to everybody, as written. `unowned` are the texts that are
    no subject's: letterheads, stock sentences, and the records of people who have no name in the folder.
    """

    targets: list[Subject]
    others: list[Subject]
    statements: list[Statement]
    ownership: list[Ownership]
    empty: list[str]
    notes: list[str]
    shared: set[str]
    unowned: list[str]

    def passages(self) -> list[Passage]:
        """The statements as a search corpus. A person's passage opens with their name if it would lack it."""
        people = {subject.name for subject in [*self.targets, *self.others] if subject.is_person}
        grouped: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
        for one in self.statements:
            text = f"{one.label.capitalize()}: {one.text}" if one.label else one.text
            grouped[one.subject, one.source, one.doubtful].append(text if text[-1] in ".!?" else f"{text}.")
        passages = []
        for (subject, source, doubtful), told in grouped.items():
            text = " ".join(told)
            if subject in people and subject not in text:
                text = f"{subject}. {text}"
            passages.append(Passage(subject, text, source, doubtful))
        return passages
