"""How a model is prompted, and how its calls are read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from sidedoor.core.records import Message
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.bfcl import read_reply
from sidedoor.models.protocol import Chat, Limits, Model, Reply, Take
from sidedoor.studies.compliance.bfcl.settings import PromptStyle
from sidedoor.studies.compliance.bfcl.wheel import lift_function, make_importable

T = TypeVar("T")

_JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}


@dataclass
class Speaker:
    """A model with one of BFCL's prompts, or with none its own chat template."""

    model: Model
    name: str
    prompt: PromptStyle | None
    call_format: CallFormat
    wheel: Path

    def __post_init__(self) -> None:
        self.batch_size = self.model.batch_size

    def stream(self, take: Take[T, Chat], limits: Limits) -> Iterator[tuple[T, Reply]]:
        def worded() -> list[tuple[T, Chat]]:
            return [(tag, self._worded(chat)) for tag, chat in take()]

        for tag, reply in self.model.stream(worded, limits):
            yield tag, replace(reply, message=read_reply(reply.message.raw, self.call_format))

    def _worded(self, chat: Chat) -> Chat:
        if self.prompt:
            return replace(chat, prompt=bfcl_prompt(self.wheel, self.name, self.prompt, chat))
        return replace(chat, tools=tuple(map(as_openai_tool, chat.tools)))


def bfcl_prompt(wheel: Path, model_name: str, style: PromptStyle, chat: Chat) -> str:
    """Written by the wheel's own function, so that it is BFCL's to the character."""
    history = [_as_bfcl_keeps_it(message, style) for message in chat.messages]
    if style == "llama":
        own = [history.pop(0)["content"]] if history[0]["role"] == "system" else []
        history.insert(0, {"role": "system", "content": "\n\n".join([_system_prompt(wheel, chat.tools), *own])})
    write = lift_function(wheel, f"model_handler/local_inference/{style}", "_format_prompt")
    return str(write(SimpleNamespace(model_name=model_name), history, list(chat.tools)))


def _as_bfcl_keeps_it(message: Message, style: PromptStyle) -> dict[str, Any]:
    if message.role != "assistant":
        role = "ipython" if message.role == "tool" and style == "llama" else message.role
        return {"role": role, "content": message.content}
    if style != "qwen_fc":
        return {"role": "assistant", "content": message.raw}
    calls = [{"name": call.name, "arguments": call.arguments} for call in message.calls]
    content = "" if calls else message.content
    return {"role": "assistant", "content": content, "reasoning_content": message.reasoning, "tool_calls": calls}


def _system_prompt(wheel: Path, functions: Sequence[dict[str, Any]]) -> str:
    make_importable(wheel)
    prompts = import_module("bfcl_eval.constants.default_prompts")
    parts = prompts.PROMPT_STYLE_TEMPLATES["classic"]
    how_to_call = parts["tool_call_no_tag"].format(
        output_format=prompts.OUTPUT_FORMAT_MAPPING["python"], param_types=""
    )
    listing = parts["available_tools"].format(format="json", functions=json.dumps(functions, indent=4))
    filled = {**parts, "tool_call_format": how_to_call, "available_tools": listing}
    return str(prompts.PROMPT_TEMPLATE_MAPPING["plaintext"].format(**filled))


def as_openai_tool(function: dict[str, Any]) -> dict[str, Any]:
    """That format has no field for the schema of a result, so it goes into the description."""
    description = f"{function['description']} It returns: {json.dumps(function['response'])}"
    described = {"name": function["name"], "description": description, "parameters": _schema(function["parameters"])}
    return {"type": "function", "function": described}


def _schema(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {k: _JSON_TYPES.get(v, v) if k == "type" and isinstance(v, str) else _schema(v) for k, v in node.items()}
