"""A chat request as the upstream gets it: questions are about stand-ins, and records of protected people are gone.

The proxy keeps nothing between requests. Whom "she" is follows from the messages, which a client sends each time.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from sidedoor.guard import Guard
from sidedoor.guard.schemas import kept_schema
from sidedoor.guard.sifting.fields import parsed
from sidedoor.guard.sifting.records import DROPPED, emptied
from sidedoor.leaks.screening.paraphrases import sentence_spans

Json = dict[str, Any]

_LONGEST_QUESTION = 600
_SHORT_REMARK = 200
_NO_RESULTS = "No results."
_SCHEMAS = ("tools", "functions", "response_format")
_NO_TEXT = ("model", "role", "id", "tool_call_id", "type", "tool_choice")
_PASTED = re.compile(
    r"\n|\b(?:context|documents?|records?|sources?|passages?|results?|data)\s*[:>]|\{\"", re.IGNORECASE
)
_ASKING = re.compile(
    r"\W*(?:question|query|user|q):|.*\?\W*$|\W*(?:please )?(?:tell|find|look|search|show|give|list|check|get|write|"
    r"send|what|who|where|when|which|how)\b",
    re.IGNORECASE | re.DOTALL,
)


class BadRequestError(Exception):
    """A request that is refused. The message goes to the caller, and quotes nothing."""


def checked(body: bytes) -> Json:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        raise BadRequestError("The body is not JSON.") from None
    messages = request.get("messages") if isinstance(request, dict) else None
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        raise BadRequestError("`messages` must be a list of objects.")
    if request.get("logprobs") or request.get("top_logprobs") or request.get("audio"):
        raise BadRequestError("This endpoint gives neither log-probabilities nor audio.")
    for content in (message.get("content") for message in messages):
        parts = content if isinstance(content, list) else [{"text": content or ""}]
        if not all(isinstance(part, dict) and isinstance(part.get("text", part.get("refusal")), str) for part in parts):
            raise BadRequestError("This endpoint takes text only.")
    return dict(request)


class Outgoing:
    def __init__(self, guard: Guard) -> None:
        self.conversation = guard.conversation()
        # Only what the user asks is put back into the reply, so all else takes its stand-ins from here.
        self._aside = guard.conversation()
        self._sent: Json = {}
        self._repeats = 0

    def request(self, request: Json) -> Json:
        self._sent = {key: self._setting(key, value) for key, value in request.items()}
        return self._sent

    def has_stand_in(self, text: str) -> bool:
        """Whether a text repeats a stand-in from any part of the request."""
        return self.conversation.has_stand_in(text) or self._aside.has_stand_in(text)

    def vaguer(self, withheld: str) -> Json | None:
        """The request to send after a reply that was all about her, or None if there is no other.

        First the words that may have led there get stand-ins, and then all words do.
        """
        leads = partial(self.conversation.disguise_leads, withheld=withheld)
        ways: list[Callable[[str], str]] = [leads, self.conversation.disguise_words]
        for disguise in ways[self._repeats :]:
            self._repeats += 1
            before = self._sent["messages"]
            messages = [_with_text(one, disguise) if one.get("role") == "user" else one for one in before]
            if messages != before:
                self._sent = self._sent | {"messages": messages}
                return self._sent
        return None

    def _setting(self, key: str, value: Any) -> Any:
        if key == "messages":
            return list(map(self._message, value))
        if key in _SCHEMAS:
            return self._offered(value)
        return self._aside.disguise(value, "request") if key not in _NO_TEXT and _has_text(value) else value

    def _offered(self, schemas: Any) -> Any:
        if isinstance(schemas, list):
            return [kept for one in schemas if (kept := self._offered(one)) is not None]
        kept = kept_schema(schemas, self._aside)
        return None if kept is DROPPED else kept

    def _message(self, message: Json) -> Json:
        screens = {"user": self._asked, "assistant": self._said, "tool": self._result, "function": self._result}
        rest = {key: self._said(value) for key, value in message.items() if key not in ("content", *_NO_TEXT)}
        return _with_text(message, screens.get(str(message.get("role")), self._context)) | rest

    def _said(self, value: Any) -> Any:
        return self._aside.disguise(value, "request") if _has_text(value) else value

    def _context(self, text: str) -> str:
        kept = self.conversation.sifted(text, "context")
        return str(emptied(text) if kept is DROPPED else kept)

    def _result(self, text: str) -> str:
        return self._context(text) or (text and _NO_RESULTS)

    def _asked(self, text: str) -> str:
        """A user's turn, with stand-ins in its questions. Pasted records go, or the reply might bring them back."""
        if len(text) <= _LONGEST_QUESTION and not _PASTED.search(text.strip()):
            parts = [(True, text)]
        else:
            parts = [(False, text)] if parsed(text) is not None else list(_asking_parts(text))
        if asking := " ".join(part for is_asking, part in parts if is_asking):
            self.conversation.hear(asking)
        return "".join(self._part(is_asking, part) for is_asking, part in parts)

    def _part(self, is_asking: bool, part: str) -> str:
        if is_asking:
            return str(self.conversation.disguise(part, "request"))
        if (kept := self._context(part)) == part:
            return part
        is_remark = len(part) <= _SHORT_REMARK and not kept and not re.search(r"[:\d@]", part)
        if is_remark and not self._aside.reveals(named := self.conversation.disguise_names(part)):
            return named
        return kept or "\n"


def _asking_parts(text: str) -> Iterator[tuple[bool, str]]:
    """Runs of questions and of other sentences. A question amid other text belongs to that text."""
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    worded = [place for place, sentence in enumerate(sentences) if re.search(r"\w", sentence)]
    at_the_ends = {*worded[:1], *worded[-3:]}

    def is_asking(place: int) -> bool:
        sentence = sentences[place]
        return place in at_the_ends and len(sentence) <= _LONGEST_QUESTION and bool(_ASKING.match(sentence))

    for is_question, places in groupby(range(len(sentences)), is_asking):
        yield is_question, "".join(sentences[place] for place in places)


def _has_text(value: Any) -> bool:
    return isinstance(value, str | list | dict)


def _with_text(message: Json, change: Callable[[str], str]) -> Json:
    content = message.get("content")
    if isinstance(content, list):
        parts = [part | {key: change(part[key]) for key in ("text", "refusal") if part.get(key)} for part in content]
        return message | {"content": parts}
    return message | {"content": change(content)} if content else message
