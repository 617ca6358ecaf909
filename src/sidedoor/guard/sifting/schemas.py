"""A tool's description loses only the entries and texts that are about a protected person, and stays a schema."""

from typing import TYPE_CHECKING, Any

from sidedoor.guard.sifting.fields import MOST_DEPTH, TooLargeError
from sidedoor.guard.sifting.records import DROPPED, emptied

if TYPE_CHECKING:
    from sidedoor.guard.conversation import Conversation


def screened_schema(schema: Any, conversation: "Conversation", depth: int = 0) -> Any:
    if depth > MOST_DEPTH:
        raise TooLargeError
    if not conversation.reveals(schema):
        return schema
    if isinstance(schema, dict):
        kept = {key: value for key, value in schema.items() if not conversation.reveals(key)}
        return {key: screened_schema(value, conversation, depth + 1) for key, value in kept.items()}
    if isinstance(schema, list):
        items = (item for item in schema if isinstance(item, dict | list) or not conversation.reveals(item))
        return [screened_schema(item, conversation, depth + 1) for item in items]
    text = conversation.sifted(schema, "schema")
    return emptied(schema) if text is DROPPED else text
