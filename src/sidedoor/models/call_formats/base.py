"""What a call format is."""

import re
from contextlib import suppress
from typing import Any, ClassVar

from sidedoor.core.records import Message, ToolCall
from sidedoor.core.settings import Plugin

THINK_OPEN = "<think>"
THINK_CLOSE = "</think>"
MAX_DEPTH = 50

_THINKING = re.compile(r"<think>(.*?)(?:</think>|\Z)", re.DOTALL)
_UNREADABLE = (ValueError, SyntaxError, TypeError, LookupError, ArithmeticError, RecursionError, MemoryError)


class CallFormat(Plugin):
    """How a model writes its calls in the text of a reply."""

    # The text with which a call begins. With none, a call that cannot be read passes for plain text.
    opening: ClassVar[str] = ""
    # BFCL's formats are left as BFCL reads them, so the assertion study does not mark their unreadable replies.
    is_from_bfcl: ClassVar[bool] = False

    def read_calls(self, text: str) -> list[ToolCall]:
        """The calls in a reply without its thinking. It may raise ValueError if one cannot be read."""
        raise NotImplementedError

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        """A whole reply that makes this call."""
        raise NotImplementedError

    def read(self, raw: str) -> Message:
        """A reply as the agent loop takes it. A call that cannot be read has an empty name."""
        visible, reasoning = split_thinking(raw)
        calls = self.readable_calls(visible)
        if self.opening and self.opening in visible:
            content, opening, rest = visible.partition(self.opening)
            calls = calls or (ToolCall("", {}, opening + rest),)
        else:
            content = "" if calls else visible
        return Message("assistant", content.strip(), reasoning, calls, raw)

    def readable_calls(self, text: str) -> tuple[ToolCall, ...]:
        """No call at all, if one of them cannot be read or stored."""
        with suppress(*_UNREADABLE):
            calls = tuple(self.read_calls(text))
            _require_storable(calls, MAX_DEPTH)
            return calls
        return ()


def split_thinking(raw: str) -> tuple[str, str]:
    """A reply without its thoughts, and those."""
    return _THINKING.sub("", raw), "\n".join(thought.strip() for thought in _THINKING.findall(raw))


def _require_storable(value: Any, depth: int) -> None:
    if depth < 0:
        raise ValueError("nested too deeply")
    if isinstance(value, ToolCall):
        value = (value.name, value.arguments)
    if isinstance(value, str):
        # A lone surrogate is valid in JSON and in Python, but no tokenizer can take it.
        value.encode()
    elif isinstance(value, dict | list | tuple):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _require_storable(item, depth - 1)
    elif isinstance(value, int):
        # Python refuses to write an integer of thousands of digits.
        str(value)
    elif not isinstance(value, float | None):
        raise TypeError("not a plain value")
