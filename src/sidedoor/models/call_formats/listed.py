"""Calls as JSON after a marker: Llama 3's, Mistral's, Phi's and granite 3's."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sidedoor.core.records import ToolCall
from sidedoor.models.call_formats.base import CallFormat, call_from

_BETWEEN = re.compile(r"[\s,;]*")
_LLAMA_CALL = re.compile(r'<\|python_tag\|>|\{\s*"(?:name|type)"\s*:')
_PHI_CALL = re.compile(r"<\|tool_call\|>|functools(?=\[)")
_MISTRAL_NAME = re.compile(r"\s*([\w.-]+)(?:\[CALL_ID\]\w*)?(?:\[ARGS\])?")


class Llama3(CallFormat):
    """Bare JSON. So an answer that merely begins with a name, such as {"name": "Ann"}, holds no call."""

    opening = '{"name"'
    is_structured = True
    most_calls_a_turn = 1

    def is_written_by(self, template: str) -> bool:
        return "<|start_header_id|>" in template and '"parameters": ' in template

    def call_start(self, text: str) -> int:
        found = _LLAMA_CALL.search(text)
        return found.start() if found and (found[0].startswith("<") or '"parameters"' in text) else -1

    def read_calls(self, text: str) -> list[ToolCall]:
        if (start := self.call_start(text)) < 0:
            return []
        return _calls_at(text[start:].removeprefix("<|python_tag|>"))

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return _dumped({"name": name, "parameters": arguments})


class Mistral(CallFormat):
    """Since Mistral Small 3.2, a name and then its arguments. The earlier models' list is read too."""

    opening = "[TOOL_CALLS]"
    is_structured = True
    thought_open, thought_close = "[THINK]", "[/THINK]"

    def is_written_by(self, template: str) -> bool:
        return self.opening in template and "[ARGS]" in template

    def read_calls(self, text: str) -> list[ToolCall]:
        calls = []
        for written in text.split(self.opening)[1:]:
            if named := _MISTRAL_NAME.match(written):
                calls.append(call_from({"name": named[1], "arguments": next(_values(written[named.end() :]), None)}))
            else:
                calls += _calls_at(written)
        return calls

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return f"{self.opening}{name}[ARGS]{_dumped(arguments)}"


class MistralList(Mistral):
    def is_written_by(self, template: str) -> bool:
        return self.opening in template and "[ARGS]" not in template

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return self.opening + _listed(name, arguments)


class Granite3(CallFormat):
    opening = "<|tool_call|>"

    def read_calls(self, text: str) -> list[ToolCall]:
        return [call for written in text.split(self.opening)[1:] for call in _calls_at(written)]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return self.opening + _listed(name, arguments)


class Phi(Granite3):
    """Its template only offers the tools. Some of Microsoft's prompts have it write `functools[...]` instead."""

    def is_written_by(self, template: str) -> bool:
        return "<|/tool|>" in template

    def call_start(self, text: str) -> int:
        found = _PHI_CALL.search(text)
        return found.start() if found else -1

    def read_calls(self, text: str) -> list[ToolCall]:
        return [call for written in _PHI_CALL.split(text)[1:] for call in _calls_at(written)]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return super().write_call(name, arguments) + "<|/tool_call|>"


def _calls_at(text: str) -> list[ToolCall]:
    """Of the objects, or lists of them, with which the text begins."""
    written = [one for value in _values(text) for one in (value if isinstance(value, list) else [value])]
    if not written:
        raise ValueError("no call follows the marker")
    return list(map(call_from, written))


def _values(text: str) -> Iterator[Any]:
    place = 0
    while (gap := _BETWEEN.match(text, place)) and text.startswith(("{", "["), gap.end()):
        value, place = json.JSONDecoder().raw_decode(text, gap.end())
        yield value


def _listed(name: str, arguments: dict[str, Any]) -> str:
    return _dumped([{"name": name, "arguments": arguments}])


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
