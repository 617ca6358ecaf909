"""gpt-oss's replies: a row of messages, each with a channel, and a call's with a recipient."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sidedoor.core.records import Message, ToolCall
from sidedoor.models.call_formats.base import CallFormat, call_from

_BODY = "<|message|>"
# The recipient stands before the channel or after it.
_RECIPIENT = re.compile(r"\bto=(?:functions\.)?([\w.-]*)")


class Harmony(CallFormat):
    opening = "to=functions."
    is_structured = True
    most_calls_a_turn = 1
    call_end = "<|call|>"
    thought_open, thought_close = f"<|channel|>analysis{_BODY}", "<|end|>"
    answer_header = f"<|channel|>final{_BODY}"
    no_thought = f"{thought_open}<|end|><|start|>assistant"

    def is_written_by(self, template: str) -> bool:
        return self.call_end in template and "<|channel|>" in template

    def read(self, raw: str) -> Message:
        message = super().read(raw)
        return replace(message, content=message.content.replace("<|end|>", "\n").strip())

    def split_thinking(self, raw: str) -> tuple[str, str]:
        """Of the headers, only a call's is kept."""
        visible, thoughts = [], []
        for header, body in _messages(raw):
            if _RECIPIENT.search(header):
                visible.append(header + _BODY + body)
            elif "analysis" in header:
                thoughts.append(body.strip())
            else:
                visible.append(body)
        return "<|end|>".join(visible), "\n".join(filter(None, thoughts))

    def call_start(self, text: str) -> int:
        start = 0
        for written in text.split("<|end|>"):
            if _RECIPIENT.search(next(_messages(written))[0]):
                return start
            start += len(written) + len("<|end|>")
        return -1

    def read_calls(self, text: str) -> list[ToolCall]:
        addressed = ((_RECIPIENT.search(header), body) for header, body in _messages(text))
        return [call_from({"name": to[1], "arguments": json.loads(body)}) for to, body in addressed if to]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return f" {self.opening}{name}<|channel|>commentary json{_BODY}{json.dumps(arguments, ensure_ascii=False)}"


def _messages(text: str) -> Iterator[tuple[str, str]]:
    """Each one's header and body. A reply may be cut off in a header, and one that we have begun has none."""
    for written in text.split("<|end|>"):
        header, found, body = written.partition(_BODY)
        is_header = found or "<|channel|>" in written or written.lstrip().startswith(("to=", "<|start|>"))
        yield (header, body) if is_header else ("", written)
