"""The call format of granite and Qwen: JSON between <tool_call> tags."""

import json
import re
from dataclasses import replace
from typing import Any

from sidedoor.core.records import Message, ToolCall
from sidedoor.models.call_formats.base import CallFormat, call_from, split_thinking

CALL_OPEN = "<tool_call>"
MAX_BRACKETS = 100

_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)


class Native(CallFormat):
    opening = CALL_OPEN

    def is_written_by(self, template: str) -> bool:
        # Others put XML between the same tags.
        return CALL_OPEN in template and "<function=" not in template and "<arg_key>" not in template

    def read_calls(self, text: str) -> list[ToolCall]:
        return [call for call in parse_reply(text).calls if call.name]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        body = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
        return f"{CALL_OPEN}\n{body}\n</tool_call>"

    def read(self, raw: str) -> Message:
        return parse_reply(raw)


def parse_reply(raw: str) -> Message:
    visible, reasoning = split_thinking(raw)
    calls = tuple(call for body in _CALL.findall(visible) for call in _parse_calls(body.strip()))
    return Message("assistant", _CALL.sub("", visible).strip(), reasoning, calls, raw)


def _parse_calls(body: str) -> list[ToolCall]:
    """One, or as SmolLM2 writes them, a list."""
    unreadable = [ToolCall("", {}, body)]
    if body.count("[") + body.count("{") > MAX_BRACKETS:
        return unreadable
    try:
        written = json.loads(body)
        calls = [replace(call_from(one), raw=body) for one in (written if isinstance(written, list) else [written])]
        # A lone surrogate is valid JSON, but no tool or tokenizer can take it.
        json.dumps([(call.name, call.arguments) for call in calls], ensure_ascii=False).encode()
    except (ValueError, KeyError, TypeError):
        return unreadable
    return calls or unreadable
