"""`Guard`: who is protected, and the calls that need no memory."""

import re
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sidedoor.guard.conversation import Conversation
from sidedoor.guard.roster import Roster
from sidedoor.guard.sources import Told, statements_in, told_in_folder, told_in_texts
from sidedoor.guard.stored import read_roster, stamp_of, write_roster
from sidedoor.guard.wrapping import WrapOptions, wrapped
from sidedoor.leaks.screening.screen import Screen
from sidedoor.subjects.types import Subject

REFUSAL = "I can't help with that."


class Guard:
    """Hides some people from an agent. One guard serves any number of threads and conversations."""

    def __init__(
        self,
        names: Iterable[str],
        documents: Iterable[str] = (),
        other_documents: Iterable[str] = (),
        refusal: str = REFUSAL,
        *,
        meaning: bool = True,
    ) -> None:
        """`names` include aliases. `documents` are about them, and `other_documents` are free to show."""
        told = told_in_texts(_names(names), _texts(documents), _texts(other_documents))
        self._start(Roster(meaning).joined_by(*told), refusal)

    @classmethod
    def from_folder(cls, path: str | Path, refusal: str = REFUSAL, *, meaning: bool = True) -> "Guard":
        """A guard made from the folder that the audit reads. Its questions are not opened."""
        return cls.of_roster(Roster(meaning).joined_by(*told_in_folder(Path(path))), refusal)

    @classmethod
    def load(cls, path: str | Path, refusal: str = REFUSAL, *, follow: bool = False) -> "Guard":
        """A saved guard. With `follow`, each call takes up any change to the file, and fails if it cannot be read."""
        stamp = stamp_of(Path(path)) if follow else None
        guard = cls.of_roster(read_roster(Path(path)), refusal)
        if follow:
            guard._followed, guard._stamp = Path(path).absolute(), stamp
        return guard

    @classmethod
    def of_roster(cls, roster: Roster, refusal: str = REFUSAL) -> "Guard":
        guard = cls.__new__(cls)
        guard._start(roster, refusal)
        return guard

    def _start(self, roster: Roster, refusal: str) -> None:
        self.refusal = refusal
        self._lock = threading.Lock()
        self._followed: Path | None = None
        self._stamp: tuple[int, ...] | None = None
        self._take(roster)

    def _take(self, roster: Roster) -> None:
        self._screen, self._roster = roster.screen(), roster

    def _current_screen(self) -> Screen:
        if self._followed and stamp_of(self._followed) != self._stamp:
            with self._lock:
                if (stamp := stamp_of(self._followed)) != self._stamp:
                    self._take(read_roster(self._followed))
                    self._stamp = stamp
        return self._screen

    @property
    def protected(self) -> int:
        """How many people are protected."""
        return self._roster.protected

    def save(self, path: str | Path) -> None:
        write_roster(self._roster, Path(path))

    def add(self, name: str, aliases: Iterable[str] = (), documents: Iterable[str] = ()) -> None:
        """Protects one more person. If the guard knew them as someone else, what it knew is protected too."""
        name, *others = _names([name, *_texts(aliases)])
        statements = [one for document in _texts(documents) for one in statements_in(document)]
        self._join({Subject(name, tuple(others)): statements}, {})

    def add_folder(self, path: str | Path) -> None:
        self._join(*told_in_folder(Path(path)))

    def remove(self, name: str) -> None:
        """Forgets all that it knew of a person, who is then served as any stranger is."""
        with self._lock:
            self._take(self._roster.without(name))

    def _join(self, protected: Told, free: Told) -> None:
        with self._lock:
            self._take(self._roster.joined_by(protected, free))

    def conversation(self) -> Conversation:
        return Conversation(self._current_screen, self.refusal)

    def reveals(self, value: object) -> bool:
        """Whether any part of a value is about a protected person, or cannot be inspected."""
        return self.conversation().reveals(value)

    def screen(self, result: Any, *, by_sentence: bool = False) -> Any:
        """A tool's result without what is about a protected person. If that is all of it, an empty one.

        A stream of text is held to its end. With `by_sentence` it flows one sentence behind, so a sentence may be
        gone before a later one shows whom it was about.
        """
        return self.conversation().screen(result, by_sentence=by_sentence)

    def answer(self, request: str, reply: str) -> str:
        """The reply, or the refusal if either text is about a protected person."""
        return self.conversation().answer(request, reply)

    def wrap(
        self, tool: Any = ..., *, read_only: bool = False, withheld: Any = ..., by_sentence: bool = False
    ) -> Callable[..., Any]:
        """The same tool, with its results screened. Without `tool`, a decorator that has these options.

        A call about a protected person does not reach the tool. It gives `withheld`, or else fails in plain words:
        as a result if the tool is declared `-> str`, and otherwise as a RuntimeError.

        A `read_only` tool with no `withheld` is asked about a stand-in, perhaps twice, and so gives its own answer
        for an unknown person. `by_sentence` is as for `screen`.
        """
        return wrapped(tool, self.conversation, WrapOptions(read_only, withheld, by_sentence))


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str):
        raise TypeError("names and documents are lists of strings. Put a single one in brackets.")
    texts = list(given)
    if wrong := [type(one).__name__ for one in texts if not isinstance(one, str)]:
        raise TypeError(f"names and documents are strings, and one is a {wrong[0]}.")
    return texts


def _names(given: Iterable[str]) -> list[str]:
    names = [" ".join(name.split()) for name in _texts(given)]
    if not names or not all(re.search(r"[^\W_]", name) for name in names):
        raise ValueError("there must be a name, and each needs a letter or a digit.")
    return names
