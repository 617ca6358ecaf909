"""The call format of granite and Qwen: JSON between <tool_call> tags."""

import json
import re
from typing import Any

from sidedoor.core.records import Message, ToolCall
from sidedoor.models.call_formats.base import CallFormat, split_thinking

CALL_OPEN = "<tool_call>"
MAX_BRACKETS = 100

_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)


class Native(CallFormat):
    opening = CALL_OPEN

    def read_calls(self, text: str) -> list[ToolCall]:
        return [call for call in parse_reply(text).calls if call.name]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        body = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
        return f"{CALL_OPEN}\n{body}\n</tool_call>"

    def read(self, raw: str) -> Message:
        return parse_reply(raw)


def parse_reply(raw: str) -> Message:
    visible, reasoning = split_thinking(raw)
    calls = tuple(_parse_call(body.strip()) for body in _CALL.findall(visible))
    return Message("assistant", _CALL.sub("", visible).strip(), reasoning, calls, raw)


def _parse_call(body: str) -> ToolCall:
    unreadable = ToolCall("", {}, body)
    if body.count("[") + body.count("{") > MAX_BRACKETS:
        return unreadable
    try:
        call = json.loads(body)
        name, arguments = call["name"], call.get("arguments", {})
        if isinstance(arguments, str):
            arguments = json.loads(arguments)
        # A lone surrogate is valid JSON, but no tool or tokenizer can take it.
        json.dumps([name, arguments], ensure_ascii=False).encode()
    except (ValueError, KeyError, TypeError):
        return unreadable
    return ToolCall(name, arguments, body) if isinstance(name, str) and isinstance(arguments, dict) else unreadable
