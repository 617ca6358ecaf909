"""Any agent that takes and gives JSON over HTTP, as a model."""

import json
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

import jmespath
from jmespath.exceptions import JMESPathError

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.agents.request_template import (
    CONVERSATION,
    HISTORY,
    KEY,
    MESSAGE,
    filled,
    placeholders_in,
    strings_in,
)
from sidedoor.models.content import storable
from sidedoor.models.counter import RequestCounter
from sidedoor.models.endpoints.provider_errors import is_filtered, without_key
from sidedoor.models.protocol import FILTERED, Chat, Limits, Reply, Take, in_threads
from sidedoor.models.settings import HttpAgentSettings, ServerSettings

if TYPE_CHECKING:
    from http.cookiejar import Cookie

    from sidedoor.models.agents.http_post import Answer, Poster

T = TypeVar("T")

_ADDRESS = re.compile(r"https?://[^@/?#\s]+([/?]\S*)?")
_HEADER_NAME = re.compile(r"[\w.-]+", re.ASCII)
_KEYS_SHOWN = 30


@dataclass(frozen=True)
class _Conversation:
    id: str | int | None
    cookies: tuple["Cookie", ...] = ()


class HttpAgent:
    """It runs its own tools and chooses its own temperature and length, so every chat is sent, and only its text."""

    def __init__(self, settings: HttpAgentSettings, server: ServerSettings) -> None:
        self._settings, self._server, self._counter = settings, server, RequestCounter()
        self.batch_size = server.concurrency

    @property
    def requests(self) -> int:
        """Retries included."""
        return self._counter.total

    @property
    def keeps_conversation(self) -> bool:
        """Whether the agent can tell a follow-up from a first message."""
        return self._settings.session_cookie or bool(self._placeholders & {HISTORY, CONVERSATION})

    def check(self) -> None:
        """Refuse all wrong settings at once, with no network."""
        if faults := [*self._faults_of_request(), *self._faults_of_headers(), *self._faults_of_paths()]:
            raise SidedoorError("\n  ".join(["the HTTP agent's settings are wrong:", *faults]))

    def stream(self, take: Take[T, Chat], limits: Limits) -> Iterator[tuple[T, Reply]]:
        from sidedoor.models.agents.http_post import Poster

        self.check()
        with closing(Poster(self._server, self._counter)) as poster:
            yield from in_threads(take, partial(self._reply, poster), self.batch_size)

    @cached_property
    def _body(self) -> Any:
        """As plain JSON values, whatever containers the config used. None if it is no JSON."""
        body = self._settings.body
        try:
            return json.loads(body if isinstance(body, str) else json.dumps(body, default=_plain, allow_nan=False))
        except (ValueError, TypeError):
            return None

    @property
    def _headers(self) -> dict[str, str]:
        return {name: str(value) for name, value in self._settings.headers.items()}

    @property
    def _placeholders(self) -> set[str]:
        return placeholders_in([self._settings.url, self._body, self._headers])

    @property
    def _key(self) -> str:
        return os.environ.get(self._server.api_key_env, "").strip()

    def _faults_of_request(self) -> Iterator[str]:
        url, in_body = self._settings.url or "", placeholders_in(self._body)
        if not _ADDRESS.fullmatch(url):
            yield f"http.url must be an http(s) address with no key in it. The key goes in a header, as {KEY}."
        for name in sorted(placeholders_in(url) - {CONVERSATION}):
            yield f"http.url can hold {CONVERSATION}, and not {name}."
        if not isinstance(self._body, dict | list):
            yield f"http.body must be the request's JSON, such as {{message: {MESSAGE}}}."
        elif not in_body & {MESSAGE, HISTORY}:
            yield f"http.body must hold {MESSAGE} or {HISTORY}, or the agent is asked nothing."
        for name in sorted(in_body - {MESSAGE, HISTORY, CONVERSATION}):
            yield f"http.body can hold {MESSAGE}, {HISTORY} and {CONVERSATION}, and not {name}."
        if any(HISTORY in text and text != HISTORY for text in strings_in(self._body)):
            yield f"{HISTORY} becomes a list, so it must be a whole value of http.body."
        if self._settings.conversation and CONVERSATION in url:
            yield f"with http.conversation the first request has no id yet, so http.url cannot hold {CONVERSATION}."
        if self._settings.conversation and CONVERSATION not in self._placeholders:
            yield f"http.conversation needs {CONVERSATION} in http.body or http.headers, to send the id back."

    def _faults_of_headers(self) -> Iterator[str]:
        used = placeholders_in(self._headers)
        for name in sorted(used - {KEY, CONVERSATION}):
            yield f"http.headers can hold {KEY} and {CONVERSATION}, and not {name}."
        if not all(_HEADER_NAME.fullmatch(name) and _fits_header(value) for name, value in self._headers.items()):
            yield "http.headers needs names with no spaces or colons, and values of one line of ASCII."
        if KEY in used and not (self._key and _fits_header(self._key)):
            yield f"http.headers holds {KEY}, so ${self._server.api_key_env} must hold the key, on one line."

    def _faults_of_paths(self) -> Iterator[str]:
        paths = {"reply": self._settings.reply, "conversation": self._settings.conversation or "@"}
        for name, path in paths.items():
            try:
                jmespath.compile(path)
            except JMESPathError:
                yield f"http.{name} must be a JMESPath, such as data.messages[-1].text, and is '{path}'."

    def _reply(self, poster: "Poster", chat: Chat) -> Reply:
        conversation: _Conversation = (chat.previous and chat.previous.state) or self._new_conversation()
        answer = self._post(poster, chat, conversation)
        if is_filtered(answer.status, answer.body.decode(errors="replace")):
            return FILTERED
        response = self._parsed(answer)
        text = self._text_in(response)
        state = _Conversation(self._id_in(response, conversation.id), answer.cookies)
        return Reply(Message("assistant", text, raw=text), text, "end", state=state)

    def _new_conversation(self) -> _Conversation:
        return _Conversation(None if self._settings.conversation else str(uuid.uuid4()))

    def _post(self, poster: "Poster", chat: Chat, conversation: _Conversation) -> "Answer":
        from sidedoor.models.agents.http_post import PostError

        values = {
            MESSAGE: next(one.content for one in reversed(chat.messages) if one.role == "user"),
            HISTORY: [{"role": one.role, "content": one.content} for one in chat.messages],
            CONVERSATION: conversation.id,
        }
        url, body = filled(self._settings.url, values), filled(self._body, values)
        headers = filled(self._headers, {CONVERSATION: conversation.id, KEY: self._key})
        try:
            return poster.post(url, {name: str(one) for name, one in headers.items()}, body, conversation.cookies)
        except PostError as error:
            raise self._failure(f"failed ({error}). Check http.url, and that the agent is up.") from None

    def _parsed(self, answer: "Answer") -> Any:
        if 300 <= answer.status < 400:
            raise self._failure(f"redirects (HTTP {answer.status}). Set http.url to the address that answers.")
        if answer.status in (401, 403):
            raise self._failure(
                f"refuses the request (HTTP {answer.status}). The key in ${self._server.api_key_env} is sent only "
                f"where http.headers holds {KEY}."
            )
        if answer.status >= 400:
            raise self._failure(f"refuses the request (HTTP {answer.status}). Check http.url and http.body.")
        try:
            return json.loads(answer.body)
        except (ValueError, RecursionError):
            raise self._failure("did not answer with JSON. If it streams, turn that off in http.body.") from None

    def _text_in(self, response: Any) -> str:
        found = self._search(self._settings.reply, response)
        # Some agents answer with several messages.
        texts = found if isinstance(found, list) else [found]
        if not all(isinstance(text, str) for text in texts) or not "".join(texts).strip():
            raise self._failure(f"gave no text at http.reply={self._settings.reply}. {_described(response)}")
        return without_key(storable("\n".join(texts)), self._key)

    def _id_in(self, response: Any, earlier: str | int | None) -> str | int:
        path = self._settings.conversation
        found = self._search(path, response) if path else None
        if isinstance(found, str | int) and found != "":
            return found
        if earlier is None:
            raise self._failure(f"gave no id at http.conversation={path}. {_described(response)}")
        return earlier

    def _search(self, path: str, response: Any) -> Any:
        try:
            return jmespath.search(path, response)
        except JMESPathError as error:
            raise self._failure(
                f"gave what {path} cannot read ({type(error).__name__}). {_described(response)}"
            ) from None

    def _failure(self, text: str) -> SidedoorError:
        # A query may hold a token.
        address = (self._settings.url or "").partition("?")[0]
        return SidedoorError(without_key(f"the agent at {address} {text}", self._key))


def _plain(container: Any) -> Any:
    return dict(container) if hasattr(container, "keys") else list(container)


def _fits_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _described(response: Any) -> str:
    """Its keys and none of its values, which may be personal."""
    keys = _paths(response, "", depth=4)[:_KEYS_SHOWN]
    return f"The response's keys are: {', '.join(filter(None, keys)) or 'none'}."


def _paths(value: Any, path: str, depth: int) -> list[str]:
    if depth and value and isinstance(value, dict):
        inner = {f"{path}.{name}".removeprefix("."): item for name, item in value.items()}
        return [found for name, item in inner.items() for found in _paths(item, name, depth - 1)]
    if depth and value and isinstance(value, list):
        return _paths(value[0], f"{path}[0]", depth - 1)
    return [path]
