"""Serving any number of clients on Streamable HTTP.

The SDK's server transport picks an answer's status before the answer is known, so it could not pass on a 401.
"""

from collections.abc import Collection
from contextlib import suppress
from urllib.parse import urlsplit

import anyio
from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    MCP_PROTOCOL_VERSION_HEADER,
    InboundLadderRejection,
    classify_inbound_request,
)
from mcp.types import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR, UNSUPPORTED_PROTOCOL_VERSION
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from sidedoor.guard.api import Guard
from sidedoor.guard.decisions import log_decision
from sidedoor.guard.mcp.messages import (
    SESSION_HEADER,
    TOO_LARGE,
    Headers,
    Json,
    RequestError,
    decoded,
    is_request,
    params_of,
)
from sidedoor.guard.mcp.transports.http_reply import Reply
from sidedoor.guard.mcp.transports.sessions import Sessions
from sidedoor.guard.mcp.upstream import Connect
from sidedoor.guard.serving import MOST_BYTES, passed_on

PATH = "/mcp"

_LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
# With those that start with "mcp-", these are made anew for the server.
_OUR_OWN_HEADERS = ("accept", "content-type", "last-event-id")


def mcp_proxy(guard: Guard, connect: Connect, read_only: Collection[str] = ()) -> Starlette:
    sessions = Sessions(guard, connect, read_only)
    route = Route(PATH, _Endpoint(sessions), methods=["POST", "GET", "DELETE"])
    return Starlette(routes=[route], lifespan=lambda _: sessions.running())


class _Endpoint:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions
        self._server_has_handshake = True

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, reply = Request(scope, receive), Reply(scope, receive, send)
        try:
            _check_origin(request)
            message = await _message_in(request) if request.method == "POST" else {}
        except RequestError as failure:
            await reply.finish(failure.response(None), failure.status)
            return
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(reply.cancel_on_hang_up, tasks.cancel_scope)
            tasks.start_soon(reply.keep_alive)
            try:
                await self._serve(request, message, reply)
            except RequestError as failure:
                reply.headers = failure.headers
                # Only a request can fail with the status 200.
                status = 500 if failure.status == 200 and not is_request(message) else failure.status
                await reply.finish(failure.response(message.get("id")), status)
            except Exception as error:
                # The server's own log would print the error's text.
                log_decision("", "session", "failed", [type(error).__name__])
                await reply.finish(RequestError("Internal error").response(message.get("id")), 500)
            tasks.cancel_scope.cancel()

    async def _serve(self, request: Request, message: Json, reply: Reply) -> None:
        headers, version = _for_the_server(request), request.headers.get(MCP_PROTOCOL_VERSION_HEADER)
        if is_request(message) and message["method"] == "initialize":
            await self._initialize(message, headers, reply)
        elif version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            await self._serve_without_session(request, message, reply)
        elif (session_id := request.headers.get(SESSION_HEADER)) is None:
            raise RequestError("Missing session ID", INVALID_REQUEST, 400)
        else:
            with self._sessions.used(session_id) as session:
                if is_request(message):
                    response = await session.answer(message, headers, reply.deliver)
                    await reply.finish(response, 200 if response else 202)
                elif message:
                    await session.tell(message, headers)
                    await reply.finish(None, 202)
                elif request.method == "DELETE":
                    await self._sessions.end(session_id, headers)
                    await reply.finish(None)
                else:
                    await session.listen(headers, reply.open_stream, reply.deliver)
                    await reply.finish(None)

    async def _initialize(self, message: Json, headers: Headers, reply: Reply) -> None:
        session_id, is_open = await self._sessions.start(), False
        reply.headers[SESSION_HEADER] = session_id
        try:
            with self._sessions.used(session_id) as session:
                response = await session.answer(message, headers, reply.deliver) or {}
            if not (is_open := "result" in response):
                self._note_refused_handshake(response.get("error", {}))
                reply.headers.clear()
            await reply.finish(response)
        except RequestError as failure:
            self._note_refused_handshake(failure.error)
            raise
        finally:
            if not is_open:
                await self._sessions.end(session_id, headers)

    def _note_refused_handshake(self, error: Json) -> None:
        if error.get("code") == UNSUPPORTED_PROTOCOL_VERSION:
            supported = (error.get("data") or {}).get("supported", HANDSHAKE_PROTOCOL_VERSIONS)
            self._server_has_handshake = any(version in supported for version in HANDSHAKE_PROTOCOL_VERSIONS)

    async def _serve_without_session(self, request: Request, message: Json, reply: Reply) -> None:
        """From 2026-07-28 on, nothing tells one client's requests from another's, so each is a session of its own."""
        if not is_request(message):
            await reply.finish(None, 202 if message else 405)
            return
        _check_envelope(request, message)
        if message["method"] == "server/discover" and self._server_has_handshake:
            # A client that can then falls back to the handshake, and the guard can remember what it was shown.
            raise RequestError("Method not found", METHOD_NOT_FOUND, 404)
        session_id, message = await self._session_for(message)
        is_continued = False
        try:
            with self._sessions.used(session_id) as session:
                response = await session.answer(message, _for_the_server(request), reply.deliver) or {}
            # A call that waits for the client's input must find the same server again.
            if is_continued := "requestState" in response.get("result", {}):
                response["result"]["requestState"] = f"{session_id}.{response['result']['requestState']}"
            await reply.finish(response, _status_of(response))
        finally:
            if not is_continued:
                await self._sessions.end(session_id)

    async def _session_for(self, request: Json) -> tuple[str, Json]:
        if (state := params_of(request).get("requestState")) is None:
            return await self._sessions.start(), request
        session_id, _, state = str(state).partition(".")
        return session_id, request | {"params": request["params"] | {"requestState": state}}


def _check_origin(request: Request) -> None:
    """Refuses other origins, or any web page could call the server's tools through the user's browser."""
    with suppress(ValueError):
        if urlsplit(request.headers.get("origin", "//localhost")).hostname in _LOCAL_HOSTS:
            return
    raise RequestError("Invalid Origin header", INVALID_REQUEST, 403)


async def _message_in(request: Request) -> Json:
    if not request.headers.get("content-type", "").lower().startswith("application/json"):
        raise RequestError("Content-Type must be application/json", INVALID_REQUEST, 415)
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MOST_BYTES:
                raise RequestError(TOO_LARGE, INVALID_REQUEST, 413)
        return decoded(bytes(body))
    except (ValueError, ClientDisconnect):
        raise RequestError("The body must be one JSON-RPC message.", PARSE_ERROR, 400) from None


def _check_envelope(request: Request, message: Json) -> None:
    """The server cannot, since it gets headers that are made anew."""
    verdict = classify_inbound_request(message, headers=request.headers)
    if isinstance(verdict, InboundLadderRejection):
        failure = RequestError(verdict.message, verdict.code, ERROR_CODE_HTTP_STATUS[verdict.code])
        failure.error |= {} if verdict.data is None else {"data": verdict.data}
        raise failure


def _for_the_server(request: Request) -> Headers:
    headers = passed_on(request.headers)
    return {name: headers[name] for name in headers if name not in _OUR_OWN_HEADERS and not name.startswith("mcp-")}


def _status_of(response: Json) -> int:
    """The general codes are 400 only for a malformed envelope, and that was checked before."""
    code = response.get("error", {}).get("code")
    return 200 if code in (PARSE_ERROR, INVALID_REQUEST, INVALID_PARAMS) else ERROR_CODE_HTTP_STATUS.get(code, 200)
