"""Serving the one client that started this process."""

import signal
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import anyio
from mcp.server.stdio import stdio_server
from mcp.types import INVALID_REQUEST

from sidedoor.guard.api import Guard
from sidedoor.guard.mcp.messages import (
    TOO_LARGE,
    Deliver,
    Headers,
    Json,
    RequestError,
    as_json,
    for_transport,
    is_request,
    is_too_large,
)
from sidedoor.guard.mcp.session import Session, open_session
from sidedoor.guard.mcp.upstream import Connect

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1, 60


async def serve_stdio(guard: Guard, connect: Connect, headers: Headers, read_only: Collection[str] = ()) -> None:
    """Serves until the client closes standard input."""
    # Python would put Ctrl-C off until the thread that reads standard input gets a line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    async with stdio_server() as (read, write):
        await relay(guard, connect, headers, read, write, read_only)


async def relay(
    guard: Guard, connect: Connect, headers: Headers, read: Any, write: Any, read_only: Collection[str] = ()
) -> None:
    """Serves one client. `read` and `write` are the streams of one of the SDK's transports."""

    async def deliver(message: Json) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await write.send(for_transport(message))

    async with read, write, anyio.create_task_group() as tasks:
        session = await open_session(guard, lambda: connect(tasks), read_only)
        try:
            async for line in read:
                # The transport has answered a malformed line itself.
                if isinstance(line, Exception):
                    continue
                message = as_json(line.message)
                if is_too_large(line.message):
                    request_id = message["id"] if is_request(message) else None
                    await deliver(RequestError(TOO_LARGE, INVALID_REQUEST).response(request_id))
                elif is_request(message):
                    tasks.start_soon(_answer, session, message, headers, deliver)
                else:
                    with suppress(RequestError):
                        await session.tell(message, headers)
                    if message.get("method") == "notifications/initialized":
                        tasks.start_soon(_listen, session, headers, deliver)
        finally:
            tasks.cancel_scope.cancel()
            await session.close(headers)


async def _answer(session: Session, request: Json, headers: Headers, deliver: Deliver) -> None:
    try:
        response = await session.answer(request, headers, deliver)
    except RequestError as failure:
        response = failure.response(request["id"])
    if response is not None:
        await deliver(response)


async def _listen(session: Session, headers: Headers, deliver: Deliver) -> None:
    """An HTTP client opens the stream for unasked messages itself. For this one, the proxy keeps it open."""
    pause_s = _FIRST_PAUSE_S

    async def opened() -> None:
        nonlocal pause_s
        pause_s = _FIRST_PAUSE_S

    while True:
        try:
            await session.listen(headers, opened, deliver)
        except RequestError as failure:
            if failure.status == 405:
                return
        await anyio.sleep(pause_s)
        pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
