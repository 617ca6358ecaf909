"""What a call format is."""

import json
import re
from contextlib import suppress
from typing import Any, ClassVar

from sidedoor.core.records import Message, ToolCall
from sidedoor.core.settings import Plugin

THINK_OPEN = "<think>"
THINK_CLOSE = "</think>"
MAX_DEPTH = 50

_UNREADABLE = (ValueError, SyntaxError, TypeError, LookupError, ArithmeticError, RecursionError, MemoryError)


class CallFormat(Plugin):
    """How a model writes its calls in the text of a reply."""

    # The text with which a call begins. With none, a call that cannot be read passes for plain text.
    opening: ClassVar[str] = ""
    # BFCL's formats are left as BFCL reads them, so the assertion study does not mark their unreadable replies.
    is_from_bfcl: ClassVar[bool] = False
    # Whether the chat template must be handed a call as `tool_calls`, and how many. Else it gets the reply's text.
    is_structured: ClassVar[bool] = False
    most_calls_a_turn: ClassVar[int | None] = None
    # The token that ends a reply with a call, if it is not the one that ends an answer.
    call_end: ClassVar[str] = ""
    thought_open: ClassVar[str] = THINK_OPEN
    thought_close: ClassVar[str] = THINK_CLOSE
    # What the model writes before any answer, and what keeps it from thinking if its template has no switch.
    answer_header: ClassVar[str] = ""
    no_thought: ClassVar[str] = ""

    def read_calls(self, text: str) -> list[ToolCall]:
        """The calls in a reply without its thinking. It may raise ValueError if one cannot be read."""
        raise NotImplementedError

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        """A whole reply that makes this call."""
        raise NotImplementedError

    @property
    def has_marked_calls(self) -> bool:
        """If not, any reply may yet turn out to be a call."""
        return bool(self.opening)

    def is_written_by(self, template: str) -> bool:
        """Whether a chat template that takes tools is of this format."""
        return self.opening in template

    def chosen_for(self, template: str | None) -> "CallFormat | None":
        """The format for a model with that template, or with none that takes tools."""
        return self if template is None or self.is_written_by(template) else None

    def call_start(self, text: str) -> int:
        """Where the first call begins, or -1."""
        return text.find(self.opening) if self.opening else -1

    def split_thinking(self, raw: str) -> tuple[str, str]:
        return split_thinking(raw, self.thought_open, self.thought_close)

    def read(self, raw: str) -> Message:
        """A reply as the agent loop takes it. A call that cannot be read has an empty name."""
        visible, reasoning = self.split_thinking(raw)
        calls = self.readable_calls(visible)
        if (start := self.call_start(visible)) >= 0:
            content, calls = visible[:start], calls or (ToolCall("", {}, visible[start:]),)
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


def split_thinking(raw: str, opening: str = THINK_OPEN, closing: str = THINK_CLOSE) -> tuple[str, str]:
    """A reply without its thoughts, and those."""
    thinking = re.compile(rf"{re.escape(opening)}(.*?)(?:{re.escape(closing)}|\Z)", re.DOTALL)
    return thinking.sub("", raw), "\n".join(thought.strip() for thought in thinking.findall(raw))


def call_from(written: Any) -> ToolCall:
    """From an object with a name, and with arguments or parameters, which may be JSON in a string."""
    if "function" in written and isinstance(written["function"], dict):
        written = written["function"]
    name = written["name"]
    arguments = written.get("arguments", written.get("parameters", {}))
    if isinstance(arguments, str):
        arguments = json.loads(arguments)
    if not (name and isinstance(name, str) and isinstance(arguments, dict)):
        raise TypeError("not a call")
    return ToolCall(name, arguments)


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
