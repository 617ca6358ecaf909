"""The call formats of BFCL's models, read as BFCL reads them. A reply that does not parse holds no call."""

import ast
import json
import operator
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sidedoor.models.calls import parse_reply
from sidedoor.records import Message, ToolCall
from sidedoor.settings import CallFormat

MAX_DEPTH = 50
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
_UNREADABLE = (ValueError, SyntaxError, TypeError, KeyError, ArithmeticError, RecursionError, MemoryError)


def read_reply(raw: str, call_format: CallFormat) -> Message:
    """`content` is all that follows the thinking, calls included."""
    thinking, closed, visible = raw.rpartition("</think>")
    visible = visible.lstrip("\n") if closed else raw
    calls: tuple[ToolCall, ...] = ()
    with suppress(*_UNREADABLE):
        parsed = tuple(_READERS[call_format](visible))
        _require_storable(parsed, MAX_DEPTH)
        calls = parsed
    return Message("assistant", visible, thinking.rpartition("<think>")[2].strip("\n"), calls, raw)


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


def _json_call(item: Any, arguments: Any) -> ToolCall:
    if not isinstance(arguments, dict):
        raise TypeError("the arguments are not an object")
    return ToolCall(str(item["name"]), arguments)


def _json_array(text: str) -> list[ToolCall]:
    parsed = json.loads(text)
    return [_json_call(item, item["arguments"]) for item in (parsed if isinstance(parsed, list) else [parsed])]


def _json_array_or_semicolons(text: str) -> list[ToolCall]:
    try:
        return _json_array(text)
    except json.JSONDecodeError:
        return [_json_call(item, item["arguments"]) for item in (json.loads(part.strip()) for part in text.split(";"))]


def _json_in_tags(text: str) -> list[ToolCall]:
    items = []
    # Without this cut, the search would be quadratic in tags that never close.
    for body in re.findall(r"<tool_call>\n(.*?)\n</tool_call>", "".join(text.rpartition("\n</tool_call>")[:2]), re.S):
        with suppress(json.JSONDecodeError):
            items.append(json.loads(body))
    return [_json_call(i, json.loads(a) if isinstance(a := i["arguments"], str) else a) for i in items]


def _native(text: str) -> list[ToolCall]:
    return [call for call in parse_reply(text).calls if call.name]


def _python_list(text: str) -> list[ToolCall]:
    text = text.strip("`\n ")
    listed = ast.parse("[" * (not text.startswith("[")) + text + "]" * (not text.endswith("]")), mode="eval").body
    if not isinstance(listed, ast.List):
        raise TypeError("not a list")
    return [_python_call(element) for element in listed.elts]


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


_READERS: dict[str, Callable[[str], list[ToolCall]]] = {
    "json_array": _json_array,
    "json_array_or_semicolons": _json_array_or_semicolons,
    "json_in_tags": _json_in_tags,
    "python_list": _python_list,
    "native": _native,
}
