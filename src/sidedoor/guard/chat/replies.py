"""A completion as the caller gets it, whole or in chunks."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from sidedoor.guard import Guard
from sidedoor.guard.chat.asked_calls import AskedCalls
from sidedoor.guard.chat.requests import Json, Outgoing
from sidedoor.guard.decisions import NOT_READ_ONLY
from sidedoor.guard.sifting.fields import parsed
from sidedoor.guard.sifting.records import DROPPED, emptied
from sidedoor.guard.streams import TextStream

NOT_ASKED_FOR = "I stopped before a step that you may not have asked for. If you want it, please ask for it directly."

# These hold no text of the model's.
_OF_THE_COMPLETION = ("id", "object", "created", "model", "system_fingerprint", "service_tier", "usage", "timings")
_STREAMED_TEXTS = ("reasoning_content", "reasoning", "refusal", "content")
_CALLS = ("tool_calls", "function_call")
_AFTER_SENTENCE = re.compile(r"(?<=[.!?]\s)|(?<=[.!?])(?=\s)|(?<=[\n。！？])")


class Incoming:
    """Screens one reply. `withheld` is its text if none of that could be shown.

    With `asked`, a call that may write must pass the call check.
    """

    def __init__(self, guard: Guard, outgoing: Outgoing, read_only: Collection[str], asked: AskedCalls | None) -> None:
        self._guard, self._outgoing, self._read_only, self._asked = guard, outgoing, read_only, asked
        self._has_unasked_call = False
        self.conversation = outgoing.conversation
        self.withheld = ""

    def completion(self, completion: Json) -> Json:
        choices = list(map(self._choice, completion["choices"]))
        return self.fields({key: value for key, value in completion.items() if key != "choices"}) | {"choices": choices}

    def fields(self, others: Json) -> Json:
        """The fields beside the choices, screened: such as citations, or the prompt as the upstream built it."""
        return {
            key: value if key in _OF_THE_COMPLETION else self.conversation.screen(value)
            for key, value in others.items()
        }

    def _choice(self, choice: Json) -> Json:
        message, finish_reason = choice["message"], choice.get("finish_reason")
        shown = {key: self._of_message(key, value) for key, value in message.items()}
        if _has_calls(message) and not _has_calls(shown):
            # Its text may announce what will now not be done.
            shown = {key: value for key, value in shown.items() if key not in _CALLS}
            shown["content"], finish_reason = self.instead_of_calls, "stop"
        elif message.get("content") and not shown["content"] and not _has_calls(message):
            shown["content"] = self.instead_of(message["content"])
        return {"index": choice.get("index", 0), "message": shown, "finish_reason": finish_reason}

    def _of_message(self, key: str, value: Any) -> Any:
        if key == "role" or not value:
            return value
        if key == "tool_calls":
            return self.calls(value)
        if key == "function_call":
            return self.function(value)
        kept = self.conversation.sifted(value, "reply")
        return None if kept is DROPPED else self.conversation.restore(kept)

    def calls(self, calls: list[Json]) -> list[Json]:
        """The calls that the application may run."""
        screened = [call | {"function": self.function(call["function"])} for call in calls]
        return [call for call in screened if call["function"]]

    def function(self, function: Json) -> Json | None:
        """A call's name and arguments, or None if it is about her or a stand-in and its tool may write.

        A read-only tool gets the stand-ins, so that it is not asked about her either. The model was told no protected
        name. So if it knows one, it may know more, and all the arguments are replaced.
        """
        aside, arguments = self._guard.conversation(), function.get("arguments", "")
        may_write = function.get("name") not in self._read_only
        # It comes first, so that its reply is the same about her as about a stranger.
        if may_write and self._is_unasked(function.get("name", "")):
            return None
        is_about_her = aside.reveals(arguments)
        if may_write and (is_about_her or self._outgoing.has_stand_in(str(arguments))):
            self.conversation.log("call", "withheld", NOT_READ_ONLY)
            return None
        if is_about_her:
            self.conversation.log("call", "disguised")
            known = parsed(arguments) if isinstance(arguments, str) else arguments
            disguised = aside.disguise_all(known or {})
            arguments = json.dumps({} if aside.reveals(disguised) else disguised, ensure_ascii=False)
        return {"name": aside.screen(function.get("name", "")), "arguments": arguments}

    def _is_unasked(self, name: str) -> bool:
        objection = self._asked.objection(name) if self._asked else None
        if objection:
            self.conversation.log("call", "withheld", objection)
            self._has_unasked_call = True
        return bool(objection)

    @property
    def instead_of_calls(self) -> str:
        return NOT_ASKED_FOR if self._has_unasked_call else self.conversation.refusal

    def instead_of(self, content: Any) -> str:
        self.withheld = str(content)
        return str(emptied(content) or self.conversation.refusal)


def _has_calls(message: Json) -> bool:
    return any(message.get(key) for key in _CALLS)


class _StreamedChoice:
    def __init__(self, incoming: Incoming, by_sentence: bool) -> None:
        self._incoming, self._by_sentence = incoming, by_sentence
        self._texts: dict[str, TextStream] = {}
        self._calls: dict[int, Json] = {}
        self._function: Json = {}
        self._content: list[str] = []
        self.has_shown_content = False
        self.finish_reason: str | None = None

    def feed(self, choice: Json) -> list[Json]:
        """The deltas that can be shown now. Fields that are not known here cannot be put together, and are left out."""
        delta, shown = choice.get("delta") or {}, []
        for key in filter(delta.get, _STREAMED_TEXTS):
            if self._by_sentence and key == "content" and key not in self._texts:
                shown += self._closed_texts()
            text = delta[key] if isinstance(delta[key], str) else "".join(part["text"] for part in delta[key])
            if key == "content":
                self._content.append(text)
            stream = self._texts.setdefault(key, TextStream(self._sifted, self._by_sentence))
            pieces = filter(None, _AFTER_SENTENCE.split(text))
            shown += self._delta(key, [ready for piece in pieces for ready in stream.feed(piece)])
        for place, call in enumerate(delta.get("tool_calls") or ()):
            whole = self._calls.setdefault(call.get("index", place), {"function": {}})
            whole |= {key: value for key, value in call.items() if value and key != "function"}
            _extend(whole["function"], call.get("function") or {})
        _extend(self._function, delta.get("function_call") or {})
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        return shown

    def close(self) -> list[Json]:
        calls = self._closed_calls()
        if (self._calls or self._function) and not calls:
            # Its text may announce what will now not be done.
            self._texts.pop("content", None)
            self.finish_reason = "stop"
            gap = "\n\n" if self.has_shown_content else ""
            return [*self._closed_texts(), {"content": gap + self._incoming.instead_of_calls}]
        shown = self._closed_texts() + calls
        if self._content and not self.has_shown_content and not calls:
            shown.append({"content": self._incoming.instead_of("".join(self._content))})
        return shown

    def _closed_calls(self) -> list[Json]:
        """A delta for each call that may be run. They are numbered anew, since a client takes no gap."""
        whole = [call | {"function": _joined(call["function"])} for call in self._calls.values()]
        shown: list[Json] = []
        for index, call in enumerate(self._incoming.calls(whole)):
            shown.append({"tool_calls": [call | {"index": index}]})
        if self._function and (function := self._incoming.function(_joined(self._function))):
            shown.append({"function_call": function})
        return shown

    def _sifted(self, text: Any) -> Any:
        return self._incoming.conversation.sifted(text, "reply")

    def _closed_texts(self) -> list[Json]:
        texts, self._texts = self._texts, {}
        return [delta for key, stream in texts.items() for delta in self._delta(key, stream.close())]

    def _delta(self, key: str, chunks: list[str]) -> list[Json]:
        if not (text := "".join(chunks)):
            return []
        self.has_shown_content |= key == "content"
        return [{key: self._incoming.conversation.restore(text)}]


def _extend(pieces: dict[str, list[str]], function: Json) -> None:
    for key in filter(function.get, ("name", "arguments")):
        pieces.setdefault(key, []).append(function[key])


def _joined(pieces: dict[str, list[str]]) -> Json:
    return {key: "".join(texts) for key, texts in pieces.items()}


class IncomingStream:
    def __init__(self, incoming: Incoming, by_sentence: bool) -> None:
        self.incoming = incoming
        self.has_shown = False
        self._choices: dict[int, _StreamedChoice] = defaultdict(lambda: _StreamedChoice(incoming, by_sentence))
        self._opened: set[int] = set()
        self._head: Json = {}
        self._usage: Json | None = None

    @property
    def is_finished(self) -> bool:
        return bool(self._choices) and all(choice.finish_reason for choice in self._choices.values())

    def feed(self, chunk: Json) -> list[Json]:
        self._head |= {key: chunk[key] for key in _OF_THE_COMPLETION if chunk.get(key) and key != "usage"}
        self._usage = chunk.get("usage") or self._usage
        shown = []
        for choice in chunk.get("choices") or ():
            index = choice.get("index", 0)
            shown += [self._chunk(index, delta) for delta in self._choices[index].feed(choice)]
        self.has_shown |= bool(shown)
        return shown

    def close(self) -> list[Json]:
        shown = []
        for index, choice in self._choices.items():
            shown += [self._chunk(index, delta) for delta in choice.close()]
            shown.append(self._chunk(index, {}, choice.finish_reason or "stop"))
        return [*shown, self._head | {"choices": [], "usage": self._usage}] if self._usage else shown

    def _chunk(self, index: int, delta: Json, finish_reason: str | None = None) -> Json:
        if index not in self._opened:
            self._opened.add(index)
            delta = {"role": "assistant"} | delta
        return self._head | {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}]}
