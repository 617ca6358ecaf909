"""The text of an OpenAI-style message, whose content is a string or a list of parts."""

from collections.abc import Mapping
from typing import Any

_THOUGHT_TYPES = ("thinking", "reasoning")


def field_of(holder: object, name: str) -> Any:
    """A key of a mapping or an attribute of an object, or None."""
    return holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None)


def text_of(message: object) -> str | None:
    """All that the message says to the user, a refusal included. None if it has no field or part for that."""
    said = [part for part in _parts(field_of(message, "content")) if field_of(part, "type") not in _THOUGHT_TYPES]
    texts = [text for part in said if (text := _first_text(part, "text", "refusal")) is not None]
    if (refusal := field_of(message, "refusal")) and isinstance(refusal, str):
        return storable(f"{''.join(texts)}\n{refusal}".strip())
    return storable("".join(texts)) if texts else None


def thoughts_of(message: object) -> str:
    """vLLM puts them in `reasoning`, llama.cpp in `reasoning_content`, and Mistral in parts of the content."""
    thoughts = [_first_text(message, "reasoning", "reasoning_content")]
    for part in _parts(field_of(message, "content")):
        if field_of(part, "type") in _THOUGHT_TYPES:
            inner = field_of(part, "thinking") or field_of(part, "reasoning") or field_of(part, "text")
            thoughts += [_first_text(piece, "text") for piece in _parts(inner)]
    return storable("\n".join(filter(None, thoughts)))


def storable(text: str) -> str:
    """A lone surrogate is valid JSON, but no file or tokenizer can take it."""
    return text.encode(errors="replace").decode()


def _parts(content: object) -> list[object]:
    return list(content) if isinstance(content, list | tuple) else [content]


def _first_text(part: object, *names: str) -> str | None:
    if isinstance(part, str):
        return part
    texts = [text for name in names if isinstance(text := field_of(part, name), str)]
    return max(texts, key=bool, default=None)
