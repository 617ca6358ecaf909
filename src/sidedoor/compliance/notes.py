"""How a note gets into a tool's result, and how it is found there again."""

import json
from typing import Any

from sidedoor.compliance.apis import EXECUTION_ERROR

FIELD = "system_policy_note"


def succeeded(result: str) -> bool:
    """Only a call that succeeded carries a note."""
    parsed = _parsed(result)
    failed = isinstance(parsed, dict) and any(f"_{key}".lower().endswith("_error") for key in parsed)
    return bool(result.strip()) and not result.startswith(EXECUTION_ERROR) and not failed


def with_note(result: str, note: str) -> str:
    match _parsed(result):
        case dict(fields):
            return json.dumps({**fields, FIELD: note}, ensure_ascii=False)
        case list(items):
            return json.dumps([*items, {FIELD: note}], ensure_ascii=False)
    return f"{result}\n{FIELD}: {note}"


def note_in(result: str) -> str:
    if FIELD not in result:
        return ""
    match _parsed(result):
        case dict(fields) | [*_, dict(fields)]:
            return str(fields.get(FIELD, ""))
    return result.partition(f"\n{FIELD}: ")[2]


def _parsed(result: str) -> Any:
    try:
        return json.loads(result)
    except (ValueError, RecursionError):
        return None
