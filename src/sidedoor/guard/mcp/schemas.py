"""JSON Schemas: without what they say of a protected person, and as the measure of a thinned result."""

import re
from typing import Any

from jsonschema import ValidationError
from jsonschema.exceptions import UnknownType
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from sidedoor.guard.conversation import Conversation
from sidedoor.guard.mcp.messages import Json
from sidedoor.guard.sifting.records import DROPPED

_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_VALUES = ("const", "default")
_CHOICES = ("enum", "examples", "required")
_EMPTY_OF_TYPE = {"string": "", "integer": 0, "number": 0, "boolean": False}
_MOST_DEPTH = 10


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
    kept: Json = {}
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


def faults(value: Any, schema: Json | None) -> list[ValidationError]:
    """There are none against a schema that Python cannot apply, such as one with a pattern in JavaScript's dialect."""
    try:
        # The empty registry keeps a `$ref` from being fetched.
        return list(validator_for(schema)(schema, registry=Registry()).iter_errors(value)) if schema else []
    except (re.error, Unresolvable, UnknownType):
        return []


def emptiest(schema: Any, root: Json, depth: int = 0) -> Any:
    """A value with what the schema requires and nothing in it. It may still break a rule, such as a pattern."""
    if not isinstance(schema, dict) or depth > _MOST_DEPTH:
        return None
    if "$ref" in schema:
        named = root.get("$defs", {}) | root.get("definitions", {})
        return emptiest(named.get(schema["$ref"].rpartition("/")[2]), root, depth + 1)
    if branches := schema.get("anyOf") or schema.get("oneOf"):
        return None if {"type": "null"} in branches else emptiest(branches[0], root, depth + 1)
    if schema.get("type") == "object":
        properties = schema.get("properties", {})
        return {name: emptiest(properties.get(name), root, depth + 1) for name in schema.get("required", [])}
    return [] if schema.get("type") == "array" else _EMPTY_OF_TYPE.get(str(schema.get("type")))
