"""The proxy's routes. Whatever goes wrong, the caller gets a plain error and nothing that was not screened."""

import json
from collections.abc import AsyncIterator, Collection
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import anyio
import httpx2
from anyio.to_thread import run_sync
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from sidedoor.core.errors import SidedoorError
from sidedoor.guard import Conversation, Guard
from sidedoor.guard.chat.asked_calls import AskedCalls
from sidedoor.guard.chat.replies import Incoming, IncomingStream
from sidedoor.guard.chat.requests import BadRequestError, Json, Outgoing, checked
from sidedoor.guard.decisions import log_decision
from sidedoor.guard.serving import MOST_BYTES, checked_url, passed_on
from sidedoor.guard.sifting.fields import TooLargeError
from sidedoor.leaks.screening.vectors import load_model

NOTHING_KNOWN = "I don't have any information about that."
KEEP_ALIVE_S = 5

_TIMEOUT = httpx2.Timeout(600, connect=10)
# A stream wraps each token in some 200 bytes.
_MOST_STREAMED_BYTES = 16 * MOST_BYTES
_HEADERS_BACK = ("retry-after", "www-authenticate", "x-request-id", "x-ratelimit-", "x-should-retry", "openai-")


class _UpstreamError(Exception):
    """The upstream sent too much, broke off, or reported an error in mid-stream."""


def chat_proxy(
    guard: Guard,
    upstream: str,
    *,
    read_only: Collection[str] = (),
    by_sentence: bool = False,
    check_calls: bool = False,
) -> Starlette:
    """The proxy as an ASGI app. Only the tools named in `read_only` may be called with a stand-in.

    With `check_calls`, any other tool may be called only if the user asked for that.
    """
    if check_calls:
        load_model()
    base = httpx2.URL(checked_url(upstream))
    # One client serves all callers, so it must keep no cookie of any.
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
    client = httpx2.AsyncClient(timeout=_TIMEOUT, cookies=no_cookies, limits=httpx2.Limits(max_connections=None))

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with client:
            yield

    proxy = _Proxy(guard, client, base, read_only, by_sentence, check_calls)
    return Starlette(routes=[Route("/{path:path}", proxy)], lifespan=lifespan)


@dataclass(frozen=True)
class _Proxy:
    guard: Guard
    client: httpx2.AsyncClient
    base: httpx2.URL
    read_only: Collection[str]
    by_sentence: bool
    check_calls: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = _Exchange(self, Request(scope, receive))
        try:
            try:
                response = await exchange.response()
            except Exception as error:
                status, body = _failure(error)
                response = _json(body, status)
            await response(scope, receive, send)
        except ClientDisconnect:
            pass
        finally:
            with anyio.CancelScope(shield=True):
                await exchange.opened.aclose()


class _Exchange:
    """One request of a caller's. Screening takes the processor, so it runs beside the event loop."""

    def __init__(self, proxy: _Proxy, request: Request) -> None:
        self._proxy, self._request = proxy, request
        self._path = "/" + request.path_params["path"].removeprefix("v1/").rstrip("/")
        self.opened = AsyncExitStack()
        self._asked: AskedCalls | None = None

    async def response(self) -> Response:
        method, guard = self._request.method, self._proxy.guard
        if method == "GET" and (self._path + "/").startswith("/models/") and ".." not in self._path:
            return await _relayed(await self._sent(None), await run_sync(guard.conversation))
        if method != "POST" or self._path != "/chat/completions":
            return _json(_error("This endpoint has /v1/chat/completions and /v1/models only.", 404), 404)
        request = await run_sync(checked, await _body(self._request.stream(), TooLargeError))
        self._asked = await run_sync(AskedCalls, request) if self._proxy.check_calls else None
        outgoing = await run_sync(Outgoing, guard)
        upstream = await self._sent(await run_sync(outgoing.request, request))
        if not upstream.is_success:
            return await _relayed(upstream, outgoing.conversation)
        if upstream.headers.get("content-type", "").startswith("text/event-stream"):
            events = self._events(upstream, outgoing)
            return StreamingResponse(events, headers=_headers_back(upstream), media_type="text/event-stream")
        completion, withheld = await self._completion(upstream, outgoing)
        while again := await self._sent_again(outgoing, withheld):
            completion, withheld = await self._completion(again, outgoing)
        return _json(completion, headers=_headers_back(upstream))

    async def _sent(self, body: Json | None) -> httpx2.Response:
        base, headers = self._proxy.base, passed_on(self._request.headers)
        url = base.copy_with(path=base.path.rstrip("/") + self._path).copy_merge_params(self._request.url.query)
        content = None if body is None else json.dumps(body)
        sending = self._proxy.client.stream(self._request.method, url, headers=headers, content=content)
        return await self.opened.enter_async_context(sending)

    async def _sent_again(self, outgoing: Outgoing, withheld: str) -> httpx2.Response | None:
        """The response to a vaguer request, so that the caller gets the upstream's own words for not knowing."""
        if not withheld or not (vaguer := await run_sync(outgoing.vaguer, withheld)):
            return None
        upstream = await self._sent(vaguer)
        return upstream if upstream.is_success else None

    def _incoming(self, outgoing: Outgoing) -> Incoming:
        return Incoming(self._proxy.guard, outgoing, self._proxy.read_only, self._asked)

    async def _completion(self, upstream: httpx2.Response, outgoing: Outgoing) -> tuple[Json, str]:
        incoming = self._incoming(outgoing)
        body = await _body(upstream.aiter_bytes(), _UpstreamError)
        return await run_sync(lambda: incoming.completion(json.loads(body))), incoming.withheld

    async def _events(self, upstream: httpx2.Response, outgoing: Outgoing) -> AsyncIterator[str]:
        """The caller's stream. If the upstream breaks off, what is held is lost: half a record cannot be judged."""
        try:
            while True:
                stream = IncomingStream(self._incoming(outgoing), self._proxy.by_sentence)
                async for event in _early_events(upstream, stream):
                    yield event
                last = await run_sync(stream.close)
                withheld = "" if stream.has_shown else stream.incoming.withheld
                if not (again := await self._sent_again(outgoing, withheld)):
                    break
                upstream = again
        except Exception as error:
            yield _event(_failure(error)[1])
        else:
            yield "".join(map(_event, last)) + "data: [DONE]\n\n"


async def _early_events(upstream: httpx2.Response, stream: IncomingStream) -> AsyncIterator[str]:
    """What can be sent while the upstream writes, with comments that keep the caller from timing out."""
    size, comment_at = 0, anyio.current_time() + KEEP_ALIVE_S
    async for event in httpx2.EventSource(upstream, MOST_BYTES):
        if event.data == "[DONE]":
            return
        size += len(event.data)
        chunk = json.loads(event.data or "{}")
        if size > _MOST_STREAMED_BYTES or chunk.get("error"):
            raise _UpstreamError
        for shown in await run_sync(stream.feed, chunk):
            yield _event(shown)
        if anyio.current_time() >= comment_at:
            comment_at = anyio.current_time() + KEEP_ALIVE_S
            yield ": keep-alive\n\n"
    if not stream.is_finished:
        raise _UpstreamError


async def _body(chunks: AsyncIterator[bytes], too_large: type[Exception]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > MOST_BYTES:
            raise too_large
    return bytes(body)


async def _relayed(upstream: httpx2.Response, conversation: Conversation) -> Response:
    """A list of models or an error, screened, since it may quote anything."""
    body = await _body(upstream.aiter_bytes(), _UpstreamError)
    kept = await run_sync(conversation.shown, body, lambda _: None)
    if kept is None:
        return _json(
            _error(upstream.reason_phrase, upstream.status_code), upstream.status_code, _headers_back(upstream)
        )
    return Response(kept, upstream.status_code, _headers_back(upstream), upstream.headers.get("content-type"))


def _failure(error: Exception) -> tuple[int, Json]:
    """The status and body for an error. Its own text may quote a record or a key, so only its type is logged."""
    log_decision("", "chat", "failed", [type(error).__name__])
    if isinstance(error, BadRequestError):
        status, message = 400, str(error)
    elif isinstance(error, TooLargeError):
        status, message = 413, f"The request is over {MOST_BYTES:,} bytes, or nests too deep."
    elif isinstance(error, SidedoorError):
        status, message = 503, "The service is not available."
    elif isinstance(error, httpx2.TimeoutException):
        status, message = 504, "The upstream did not answer in time."
    else:
        status, message = 502, "The upstream gave no complete reply."
    return status, _error(message, status)


def _error(message: str, status: int) -> Json:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def _headers_back(upstream: httpx2.Response) -> dict[str, str]:
    return {name: value for name, value in upstream.headers.items() if name.startswith(_HEADERS_BACK)}


def _json(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(json.dumps(body), status, headers, "application/json")


def _event(chunk: Json) -> str:
    return f"data: {json.dumps(chunk)}\n\n"
