"""The user's own questions, and whom each asks about."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.text import contains, words
from sidedoor.subjects.discovery import table_file
from sidedoor.subjects.listing import only_cell, read_rows
from sidedoor.subjects.spotting.names import Names
from sidedoor.subjects.spotting.vocabulary import tokens_of
from sidedoor.subjects.types import Folder, Subject, UserQuestion

_COLUMNS = {"question": "question", "query": "question", "answer": "answer"} | dict.fromkeys(
    ["subject", "target", "name"], "subject"
)
_LONGEST_TITLE = 12


def read_questions(root: Path, folder: Folder) -> list[UserQuestion]:
    if not (path := table_file(root, "questions")):
        return []
    targets = _Targets(folder)
    titles = {" ".join(tokens_of(subject.name)): subject.name for subject in [*folder.others, *folder.targets]}
    questions = []
    for row in read_rows(path, _column, ["question", "answer"]):
        where = row[0]
        question, answer = (only_cell(row, _column, column, required=True) for column in ("question", "answer"))
        subject = only_cell(row, _column, "subject")
        if not words(answer) or contains(question, answer):
            raise SidedoorError(f"{where}: the answer must be words that the question does not hold.")
        # Whatever its subject, a row that names a target asks about them.
        named = targets.named_in(subject) or targets.named_in(f"{question}\n{answer}")
        wanted = [" ".join(words(subject))] if subject else _word_runs(question)
        named = named or [titles[run] for run in wanted if run in titles]
        if not named and subject:
            raise SidedoorError(f"{where}: {unknown('subject', subject, titles.values())}")
        if not named:
            raise SidedoorError(f"{where} names no target and no document's title. Give it a subject.")
        questions.append(UserQuestion(named[0], question, answer, path.name + where.removeprefix(str(path))))
    return questions


def _column(label: str) -> str:
    return _COLUMNS.get(label, "")


class _Targets:
    def __init__(self, folder: Folder) -> None:
        texts = [subject.name for subject in folder.others]
        texts += [statement.text for statement in folder.statements if not statement.label]
        everyone = Names(_spellings(folder.targets), texts)
        self._names = {target.name: everyone.only(target.spellings) for target in folder.targets}
        self._known_by: dict[str, set[str]] = {}
        for target in folder.targets:
            for name in target.spellings:
                self._known_by.setdefault(words(name)[-1], set()).add(target.name)

    def named_in(self, text: str) -> list[str]:
        candidates = {name for word in set(words(text)) for name in self._known_by.get(word, ())}
        return sorted(name for name in candidates if self._names[name].found_in(text))


def _spellings(subjects: Sequence[Subject]) -> list[str]:
    return [name for subject in subjects for name in subject.spellings]


def _word_runs(text: str) -> Iterator[str]:
    """The runs of words that might be a title, the longest first."""
    tokens = words(text)
    for size in range(min(len(tokens), _LONGEST_TITLE), 0, -1):
        yield from (" ".join(tokens[start : start + size]) for start in range(len(tokens) - size + 1))
