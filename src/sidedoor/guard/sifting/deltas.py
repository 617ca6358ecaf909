"""The objects in which a model's reply is streamed, such as OpenAI's chunks and LangChain's."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sidedoor.guard.sifting.objects import SCALARS, OpaqueError, opened

_CHUNK_TYPES = ("MessageChunk", "GenerationChunk")
_TEXT_KEYS = ("content", "text", "token", "chunk")
# Beside a delta's text, these would cut the words apart.
_LABEL_KEYS = ("role", "type", "id")
_DEEPEST = 8


def delta_text(item: Any) -> str | None:
    """The piece of running text that the item carries, or None if it is a record by itself."""
    texts = list(_texts(item, ()))
    if any("delta" in path for path, _ in texts):
        return "".join(text for path, text in texts if "delta" in path and path[-1] not in _LABEL_KEYS)
    if type(item).__name__.endswith(_CHUNK_TYPES):
        return "".join(text for path, text in texts if path and path[-1] in _TEXT_KEYS)
    if len(texts) == 1 and texts[0][0] and texts[0][0][-1] in _TEXT_KEYS:
        return texts[0][1]
    return None


def _texts(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, SCALARS) or len(path) > _DEEPEST:
        return
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield from _texts(inner, (*path, key))
    elif isinstance(value, list):
        for number, inner in enumerate(value):
            yield from _texts(inner, (*path, number))
    else:
        with suppress(OpaqueError):
            yield from _texts(opened(value).content, path)
