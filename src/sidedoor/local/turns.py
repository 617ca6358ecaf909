"""Messages as a model's chat template takes them. What it does not take goes into the turns that it does."""

import json
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal

from jinja2 import TemplateError

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.call_formats.base import CallFormat

Turn = dict[str, Any]
Tools = Sequence[dict[str, Any]]

MARK = "\ue000reply\ue000"

# Some templates write today's date, with which the same run would give other replies tomorrow.
_FIXED_DATE = (
    "{% macro strftime_now(format) %}{{ format | replace('%Y', '2025') | replace('%m', '01') | replace('%d', '01')"
    " | replace('%-d', '1') | replace('%b', 'Jan') | replace('%B', 'January') }}{% endmacro %}{{ '' }}"
)
_ASKED: Turn = {"role": "user", "content": "?"}
_OFFER = """You can call these tools:
{tools}

To call one, reply with only this:
{call}
Its result will follow in <tool_response> tags."""


class Turns:
    def __init__(self, tokenizer: Any, call_format: CallFormat) -> None:
        self._tokenizer, self._format = tokenizer, call_format

    def prompt(self, messages: Sequence[Message], tools: Tools, thinking: bool | None, marked: int = -1) -> str:
        """The reply that has the number `marked` is left out, but for a `MARK` within it."""
        options: dict[str, Any] = {} if thinking is None else {"enable_thinking": thinking}
        turns = self._turns(messages, marked)
        if tools and self._place_of_tools == "argument":
            options["tools"] = list(tools)
        elif tools:
            turns = self._offering(tools, turns)
        if not self._takes_system:
            turns = [turn | {"role": "user"} if turn["role"] == "system" else turn for turn in turns]
        if self._place_of_tools == "prompt":
            turns = _alternating(turns)
        try:
            return self._rendered(turns, **options)
        except TemplateError as error:
            raise SidedoorError(f"the chat template of {self._tokenizer.name_or_path} fails: {error}") from error

    def after_an_answer(self) -> str:
        turns = [_ASKED, {"role": "assistant", "content": MARK}]
        return self._rendered(turns, add_generation_prompt=False).partition(MARK)[2]

    def _turns(self, messages: Sequence[Message], marked: int) -> list[Turn]:
        turns: list[Turn] = []
        unanswered: list[Turn] = []
        for number, message in enumerate(messages):
            if message.role == "assistant":
                turns.append(self._reply(message, number, is_marked=number == marked))
                unanswered = list(turns[-1].get("tool_calls", []))
                turns[-1] |= {"tool_calls": unanswered[: self._format.most_calls_a_turn]} if unanswered else {}
            elif message.role == "tool" and self._place_of_tools == "prompt":
                turns.append({"role": "user", "content": f"<tool_response>\n{message.content}\n</tool_response>"})
            elif message.role == "tool" and unanswered:
                call = unanswered.pop(0)
                answering = {"tool_call_id": call["id"], "name": call["function"]["name"]}
                turns.append({"role": "tool", "content": message.content, **answering})
            else:
                turns.append({"role": message.role, "content": message.content})
        return turns

    def _reply(self, message: Message, number: int, is_marked: bool) -> Turn:
        if not self._format.is_structured or self._place_of_tools == "prompt":
            return {"role": "assistant", "content": MARK if is_marked else message.raw or message.content}
        read = self._format.read(message.raw) if message.raw else message
        if not read.calls:
            return {"role": "assistant", "content": MARK if is_marked else read.content}
        calls = [
            {
                "type": "function",
                # Mistral's templates take only ids of nine letters and digits.
                "id": f"c{number:04}{place:04}",
                "function": {
                    "name": call.name or "unknown",
                    "arguments": {"at": MARK} if is_marked else call.arguments,
                },
            }
            for place, call in enumerate(read.calls)
        ]
        return {"role": "assistant", "content": "" if is_marked else read.content, "tool_calls": calls}

    def _offering(self, tools: Tools, turns: list[Turn]) -> list[Turn]:
        system, *rest = turns if turns[0]["role"] == "system" else [{"role": "system", "content": ""}, *turns]
        functions = [tool["function"] for tool in tools]
        if self._place_of_tools == "system":
            return [system | {"tools": json.dumps(functions, ensure_ascii=False)}, *rest]
        offer = _OFFER.format(
            tools="\n".join(json.dumps(function, ensure_ascii=False) for function in functions),
            call=self._format.write_call("TOOL_NAME", {"PARAMETER": "VALUE"}),
        )
        return [system | {"content": f"{system['content']}\n\n{offer}".strip()}, *rest]

    @cached_property
    def _place_of_tools(self) -> Literal["argument", "system", "prompt"]:
        """Phi takes them in a field of the system message. Others drop them without a word."""
        parameters = {"type": "object", "properties": {"text": {"type": "string", "description": "?"}}, "required": []}
        tool = {"type": "function", "function": {"name": MARK, "description": "?", "parameters": parameters}}
        if self._shows_mark([_ASKED], tools=[tool]):
            return "argument"
        return "system" if self._shows_mark([{"role": "system", "content": "", "tools": MARK}, _ASKED]) else "prompt"

    @cached_property
    def _takes_system(self) -> bool:
        return self._shows_mark([{"role": "system", "content": MARK}, _ASKED])

    def _shows_mark(self, turns: list[Turn], **options: Any) -> bool:
        try:
            return MARK in self._rendered(turns, **options)
        except TemplateError:
            return False

    def _rendered(self, turns: list[Turn], **options: Any) -> str:
        template = _FIXED_DATE + self._tokenizer.get_chat_template(tools=options.get("tools"))
        options = {"add_generation_prompt": True, "chat_template": template} | options
        return str(self._tokenizer.apply_chat_template(turns, tokenize=False, **options))


def _alternating(turns: list[Turn]) -> list[Turn]:
    """Many templates refuse two of the user's turns in a row."""
    joined: list[Turn] = []
    for turn in turns:
        if joined and joined[-1]["role"] == turn["role"] == "user":
            turn = turn | {"content": f"{joined.pop()['content']}\n\n{turn['content']}"}
        joined.append(turn)
    return joined
