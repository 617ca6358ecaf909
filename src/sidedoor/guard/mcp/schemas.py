"""A tool's output schema, which a thinned or empty result must still fit."""

import re
from typing import Any

from jsonschema import ValidationError
from jsonschema.exceptions import UnknownType
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from sidedoor.guard.mcp.messages import Json

_EMPTY_OF_TYPE = {"string": "", "integer": 0, "number": 0, "boolean": False}
_MOST_DEPTH = 10


def faults(value: Any, schema: Json | None) -> list[ValidationError]:
    """How a value breaks a schema. One that Python cannot apply, as with a JavaScript pattern, finds none."""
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
