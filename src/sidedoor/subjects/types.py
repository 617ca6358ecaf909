"""What a user's folder is read into."""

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
