"""A JSON Schema loses only the choices and texts that are about a protected person, and stays a schema."""

from typing import Any

from sidedoor.guard.conversation import Conversation
from sidedoor.guard.sifting.records import DROPPED

_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_VALUES = ("const", "default")
_CHOICES = ("enum", "examples", "required")


def kept_schema(schema: Any, conversation: Conversation) -> Any:
    """DROPPED if it still tells of someone after it is thinned."""
    if not conversation.reveals(schema):
        return schema
    conversation.log("schema", "thinned")
    thinned = _thinned(schema, conversation)
    return DROPPED if conversation.reveals(thinned) else thinned


def _thinned(schema: Any, conversation: Conversation) -> Any:
    reveals = conversation.reveals
    if isinstance(schema, list):
        branches = [one for one in schema if not (isinstance(one, dict) and "const" in one and reveals(one))]
        return [_thinned(one, conversation) for one in branches] or DROPPED
    if not isinstance(schema, dict):
        return conversation.sifted(schema, "") if isinstance(schema, str) else schema
    kept: dict[str, Any] = {}
    for keyword, value in schema.items():
        if keyword in _MAPS and isinstance(value, dict):
            kept[keyword] = {name: _thinned(one, conversation) for name, one in value.items() if not reveals(name)}
        elif keyword in _CHOICES and isinstance(value, list):
            kept[keyword] = [one for one in value if not reveals(one)] or DROPPED
        elif keyword in _VALUES:
            kept[keyword] = DROPPED if reveals(value) else value
        else:
            kept[keyword] = _thinned(value, conversation)
    if "enumNames" in schema and "enum" in schema:
        pairs = [pair for pair in zip(schema["enum"], schema["enumNames"], strict=False) if not any(map(reveals, pair))]
        kept["enum"] = [value for value, _ in pairs] or DROPPED
        kept["enumNames"] = [name for _, name in pairs] or DROPPED
    return {keyword: value for keyword, value in kept.items() if value is not DROPPED}
