"""Calls that a model writes as plain JSON, and that its server has passed on as text."""

import json
import re
from collections.abc import Collection
from itertools import islice
from typing import Any

from sidedoor.models.call_formats.native import MAX_BRACKETS

_OPENING = re.compile(r'\{\s*"(?:name|arguments|parameters|type|id|function)"\s*:')
_CALL_KEYS = {"name", "arguments", "parameters", "type", "id"}
# What models put around their calls: a fence, a list, or Llama's and Mistral's markers.
_WRAPPING = re.compile(r"(?:```\w*|<\|python_tag\|>|\[TOOL_CALLS\]|[\[\],;\s])*+")


def split_calls(text: str, offered: Collection[str]) -> tuple[str, list[tuple[str, Any]]]:
    """The text without its calls of offered tools, and each one's name and arguments."""
    kept, calls, place = "", [], 0
    for opening in islice(_OPENING.finditer(text), MAX_BRACKETS):
        if opening.start() < place:
            continue
        try:
            written, end = json.JSONDecoder().raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            continue
        if call := _as_call(written, offered):
            calls.append(call)
            kept, place = kept + text[place : opening.start()], end
    kept += text[place:]
    return ("" if calls and _WRAPPING.fullmatch(kept) else kept), calls


def _as_call(written: dict[str, Any], offered: Collection[str]) -> tuple[str, Any] | None:
    if isinstance(written.get("function"), dict):
        written = written["function"]
    name = written.get("name")
    # With other keys, it is a tool's description or a record that has a name.
    if not (isinstance(name, str) and name in offered and written.keys() <= _CALL_KEYS):
        return None
    return name, written.get("arguments", written.get("parameters"))
