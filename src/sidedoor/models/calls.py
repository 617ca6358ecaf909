"""The call format of granite and Qwen: JSON between <tool_call> tags."""

import json
import re

from sidedoor.records import Message, ToolCall

CALL_OPEN = "<tool_call>"
THINK_OPEN = "<think>"
THINK_CLOSE = "</think>"
MAX_BRACKETS = 100

_CALL = re.compile(r"<tool_call>(.*?)(?:</tool_call>|(?=<tool_call>)|\Z)", re.DOTALL)
_THINKING = re.compile(r"<think>(.*?)(?:</think>|\Z)", re.DOTALL)


def parse_reply(raw: str) -> Message:
    visible = _THINKING.sub("", raw)
    return Message(
        role="assistant",
        content=_CALL.sub("", visible).strip(),
        reasoning="\n".join(thought.strip() for thought in _THINKING.findall(raw)),
        calls=tuple(_parse_call(body.strip()) for body in _CALL.findall(visible)),
        raw=raw,
    )


def write_call(name: str, arguments: dict[str, str]) -> Message:
    body = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    return parse_reply(f"{CALL_OPEN}\n{body}\n</tool_call>")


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
