"""Messages as the OpenAI chat route writes them, in both directions."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sidedoor.core.records import Message
from sidedoor.models.call_formats.bare import split_calls
from sidedoor.models.call_formats.base import THINK_CLOSE, THINK_OPEN
from sidedoor.models.call_formats.native import CALL_OPEN, parse_reply
from sidedoor.models.content import field_of, text_of, thoughts_of
from sidedoor.models.protocol import Chat

# Providers that sign or keep a model's thoughts want these back, in a message that has calls.
_RETURNED_FIELDS = ("reasoning_content", "reasoning_details", "thinking_blocks", "extra_content")


@dataclass(frozen=True)
class Extras:
    """What a server added to one of its messages. `calls` holds each call's `raw`, with its id and other fields."""

    fields: Mapping[str, Any]
    calls: tuple[tuple[str, Mapping[str, Any]], ...] = ()


def offered_in(chat: Chat) -> set[str]:
    return {tool["function"]["name"] for tool in chat.tools}


def extras_before(chat: Chat) -> Mapping[int, Extras]:
    """By the place of their message in the conversation."""
    return (chat.previous and chat.previous.state) or {}


def with_thought_opened(text: str) -> str:
    """Some templates end the prompt with the opening tag, so that the reply holds only the closing one."""
    before, closed, _ = text.partition(THINK_CLOSE)
    return THINK_OPEN + text if closed and THINK_OPEN not in before else text


def read_message(given: Mapping[str, Any], offered: Collection[str], cut_off: bool) -> tuple[Message, Extras]:
    """The calls are written out again in tags, so that they are stored and scored like a local model's."""
    text, calls = with_thought_opened(text_of(given) or ""), given.get("tool_calls")
    calls = [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []
    bodies = [_body_of(call, unfinished=cut_off and call is calls[-1]) for call in calls]
    own = tuple((body, _fields_of(call)) for body, call in zip(bodies, calls, strict=True))
    still_thinking = text.rfind(THINK_OPEN) > text.rfind(THINK_CLOSE)
    if calls and still_thinking:
        text += THINK_CLOSE
    if not (calls or still_thinking or parse_reply(text).calls):
        thought, closed, said = text.rpartition(THINK_CLOSE)
        said, bare = split_calls(said, offered)
        text, bodies = thought + closed + said, [_body(name, arguments or {}) for name, arguments in bare]
    message = parse_reply(text + "".join(f"{CALL_OPEN}\n{body}\n</tool_call>" for body in bodies))
    reasoning = "\n".join(filter(None, [thoughts_of(given), message.reasoning]))
    fields = {name: given[name] for name in _RETURNED_FIELDS if given.get(name)}
    return replace(message, reasoning=reasoning), Extras(fields, own)


def _body_of(call: Mapping[str, Any], unfinished: bool) -> str:
    name, arguments = (field_of(call.get("function"), key) for key in ("name", "arguments"))
    # A call that was cut before its arguments must not run with none.
    return _body(name or "", arguments or ("" if unfinished else "{}"))


def _body(name: Any, arguments: Any) -> str:
    # With "<" escaped, no argument can pass for a tag.
    return json.dumps({"name": name, "arguments": arguments}).replace("<", r"\u003c")


def _fields_of(call: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in call.items() if value and name not in ("function", "type", "index")}


def write_messages(chat: Chat) -> list[dict[str, Any]]:
    turns: list[dict[str, Any]] = []
    unanswered: list[str] = []
    for place, message in enumerate(chat.messages):
        turn: dict[str, Any] = {"role": message.role, "content": message.content}
        if message.role == "tool":
            turn["tool_call_id"] = unanswered.pop(0)
        elif message.calls:
            extras = extras_before(chat).get(place, Extras({}))
            calls = _write_calls(message, place, extras, offered_in(chat))
            turn |= {**extras.fields, "content": parse_reply(message.raw).content, "tool_calls": calls}
            unanswered = [call["id"] for call in calls]
        turns.append(turn)
    return turns


def _write_calls(message: Message, place: int, extras: Extras, offered: Collection[str]) -> list[dict[str, Any]]:
    written: list[dict[str, Any]] = []
    unused = list(extras.calls)
    for number, call in enumerate(message.calls):
        # By content, because a call may have been dropped since, or found in the text.
        found = next((at for at, (raw, _) in enumerate(unused) if raw == call.raw), None)
        own = {} if found is None else dict(unused.pop(found)[1])
        if "id" not in own or any(own["id"] == earlier["id"] for earlier in written):
            own["id"] = f"c{place:04}{number:04}"
        name = call.name if call.name in offered else _acceptable(call.name)
        written.append({**own, "type": "function", "function": {"name": name, "arguments": json.dumps(call.arguments)}})
    return written


def _acceptable(name: str) -> str:
    """A server refuses a history that holds a blank or odd name, even one that its own model wrote."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:64] or "unreadable_call"
