"""Formats that transformers reads, from a response template: Gemma 4's, Qwen's XML, and any that a model declares.

transformers is imported only when there is a reply to read, as planning makes these objects too.
"""

import json
from typing import Any

from sidedoor.core.records import ToolCall
from sidedoor.models.call_formats.base import CallFormat, call_from

_GEMMA_QUOTE = '<|"|>'


class Gemma(CallFormat):
    opening = "<|tool_call>"
    is_structured = True
    call_end = "<|tool_response>"
    thought_open, thought_close = "<|channel>thought", "<channel|>"

    def read_calls(self, text: str) -> list[ToolCall]:
        dialect = {"unquoted_keys": True, "string_delims": [[_GEMMA_QUOTE, _GEMMA_QUOTE]]}
        return _calls(text, _only_calls(r"<\|tool_call>call:(?P<name>[\w.-]+)", "<tool_call|>", "json", dialect))

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return f"{self.opening}call:{name}{_as_gemma_writes(arguments)}<tool_call|>"


class QwenXml(CallFormat):
    """Of Qwen3-Coder, Qwen3.5 and Nemotron 3. It marks no types, so a value that is JSON is read as that."""

    opening = "<tool_call>"

    def is_written_by(self, template: str) -> bool:
        return self.opening in template and "<function=" in template

    def read_calls(self, text: str) -> list[ToolCall]:
        parameters = {
            "tag_pattern": r"<parameter=(?P<key>[^<>\n]+)>\n?(?P<value>.*?)(?:\n?</parameter>|\Z)",
            "value_parser": {"name": "json", "args": {"allow_non_json": True}},
        }
        # A call that was cut off would be read with half of its arguments.
        if text.count("<function=") != text.count("</function>"):
            raise ValueError("a call is not closed")
        opening = r"<tool_call>\s*<function=(?P<name>[^<>\n]+)>"
        return _calls(text, _only_calls(opening, "</function>", "xml-inline", parameters))

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in arguments.items()}
        parameters = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
        return f"{self.opening}\n<function={name}>\n{parameters}</function>\n</tool_call>"


class Declared(CallFormat):
    """A model's own: calls are read by its response template, and written by its chat template.

    `special_tokens` are the chat template's variables. `start` opens a call, and `end` closes the turn.
    """

    response_template: dict[str, Any]
    chat_template: str
    special_tokens: dict[str, str]
    start: str
    end: str

    is_structured = True

    @property
    def has_marked_calls(self) -> bool:
        return True

    def call_start(self, text: str) -> int:
        return text.find(self.start)

    def read_calls(self, text: str) -> list[ToolCall]:
        return _calls(text + self.end, self.response_template)

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        call = {"type": "function", "id": "call00000", "function": {"name": name, "arguments": arguments}}
        written = self.split_thinking(self.as_reply({"content": "", "tool_calls": [call]}))[0]
        return (written.partition(self.end)[0] if self.end else written).rpartition(self.thought_close)[2].strip()

    def as_reply(self, message: dict[str, Any]) -> str:
        """What the chat template writes for the message, after the prompt."""
        from transformers.utils.chat_template_utils import render_jinja_template

        def rendered(turns: list[dict[str, Any]], is_prompt: bool) -> str:
            options = {"chat_template": self.chat_template, "add_generation_prompt": is_prompt, **self.special_tokens}
            return str(render_jinja_template([turns], **options)[0][0])

        asked = {"role": "user", "content": "?"}
        whole = rendered([asked, {"role": "assistant", **message}], is_prompt=False)
        pairs = enumerate(zip(whole, rendered([asked], is_prompt=True) + "\0", strict=False))
        shared = next((place for place, (first, second) in pairs if first != second), len(whole))
        # The prompt may go on with another tag than the reply does, such as <think>.
        return whole[len(whole[:shared].removesuffix("<")) :]


def _only_calls(opening: str, closing: str, content: str, options: dict[str, Any]) -> dict[str, Any]:
    calls = {"open_pattern": opening, "close": closing, "repeats": True, "content": content, "content_args": options}
    shape = {"function": {"name": "{name}", "arguments": "{content}"}}
    return {"start_anchor": "\0", "fields": {"tool_calls": calls | {"transform": shape}}}


def _calls(text: str, response_template: dict[str, Any]) -> list[ToolCall]:
    from transformers.utils.chat_parsing import parse_response

    found = parse_response(text, response_template, prefix="").get("tool_calls", [])
    return list(map(call_from, found))


def _as_gemma_writes(value: Any) -> str:
    if isinstance(value, str):
        return f"{_GEMMA_QUOTE}{value}{_GEMMA_QUOTE}"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_as_gemma_writes(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_gemma_writes, value)) + "]"
    return json.dumps(value)
