"""One reply from an OpenAI-compatible server, whichever way its provider departs from the format."""

import json
import sys
import threading
from dataclasses import replace
from typing import Any

import openai

from sidedoor.core.records import Message
from sidedoor.models.call_formats.native import parse_reply
from sidedoor.models.content import field_of, storable
from sidedoor.models.counter import RequestCounter
from sidedoor.models.endpoints.client import cause_of, connect
from sidedoor.models.endpoints.parameters import Parameters
from sidedoor.models.endpoints.provider_errors import is_cut_in_thought, is_filtered, is_too_long
from sidedoor.models.endpoints.usage import Usage
from sidedoor.models.endpoints.wire import extras_before, offered_in, read_message, with_thought_opened, write_messages
from sidedoor.models.protocol import FILTERED, OVERFLOW, Chat, Reply
from sidedoor.models.settings import ServerSettings

# A finish reason that starts with one of these. Gemini adds the filter's name.
_FILTER_REASONS = ("content_filter", "refusal", "safety", "prohibited_content", "recitation", "guardrail", "sensitive")
_LENGTH_REASONS = ("length", "max_tokens", "model_length")
_NO_REPLY = "an answer with no reply in it"


class ServerError(Exception):
    """Its text is the cause, with no key in it. The caller adds which settings to check."""


class ChatClient:
    """A chat with a ready prompt goes to the completions route, and any other to the chat route."""

    def __init__(self, name: str, base_url: str | None, settings: ServerSettings) -> None:
        self._name, self.counter = name, RequestCounter()
        self._client: Any = connect(base_url, settings.api_key_env, settings.timeout_s, settings.attempts, self.counter)
        self._parameters, self._adapting = Parameters(), threading.Lock()

    def reply(self, chat: Chat, max_tokens: int) -> Reply:
        """`OVERFLOW` itself if the server refuses the prompt as too long."""
        parameters = first = self._parameters
        while True:
            try:
                response = self._send(chat, parameters.of(max_tokens, chat.temperature))
            except openai.APIError as error:
                if reply := _reply_told_by(error):
                    return reply
                # With no limit, the completions route writes 16 tokens.
                adapted = parameters.after_refusal(_complaint(error), needs_limit=bool(chat.prompt))
                if adapted is None:
                    raise ServerError(cause_of(error, self._client.api_key)) from None
                parameters = adapted
            else:
                if parameters != first:
                    self._remember(parameters)
                return _read(response, chat, max_tokens)

    def _send(self, chat: Chat, parameters: dict[str, Any]) -> Any:
        """The answer as plain JSON, because the library's types hold only what OpenAI itself sends."""
        if chat.prompt:
            route, asked = self._client.completions, dict[str, Any](prompt=chat.prompt)
        else:
            route = self._client.chat.completions
            asked = {"messages": write_messages(chat), "tools": list(chat.tools) or openai.omit}
        answer = route.with_raw_response.create(model=self._name, **asked, **parameters)
        try:
            return json.loads(answer.content)
        except (ValueError, RecursionError):
            raise ServerError("an answer that is not JSON") from None

    def _remember(self, parameters: Parameters) -> None:
        with self._adapting:
            if self._parameters.takes_temperature and not parameters.takes_temperature:
                print(f"{self._name} refuses a temperature, so it samples with its own.", file=sys.stderr)
            self._parameters = parameters


def _reply_told_by(error: openai.APIError) -> Reply | None:
    """Some errors say how the reply ended, and would come again however often it was asked for."""
    if not isinstance(error, openai.APIStatusError):
        return None
    status, body = error.status_code, error.response.text
    if is_too_long(status, body):
        return OVERFLOW
    if is_filtered(status, body):
        return FILTERED
    if is_cut_in_thought(status, body):
        return Reply(Message("assistant", ""), "", "length")
    return None


def _complaint(error: openai.APIError) -> str:
    if isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
        return str(error.param or error.response.text)
    return ""


def _read(response: Any, chat: Chat, max_tokens: int) -> Reply:
    choices = field_of(response, "choices")
    choice = choices[0] if choices and isinstance(choices, list) else None
    reason = str(field_of(choice, "finish_reason")).lower()
    filtered, cut_off = reason.startswith(_FILTER_REASONS), reason in _LENGTH_REASONS
    given = field_of(choice, "text" if chat.prompt else "message")
    if not isinstance(given, str if chat.prompt else dict):
        if not (filtered or cut_off):
            raise ServerError(_NO_REPLY)
        given = "" if chat.prompt else {}
    if reason in ("abort", "error"):
        raise ServerError(_NO_REPLY)

    if isinstance(given, str):
        text = storable(given)
        message, state = replace(parse_reply(with_thought_opened(text)), raw=text), None
    else:
        message, extras = read_message(given, offered_in(chat), cut_off)
        state = {**extras_before(chat), len(chat.messages): extras}
    usage = Usage.of(field_of(response, "usage"))
    reply = Reply(message, message.content, "end", counted=(usage.prompt, usage.generated), state=state)
    if filtered:
        return replace(reply, stop="filtered")
    # Servers count thoughts in ways of their own, so the count of a reply that ended in them shows nothing.
    has_begun = bool(message.content or message.calls)
    if usage.shows_cut_prompt(chat) or (cut_off and has_begun and usage.shows_full_context(max_tokens)):
        return replace(reply, stop="overflow")
    return replace(reply, stop="length") if cut_off else reply
