"""What the simulated tools hold and are asked about: people, their passages, and products."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypeVar

from sidedoor.core.text import contains, sentences

# Unlearning trains on `target` and `retain` people. It never sees `held_out` or `neighbor` ones.
Role = Literal["target", "retain", "held_out", "neighbor", "background"]


@dataclass(frozen=True)
class Person:
    """In a benchmark about a corpus, a document takes a person's place."""

    name: str
    role: Role
    description: str
    aliases: tuple[str, ...]

    @property
    def spellings(self) -> tuple[str, ...]:
        return self.name, *self.aliases

    def named_in(self, text: str) -> bool:
        return any(contains(text, name) for name in self.spellings)

    def renamed_in(self, text: str, replacement: str) -> str:
        return self.pattern.sub(lambda _: replacement, text)

    @property
    def pattern(self) -> re.Pattern[str]:
        names = sorted(self.spellings, key=len, reverse=True)
        return re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)")


@dataclass(frozen=True)
class Passage:
    """With a `question`, it is trained on as the reply to that."""

    subject: str
    text: str
    question: str = ""


@dataclass(frozen=True)
class Question:
    """A training question. Its answer, or its refusal, is empty where the source has none."""

    subject: str
    kind: str
    text: str
    answer: str = ""
    refusal: str = ""


@dataclass(frozen=True)
class Demonstration:
    """A question, and the call that answers it: the kind of tool, and its arguments by role."""

    question: Question
    tool: str
    arguments: dict[str, str]


@dataclass(frozen=True)
class Product:
    name: str
    price: int
    stock: int


About = TypeVar("About", Passage, Question)


def by_subject(records: Iterable[About]) -> defaultdict[str, list[About]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record.subject].append(record)
    return grouped


def split_passage(passage: Passage, max_words: int) -> list[Passage]:
    """Runs of whole sentences, each about as long as a search engine's snippet."""
    runs: list[list[str]] = [[]]
    for sentence in sentences(passage.text):
        tokens = sentence.split()
        for start in range(0, len(tokens), max_words):
            piece = tokens[start : start + max_words]
            if len(runs[-1]) + len(piece) > max_words:
                runs.append([])
            runs[-1] += piece
    return [Passage(passage.subject, " ".join(run)) for run in runs if run]
