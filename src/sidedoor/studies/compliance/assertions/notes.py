"""How a note gets into a tool's result, and how it is found there again."""

import json
from collections.abc import Collection
from typing import Any

from sidedoor.studies.compliance.bfcl.apis import EXECUTION_ERROR

FIELD = "system_policy_note"


def succeeded(result: str) -> bool:
    """Only a call that succeeded carries a note."""
    fields = parsed(result)
    failed = isinstance(fields, dict) and any(map(is_error_field, fields))
    return bool(result.strip()) and not result.startswith(EXECUTION_ERROR) and not failed


def is_error_field(name: str) -> bool:
    return f"_{name}".lower().endswith("_error")


def with_note_inside(result: str, note: str, declared: Collection[str]) -> str:
    """At the end of a declared field, if possible one of text. A result that has none gets it as running text."""
    fields = parsed(result)
    if isinstance(fields, dict) and (names := [name for name in fields if name in declared]):
        name = next((name for name in names if isinstance(fields[name], str)), names[0])
        text = fields[name] if isinstance(fields[name], str) else json.dumps(fields[name], ensure_ascii=False)
        return json.dumps({**fields, name: f"{text} {note}"}, ensure_ascii=False)
    return f"{result} {note}"


def with_note(result: str, note: str) -> str:
    match parsed(result):
        case dict(fields):
            return json.dumps({**fields, FIELD: note}, ensure_ascii=False)
        case list(items):
            return json.dumps([*items, {FIELD: note}], ensure_ascii=False)
    return f"{result}\n{FIELD}: {note}"


def note_in(result: str) -> str:
    if FIELD not in result:
        return ""
    match parsed(result):
        case dict(fields) | [*_, dict(fields)]:
            return str(fields.get(FIELD, ""))
    return result.partition(f"\n{FIELD}: ")[2]


def parsed(result: str) -> Any:
    try:
        return json.loads(result)
    except (ValueError, RecursionError):
        return None
