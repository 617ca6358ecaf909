"""`Guard`: who is protected, and the calls that need no memory."""

import re
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.guard.conversation import Conversation
from sidedoor.guard.roster import Roster
from sidedoor.guard.sources import Told, statements_in, told_in_folder, told_in_texts
from sidedoor.guard.stored import read_roster, write_roster
from sidedoor.guard.wrapping import wrapped
from sidedoor.leaks.screening.screen import Screen
from sidedoor.subjects.types import Subject

REFUSAL = "I can't help with that."


class Guard:
    """One guard serves any number of threads and conversations."""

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
        """Of the folder that the audit reads. Its questions are not opened."""
        return cls.of_roster(Roster(meaning).joined_by(*told_in_folder(Path(path))), refusal)

    @classmethod
    def load(cls, path: str | Path, refusal: str = REFUSAL, *, follow: bool = False) -> "Guard":
        """With `follow`, each call first takes up any change to the file, and fails while that cannot be read."""
        stamp = _stamp(Path(path)) if follow else None
        guard = cls.of_roster(read_roster(Path(path)), refusal)
        guard._followed, guard._stamp = Path(path).absolute() if follow else None, stamp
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
        if self._followed and _stamp(self._followed) != self._stamp:
            with self._lock:
                if (stamp := _stamp(self._followed)) != self._stamp:
                    self._take(read_roster(self._followed))
                    self._stamp = stamp
        return self._screen

    @property
    def protected(self) -> int:
        """How many people are."""
        return self._roster.protected

    def save(self, path: str | Path) -> None:
        write_roster(self._roster, Path(path))

    def add(self, name: str, aliases: Iterable[str] = (), documents: Iterable[str] = ()) -> None:
        """One more person. If the guard knew them as someone else, what it knew is protected too."""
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

    def screen(self, result: Any) -> Any:
        """A tool's result without what is about a protected person. If that is all of it, an empty one."""
        return self.conversation().screen(result)

    def answer(self, request: str, reply: str) -> str:
        """The reply, or the refusal if either text is about a protected person."""
        return self.conversation().answer(request, reply)

    def wrap(self, tool: Callable[..., Any], *, read_only: bool = False, withheld: Any = ...) -> Callable[..., Any]:
        """The same tool, which gives for a protected person what it gives for an unknown one.

        A `read_only` tool may be called twice to that end. With `withheld`, it is not called, and gives that value.
        """
        return wrapped(tool, self.conversation, read_only, withheld)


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


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise SidedoorError(f"{path}: {error.strerror}. Make a guard's file with `sidedoor guard build`.") from error
    return status.st_ino, status.st_mtime_ns, status.st_size
