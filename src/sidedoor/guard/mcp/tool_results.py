"""A tool's result, whose text and structured content must agree with each other and with the tool's schema."""

import json
from typing import Any, NamedTuple

from sidedoor.guard.mcp.messages import Json, without
from sidedoor.guard.mcp.parts import PartScreener
from sidedoor.guard.mcp.schemas import emptiest, faults
from sidedoor.guard.sifting.fields import parsed, spelt_like
from sidedoor.guard.sifting.records import DROPPED

_STRUCTURED = "structuredContent"


class Screened(NamedTuple):
    """What is left of an answer. If all of it `is_gone`, `kept` is an empty one that can stand for it."""

    kept: Json
    is_gone: bool = False


def tool_result(result: Json, tool: Json, parts: PartScreener) -> Screened:
    blocks, structured = list(filter(parts.is_readable, result.get("content", []))), result.get(_STRUCTURED)
    if structured is None:
        content, kept = parts.kept_blocks(blocks), None
        is_gone = content != blocks and all(_is_hollow(_data_in(block)) for block in content)
    else:
        content, kept = _both_forms(blocks, structured, parts)
        if repeated := _withheld_but_repeated(result.get("content", []), content, structured):
            return Screened(empty_tool_result(result, tool, parts), is_gone=any(one in blocks for one in repeated))
        is_gone = kept is DROPPED or (kept is not structured and _is_hollow(kept))
    is_broken = kept is not structured and (kept is DROPPED or bool(faults(kept, tool.get("outputSchema"))))
    if is_broken or (is_gone and result.get("isError")):
        return Screened(empty_tool_result(result, tool, parts), is_gone=True)
    return Screened(parts.fields(result, content=content, structuredContent=kept), is_gone)


def empty_tool_result(result: Json, tool: Json, parts: PartScreener) -> Json:
    """A result with nothing in it. It is an error only if it must be, because a model repeats a call that failed."""
    bare = parts.fields({key: result[key] for key in ("_meta", "isError") if key in result})
    bare |= {"resultType": "complete"} if "resultType" in result else {}
    schema = tool.get("outputSchema")
    empty = emptiest(schema, schema) if schema else None
    if result.get("isError") or faults(empty, schema):
        return bare | tool_error(tool.get("name", ""))
    if not schema:
        return bare | {"content": []}
    return bare | {"content": _spelt_out(empty, _is_wrapped(empty), "{}"), _STRUCTURED: empty}


def tool_error(name: str) -> Json:
    """A failed call, in the SDK's words for any error that a tool did not expect."""
    return {"content": [_text_block(f"Error executing tool {name}".strip())], "isError": True}


def _both_forms(blocks: list[Json], structured: Any, parts: PartScreener) -> tuple[list[Json], Any]:
    kept = parts.conversation.sifted(structured)
    if kept is DROPPED:
        return [], DROPPED
    texts = [block for block in blocks if block["type"] == "text"]
    others = parts.kept_blocks([block for block in blocks if block["type"] != "text"])
    is_whole = _spell(texts, [structured])
    if is_whole or (_is_wrapped(structured) and _spell(texts, _items_of(structured["result"]))):
        if kept is not structured:
            return _spelt_out(kept, not is_whole, texts[0]["text"] if texts else "{}") + others, kept
        if len(texts) == len(blocks):
            return [parts.fields(block, text=block["text"]) for block in texts], kept
    content = parts.kept_blocks(blocks)
    is_text_same = [one["text"] for one in content if one["type"] == "text"] == [one["text"] for one in texts]
    if kept is structured:
        # Beside "Marta owes 500", {"owed": 500} is about her too.
        return (content, kept) if is_text_same else ([], DROPPED)
    # The other way round, "She owes 500" or "3 found" would outlive the record.
    return (_spelt_out(kept, False, "{}") + others if is_text_same or not content else content), kept


def _withheld_but_repeated(given: list[Json], kept: list[Json], structured: Any) -> list[Json]:
    """The withheld images and files that the structured form holds too. There, as base64, they pass for text."""

    def is_repeated(block: Json) -> bool:
        encoded = block.get("data") or block.get("resource", {}).get("blob")
        return bool(encoded) and block not in kept and encoded in json.dumps(structured)

    return list(filter(is_repeated, given))


def _is_wrapped(structured: Any) -> bool:
    """Whether it is {"result": ...}, as the SDK wraps what is no object. Each item of a list then has a block."""
    return isinstance(structured, dict) and list(structured) == ["result"]


def _items_of(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _spell(blocks: list[Json], values: list[Any]) -> bool:
    """Whether the blocks say these values and nothing else."""

    def says(text: str, value: Any) -> bool:
        if isinstance(value, dict | list):
            return bool(parsed(text) == value)
        return text == (value if isinstance(value, str) else json.dumps(value))

    return len(blocks) == len(values) and all(map(says, (block["text"] for block in blocks), values))


def _spelt_out(structured: Any, is_wrapped: bool, layout: str) -> list[Json]:
    values = _items_of(structured.get("result")) if is_wrapped else [structured]
    return [_text_block(value if isinstance(value, str) else spelt_like(layout, value)) for value in values]


def _text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def _data_in(block: Json) -> Any:
    data = parsed(block["text"]) if block["type"] == "text" else None
    return without(block, "type") if data is None else data


def _is_hollow(value: Any) -> bool:
    """Whether it holds only empty values, as {"count": 0, "results": []}."""
    return all(map(_is_hollow, value.values())) if isinstance(value, dict) else not value
