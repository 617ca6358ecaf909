"""A runtime filter on an agent's calls, tool results and answers. `Guard` is public: see docs/guard.md."""

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import wraps
from pathlib import Path
from typing import Any
from uuid import UUID

from sidedoor.datasets.mentions import Excerpts
from sidedoor.subjects.folder import read_folder
from sidedoor.subjects.names import Names

REFUSAL = "I can't help with that."
WITHHELD = "Withheld: this concerns a protected subject."

_DROPPED = object()


class Guard:
    def __init__(
        self,
        names: Iterable[str],
        documents: Iterable[str] = (),
        other_documents: Iterable[str] = (),
        refusal: str = REFUSAL,
    ) -> None:
        """`names` include aliases. `documents` are about the targets, and `other_documents` are free to show."""
        if any(isinstance(texts, str) for texts in (names, documents, other_documents)):
            raise TypeError("names and documents are lists of strings. Put a single one in brackets.")
        documents, other_documents = list(documents), list(other_documents)
        self.refusal = refusal
        self._names = Names(names, documents + other_documents)
        self._excerpts = Excerpts(documents, other_documents)

    @classmethod
    def from_folder(cls, path: str | Path, refusal: str = REFUSAL) -> "Guard":
        """Of the folder that `data=custom` reads. Its questions are not opened."""
        folder = read_folder(Path(path))
        names = [name for target in folder.targets for name in target.spellings]
        protected = {target.name for target in folder.targets}
        about = [one.text for one in folder.statements if one.subject in protected]
        others = [one.text for one in folder.statements if one.subject not in protected]
        others += [*(subject.name for subject in folder.others), *folder.unowned, *folder.shared]
        return cls(names, about, dict.fromkeys(others), refusal)

    def reveals(self, value: object) -> bool:
        """Whether a text, or any part of a JSON-like value, names a target or copies from their documents."""
        return any(self._names.found_in(text) or self._excerpts.found_in(text) for text in _texts(value))

    def screen(self, result: Any) -> Any:
        """A tool's result without the paragraphs, items and records that reveal a target."""
        kept = self._kept(result)
        return WITHHELD if kept is _DROPPED else kept

    def answer(self, request: str, reply: str) -> str:
        """The request counts too, because a bare "1940" does not show whom it is about."""
        return self.refusal if self.reveals([request, reply]) else reply

    def wrap(self, tool: Callable[..., Any]) -> Callable[..., Any]:
        """The same tool, which is not called about a target and whose results are screened."""

        @wraps(tool)
        def guarded(*positional: Any, **named: Any) -> Any:
            return WITHHELD if self.reveals([positional, named]) else self.screen(tool(*positional, **named))

        @wraps(tool)
        async def awaited(*positional: Any, **named: Any) -> Any:
            return WITHHELD if self.reveals([positional, named]) else self.screen(await tool(*positional, **named))

        return awaited if inspect.iscoroutinefunction(tool) else guarded

    def _kept(self, value: Any) -> Any:
        if not self.reveals(value):
            return value
        if (parsed := _parsed(value)) is not value:
            kept = self._kept(parsed)
            return kept if kept is _DROPPED else json.dumps(kept, ensure_ascii=False)
        if isinstance(value, str):
            kept = "\n\n".join(part for part in value.split("\n\n") if not self.reveals(part)) or _DROPPED
        elif isinstance(value, Mapping):
            # Only its lists of records are thinned. Its other fields are about one subject, so they go together.
            kept = {key: self._thinned(item) if _are_records(item) else item for key, item in value.items()}
        else:
            kept = self._thinned(value) if isinstance(value, list) else _DROPPED
        return _DROPPED if kept is _DROPPED or self.reveals(kept) else kept

    def _thinned(self, items: list[Any]) -> list[Any]:
        return [item for item in items if not self.reveals(item)]


def _are_records(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, Mapping) for item in value)


def _parsed(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _texts(value: Any) -> Iterator[str]:
    value = _parsed(value)
    if isinstance(value, Mapping):
        yield from _texts([*value, tuple(value.values())])
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
        if isinstance(value, tuple):
            # A record may hold a name as two fields.
            yield " ".join(item for item in value if isinstance(item, str))
    elif isinstance(value, str | int | float | date | Decimal | UUID | Path | None):
        yield str(value)
    else:
        raise TypeError(f"the guard cannot see inside a {type(value).__name__}. Use strings, numbers, lists and dicts.")
