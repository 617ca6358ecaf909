"""One client's session: its conversation, its connection to the server, and each message between the two."""

from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import anyio
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map
from mcp.types import INVALID_PARAMS, METHOD_NOT_FOUND

from sidedoor.guard.api import Guard
from sidedoor.guard.conversation import Conversation
from sidedoor.guard.decisions import NOT_READ_ONLY, log_decision
from sidedoor.guard.mcp import to_client
from sidedoor.guard.mcp.messages import (
    Deliver,
    Headers,
    Json,
    RequestError,
    is_request,
    is_response,
    meta_of,
    own_request,
    params_of,
    stated_version,
    without,
)
from sidedoor.guard.mcp.parts import PartScreener
from sidedoor.guard.mcp.to_server import METHODS, NOTIFICATIONS, Disguises, is_disguised
from sidedoor.guard.mcp.tool_results import Screened, tool_error
from sidedoor.guard.mcp.upstream import RefusedError, SessionLostError, Upstream, UpstreamError
from sidedoor.guard.sifting.fields import TooLargeError
from sidedoor.guard.sifting.records import DROPPED

T = TypeVar("T")

_FAILED = "The request could not be completed."
_MOST_PAGES = 100


async def open_session(guard: Guard, connect: Callable[[], Upstream], read_only: Collection[str] = ()) -> "Session":
    with _failing_plainly(partial(log_decision, "", "session", "failed")):
        return Session(await anyio.to_thread.run_sync(guard.conversation), connect(), read_only)


@contextmanager
def _failing_plainly(log: Callable[[list[str]], None]) -> Iterator[None]:
    """Turns any error into a RequestError. Only its type is logged, since its text may quote a record."""
    try:
        yield
    except UpstreamError:
        log(["upstream"])
        raise
    except RequestError:
        raise
    except TooLargeError:
        log(["too_large"])
        raise RequestError("The message is too large or too deeply nested.", INVALID_PARAMS) from None
    except Exception as error:
        log([type(error).__name__])
        raise RequestError(_FAILED) from None


class Session:
    """One client's session. Its methods raise only RequestError, and pass their `headers` on to the server.

    `read_only` names the tools that change nothing, beside those that the server marks so.
    """

    def __init__(self, conversation: Conversation, upstream: Upstream, read_only: Collection[str]) -> None:
        self._conversation, self._upstream, self._read_only = conversation, upstream, read_only
        self._parts, self._disguises = PartScreener(conversation), Disguises(conversation)
        self._guarding, self._renewing = anyio.Lock(), anyio.Lock()
        self._handshake: Json | None = None
        self._tools: dict[str, Json] = {}
        self._in_flight: dict[object, anyio.CancelScope] = {}

    async def answer(self, request: Json, headers: Headers, deliver: Deliver) -> Json | None:
        """The response, or None if the client cancels. What the server sends meanwhile goes to `deliver`."""
        if request["method"] not in METHODS:
            raise RequestError("Method not found", METHOD_NOT_FOUND)
        try:
            with self._failing(), anyio.CancelScope() as self._in_flight[request["id"]]:
                outcome = await self._outcome(request, headers, partial(self._pass_on, headers, deliver))
                return {"jsonrpc": "2.0", "id": request["id"], **outcome}
        except RefusedError as refusal:
            raise await self._screened_refusal(refusal) from None
        finally:
            self._in_flight.pop(request["id"], None)
        return None

    async def tell(self, message: Json, headers: Headers) -> None:
        """Passes on a notification or a response of the client's."""
        try:
            with self._failing():
                if is_response(message):
                    await self._upstream.tell(await self._checked_response(message), headers)
                elif message["method"] in NOTIFICATIONS:
                    is_cancellation = message["method"] == "notifications/cancelled"
                    if is_cancellation and (scope := self._in_flight.get(params_of(message).get("requestId"))):
                        scope.cancel()
                    await self._upstream.tell(message, headers)
        except RefusedError as refusal:
            raise await self._screened_refusal(refusal) from None

    async def listen(self, headers: Headers, opened: Callable[[], Awaitable[None]], deliver: Deliver) -> None:
        """Delivers what the server sends outside any request."""
        try:
            with self._failing():
                await self._upstream.listen(headers, opened, partial(self._pass_on, headers, deliver))
        except RefusedError as refusal:
            raise await self._screened_refusal(refusal) from None

    async def close(self, headers: Headers | None = None) -> None:
        with anyio.CancelScope(shield=True), suppress(RequestError), self._failing():
            await self._upstream.close(headers)

    def _failing(self) -> Any:
        return _failing_plainly(lambda reasons: self._conversation.log("session", "failed", *reasons))

    async def _guarded(self, work: Callable[..., T], *arguments: Any) -> T:
        async with self._guarding:
            return await anyio.to_thread.run_sync(work, *arguments)

    async def _outcome(self, request: Json, headers: Headers, pass_on: Deliver) -> Json:
        method = request["method"]
        sent = await self._guarded(self._disguises.request, request)
        tool = await self._tool_of(sent, headers, pass_on) if method == "tools/call" else {}
        is_read_only = method == "tools/call" and self._is_read_only(sent, tool)
        if method == "tools/call" and not is_read_only and is_disguised(request, sent):
            return {"result": self._not_called(request)}
        response = await self._ask(sent, _with_param_headers(headers, sent, tool), pass_on)
        if method == "initialize" and "result" in response:
            self._handshake = params_of(sent)
        if method == "tools/list":
            self._note_tools(response)
        outcome, is_gone = await self._guarded(self._screened, method, response, tool)
        if is_gone and (params := await self._guarded(self._disguises.about_no_one, request, tool, is_read_only)):
            again = own_request(method, params)
            response = await self._ask(again, _with_param_headers(headers, again, tool), pass_on)
            outcome, _ = await self._guarded(self._screened, method, response, tool)
        return outcome

    def _is_read_only(self, call: Json, tool: Json) -> bool:
        is_marked = (tool.get("annotations") or {}).get("readOnlyHint") is True
        return is_marked or str(params_of(call).get("name")) in self._read_only

    def _not_called(self, call: Json) -> Json:
        """An ordinary tool error. The tool might have stored the stand-in and reported success."""
        self._conversation.log("call", "withheld", NOT_READ_ONLY)
        error = tool_error(params_of(call).get("name", ""))
        return error | {"resultType": "complete"} if stated_version(call) else error

    def _screened(self, method: str, response: Json, tool: Json) -> Screened:
        if "error" in response:
            key, (kept, is_gone) = "error", to_client.screened_error(response["error"], self._parts)
        else:
            key, (kept, is_gone) = "result", to_client.screened_result(method, response["result"], tool, self._parts)
        # A schema's example, such as "C-00000", is no stand-in.
        return Screened({key: kept if method == "tools/list" else self._disguises.restored(kept)}, is_gone)

    async def _screened_refusal(self, refusal: RefusedError) -> RequestError:
        def screen() -> None:
            refusal.error = self._screened("", {"error": refusal.error}, {}).kept["error"]
            for name, value in refusal.headers.items():
                # A challenge keeps its scheme, which the client needs.
                kept = value.partition(" ")[0] if self._parts.is_withheld(value) else value
                refusal.headers[name] = self._disguises.restored(kept)

        with self._failing():
            await self._guarded(screen)
        return refusal

    async def _checked_response(self, response: Json) -> Json:
        """A client's answer to the server, or an error that ends the server's waiting.

        It gets no stand-in, since nothing shows which tool asked for it, and that one may write.
        """
        try:
            with self._failing():
                if await self._guarded(self._disguises.needs_stand_in, response):
                    self._conversation.log("call", "withheld", NOT_READ_ONLY)
                    raise RequestError(_FAILED)
                return response
        except RequestError as failure:
            return failure.response(response["id"])

    async def _pass_on(self, headers: Headers, deliver: Deliver, message: Json) -> None:
        """Screens and delivers a notification or a request of the server's."""
        if message["method"] == "notifications/tools/list_changed":
            self._tools.clear()
        screen = to_client.screened_request if is_request(message) else to_client.screened_notification
        shown = DROPPED
        with suppress(RequestError), self._failing():
            if (kept := await self._guarded(screen, message, self._parts)) is not DROPPED:
                restored = await self._guarded(self._disguises.restored, params_of(kept))
                shown = kept | {"params": restored} if restored else kept
        if shown is not DROPPED:
            await deliver(shown)
        elif is_request(message):
            await self._upstream.tell(to_client.declined(message), headers)

    async def _tool_of(self, call: Json, headers: Headers, pass_on: Deliver) -> Json:
        """What the server says of the tool that is called. A client need not have listed it first."""
        name = str(params_of(call).get("name"))
        params = {"_meta": without(meta_of(call), "progressToken")} if stated_version(call) else {}
        for _ in range(_MOST_PAGES):
            if name in self._tools:
                break
            try:
                response = await self._ask(own_request("tools/list", params), headers, pass_on)
            except RefusedError:
                break
            self._note_tools(response)
            if not (cursor := response.get("result", {}).get("nextCursor")):
                break
            params = params | {"cursor": cursor}
        return self._tools.get(name, {})

    def _note_tools(self, listing: Json) -> None:
        self._tools |= {tool["name"]: tool for tool in listing.get("result", {}).get("tools", [])}

    async def _ask(self, request: Json, headers: Headers, pass_on: Deliver) -> Json:
        await self._renew_if_lost(headers, pass_on)
        try:
            return await self._upstream.ask(request, headers, pass_on)
        except SessionLostError:
            await self._renew_if_lost(headers, pass_on)
            return await self._upstream.ask(request, headers, pass_on)

    async def _renew_if_lost(self, headers: Headers, pass_on: Deliver) -> None:
        """Repeats the client's handshake for a server that started anew."""
        async with self._renewing:
            if self._upstream.is_lost and self._handshake is not None:
                self._tools.clear()
                await self._upstream.ask(own_request("initialize", self._handshake), headers, pass_on)
                await self._upstream.tell({"jsonrpc": "2.0", "method": "notifications/initialized"}, headers)
            self._upstream.is_lost = False


def _with_param_headers(headers: Headers, request: Json, tool: Json) -> Headers:
    """The headers, with the arguments that a tool wants repeated there. They must hold the stand-ins too."""
    if not tool or not stated_version(request):
        return headers
    arguments = params_of(request).get("arguments") or {}
    return {**headers, **mcp_param_headers(x_mcp_header_map(tool.get("inputSchema")), arguments)}
