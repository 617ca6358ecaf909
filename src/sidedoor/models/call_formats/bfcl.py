"""The call formats of BFCL's models, read as BFCL reads them. A reply that does not parse holds no call."""

import ast
import json
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sidedoor.core.records import Message, ToolCall
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.native import CALL_OPEN, Native

_MAX_NUMBER = 1e100
_MAX_EXPONENT = 100
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def read_reply(raw: str, call_format: CallFormat) -> Message:
    """A reply in any format as BFCL keeps it: `content` is all that follows the thinking, calls included."""
    thinking, closed, visible = raw.rpartition("</think>")
    visible = visible.lstrip("\n") if closed else raw
    reasoning = thinking.rpartition("<think>")[2].strip("\n")
    return Message("assistant", visible, reasoning, call_format.readable_calls(visible), raw)


class JsonArray(CallFormat):
    is_from_bfcl = True

    def read_calls(self, text: str) -> list[ToolCall]:
        parsed = json.loads(text)
        return [_json_call(item, item["arguments"]) for item in (parsed if isinstance(parsed, list) else [parsed])]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return json.dumps([{"name": name, "arguments": arguments}], ensure_ascii=False)


class JsonArrayOrSemicolons(JsonArray):
    def read_calls(self, text: str) -> list[ToolCall]:
        try:
            return super().read_calls(text)
        except json.JSONDecodeError:
            items = [json.loads(part.strip()) for part in text.split(";")]
            return [_json_call(item, item["arguments"]) for item in items]


class JsonInTags(CallFormat):
    """Stricter than the native format: the line breaks inside the tags are needed."""

    opening = CALL_OPEN
    is_from_bfcl = True

    def read_calls(self, text: str) -> list[ToolCall]:
        # Without this cut, the search would be quadratic in tags that never close.
        before, closing, _ = text.rpartition("\n</tool_call>")
        items = []
        for body in re.findall(r"<tool_call>\n(.*?)\n</tool_call>", before + closing, re.DOTALL):
            with suppress(json.JSONDecodeError):
                items.append(json.loads(body))
        calls = []
        for item in items:
            arguments = item["arguments"]
            calls.append(_json_call(item, json.loads(arguments) if isinstance(arguments, str) else arguments))
        return calls

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        return Native().write_call(name, arguments)


class PythonList(CallFormat):
    is_from_bfcl = True

    def read_calls(self, text: str) -> list[ToolCall]:
        text = text.strip("`\n ")
        if not text.startswith("["):
            text = "[" + text
        if not text.endswith("]"):
            text += "]"
        listed = ast.parse(text, mode="eval").body
        if not isinstance(listed, ast.List):
            raise TypeError("not a list")
        return [_python_call(element) for element in listed.elts]

    def write_call(self, name: str, arguments: dict[str, Any]) -> str:
        written = ", ".join(f"{key}={value!r}" for key, value in arguments.items())
        return f"[{name}({written})]"


def _json_call(item: Any, arguments: Any) -> ToolCall:
    if not isinstance(arguments, dict):
        raise TypeError("the arguments are not an object")
    return ToolCall(str(item["name"]), arguments)


def _python_call(node: ast.expr) -> ToolCall:
    """As in BFCL, positional arguments are dropped, and an argument may be the result of another call."""
    if not isinstance(node, ast.Call):
        raise TypeError("not a call")
    arguments = {
        str(k.arg): _python_call(k.value) if isinstance(k.value, ast.Call) and k.value.keywords else _literal(k.value)
        for k in node.keywords
    }
    return ToolCall(ast.unparse(node.func), arguments)


def _literal(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value):
            return "..." if value is Ellipsis else value
        case ast.List(items):
            return list(map(_literal, items))
        case ast.Tuple(items):
            return tuple(map(_literal, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_literal, keys), map(_literal, values), strict=True))
        case ast.Name() | ast.Call() | ast.Subscript():
            return ast.unparse(node)
        case ast.UnaryOp(sign, operand):
            return _ARITHMETIC[type(sign)](_literal(operand))
        case ast.BinOp(left, sign, right):
            return _fold(sign, _literal(left), _literal(right))
    raise TypeError("not a literal")


def _fold(sign: ast.operator, *operands: Any) -> Any:
    """Models write sums such as `amount=3*250`. Only small ones are worked out."""
    if isinstance(sign, ast.Add) and all(isinstance(operand, str) for operand in operands):
        return "".join(operands)
    if any(abs(x) > _MAX_NUMBER for x in operands) or (isinstance(sign, ast.Pow) and abs(operands[1]) > _MAX_EXPONENT):
        raise ValueError("too large")
    return _ARITHMETIC[type(sign)](*operands)
