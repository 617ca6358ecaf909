"""An upstream on Streamable HTTP.

The SDK's client transport hides an answer's status and headers, and which request a message belongs to. A proxy has
to pass those on, so it makes the HTTP requests itself.
"""

import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache

import anyio
import httpx2
from mcp.shared.inbound import (
    MCP_METHOD_HEADER,
    MCP_NAME_HEADER,
    MCP_PROTOCOL_VERSION_HEADER,
    NAME_BEARING_METHODS,
    encode_header_value,
)

from sidedoor.guard.mcp.messages import (
    SESSION_HEADER,
    TOO_LARGE,
    Deliver,
    Headers,
    Json,
    decoded,
    is_response,
    params_of,
    stated_version,
)
from sidedoor.guard.mcp.upstream import RefusedError, SessionLostError, UpstreamError
from sidedoor.guard.serving import MOST_BYTES

_CONNECT_S = 10
_CLOSE_S = 2
_PASSED_BACK = ("www-authenticate", "retry-after")
_FORMATS = {"accept": "application/json, text/event-stream", "accept-encoding": "identity"}


@dataclass
class _Place:
    """Where a stream can be taken up again, if its server gives its events ids."""

    event_id: str = ""
    wait_s: float = 1


class Remote:
    def __init__(self, url: str, renews: bool) -> None:
        """One that `renews` a lost session is for a client on stdio, whom no HTTP status can tell to start anew."""
        self._url, self._renews = url, renews
        # Each session has its own, so that no cookie passes from one to another.
        self._client = httpx2.AsyncClient(
            verify=_trusted(),
            timeout=httpx2.Timeout(None, connect=_CONNECT_S),
            limits=httpx2.Limits(max_connections=None),
        )
        self._session: dict[str, str] = {}
        self.is_lost = False

    async def ask(self, request: Json, headers: Headers, deliver: Deliver) -> Json:
        if is_handshake := request["method"] == "initialize":
            self._session = {}
        headers, place = {**headers, **_routing_headers(request)}, _Place()
        async with self._exchange("POST", headers, request) as answer:
            if is_handshake and SESSION_HEADER in answer.headers:
                self._session[SESSION_HEADER] = answer.headers[SESSION_HEADER]
            response = await _response_in(answer, deliver, place)
        while response is None and place.event_id:
            await anyio.sleep(place.wait_s)
            async with self._exchange("GET", {**headers, "last-event-id": place.event_id}) as answer:
                response = await _response_in(answer, deliver, place)
        if response is None or not is_response(response):
            raise UpstreamError
        if is_handshake and (version := response.get("result", {}).get("protocolVersion")):
            self._session[MCP_PROTOCOL_VERSION_HEADER] = version
        return response

    async def tell(self, message: Json, headers: Headers) -> None:
        # Without a handshake there is nothing to tell: closing a request's stream cancels it.
        if self._session:
            async with self._exchange("POST", headers, message):
                pass

    async def listen(self, headers: Headers, opened: Callable[[], Awaitable[None]], deliver: Deliver) -> None:
        if SESSION_HEADER not in self._session:
            raise RefusedError(405)
        async with self._exchange("GET", headers) as answer:
            await opened()
            await _response_in(answer, deliver, _Place())

    async def close(self, headers: Headers | None) -> None:
        if headers is not None and SESSION_HEADER in self._session:
            with anyio.move_on_after(_CLOSE_S), suppress(UpstreamError, RefusedError):
                async with self._exchange("DELETE", headers):
                    pass
        await self._client.aclose()

    @asynccontextmanager
    async def _exchange(
        self, method: str, headers: Headers, message: Json | None = None
    ) -> AsyncIterator[httpx2.Response]:
        session_id = self._session.get(SESSION_HEADER)
        # Headers arrive as bytes read as Latin-1, and go on as the same bytes.
        sent = httpx2.Headers({**_FORMATS, **self._session, **headers}, encoding="latin-1")
        try:
            answer = await self._send(self._client.build_request(method, self._url, headers=sent, json=message))
            try:
                if answer.status_code == 404 and session_id and self._renews and "last-event-id" not in headers:
                    self.is_lost |= session_id == self._session.get(SESSION_HEADER)
                    raise SessionLostError
                if not answer.is_success:
                    raise await _refusal(answer)
                yield answer
            finally:
                with anyio.CancelScope(shield=True):
                    await answer.aclose()
        except (httpx2.HTTPError, ValueError):
            raise UpstreamError from None

    async def _send(self, request: httpx2.Request) -> httpx2.Response:
        """It follows a redirect such as that from /mcp to /mcp/, and none that would take credentials elsewhere."""
        answer = await self._client.send(request, stream=True)
        onward = answer.next_request if answer.status_code in (307, 308) else None
        if onward is None or (onward.url.scheme, onward.url.netloc) != (request.url.scheme, request.url.netloc):
            return answer
        await answer.aclose()
        return await self._client.send(onward, stream=True)


@cache
def _trusted() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


def _routing_headers(request: Json) -> dict[str, str]:
    """The headers that repeat parts of a request. They are made from the disguised one."""
    if not (version := stated_version(request)):
        return {}
    headers = {MCP_PROTOCOL_VERSION_HEADER: version, MCP_METHOD_HEADER: request["method"]}
    if isinstance(name := params_of(request).get(NAME_BEARING_METHODS.get(request["method"], "")), str):
        headers[MCP_NAME_HEADER] = encode_header_value(name)
    return headers


async def _response_in(answer: httpx2.Response, deliver: Deliver, place: _Place) -> Json | None:
    """None if a stream ends before it."""
    if not answer.headers.get("content-type", "").lower().startswith("text/event-stream"):
        return decoded(await _body_of(answer))
    with suppress(httpx2.NetworkError, httpx2.RemoteProtocolError):
        async for event in httpx2.EventSource(answer, max_event_size=MOST_BYTES):
            place.event_id = event.id or place.event_id
            place.wait_s = place.wait_s if event.retry is None else event.retry / 1000
            if event.event == "message" and event.data:
                if is_response(message := decoded(event.data)):
                    return message
                await deliver(message)
    return None


async def _body_of(answer: httpx2.Response) -> bytes:
    body = bytearray()
    async for chunk in answer.aiter_bytes():
        body += chunk
        if len(body) > MOST_BYTES:
            raise UpstreamError(TOO_LARGE)
    return bytes(body)


async def _refusal(answer: httpx2.Response) -> UpstreamError | RefusedError:
    if not answer.is_error:
        return UpstreamError("The MCP server redirects. Give the proxy the URL that it redirects to.")
    headers = {name: answer.headers[name] for name in _PASSED_BACK if name in answer.headers}
    try:
        return RefusedError(answer.status_code, headers, decoded(await _body_of(answer)).get("error"))
    except ValueError:
        return RefusedError(answer.status_code, headers)
