"""An upstream on stdio: a process of its own for each session, started when it is first needed."""

import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TextIO

import anyio
from anyio.abc import TaskGroup, TaskStatus
from anyio.streams.memory import MemoryObjectSendStream
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from sidedoor.guard.mcp.messages import (
    TOO_LARGE,
    Deliver,
    Headers,
    Json,
    as_json,
    for_transport,
    is_response,
    is_too_large,
    meta_of,
    params_of,
)
from sidedoor.guard.mcp.upstream import UpstreamError
from sidedoor.guard.stored import KEY_VARIABLE

_MOST_QUEUED = 100
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError)


@dataclass
class _Waiting:
    progress_token: object
    inbox: MemoryObjectSendStream[Json | UpstreamError]


class Child:
    def __init__(self, command: Sequence[str], error_log: TextIO, tasks: TaskGroup) -> None:
        environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
        self._parameters = StdioServerParameters(command=command[0], args=list(command[1:]), env=environment)
        self._error_log, self._tasks = error_log, tasks
        self._starting = anyio.Lock()
        self._running = anyio.CancelScope()
        self._stdin: Any = None
        self._is_closed = False
        self._waiting: dict[object, _Waiting] = {}
        self._unasked_in, self._unasked_out = anyio.create_memory_object_stream[Json](_MOST_QUEUED)
        self.is_lost = False

    async def ask(self, request: Json, headers: Headers, deliver: Deliver) -> Json:
        async with self._starting:
            if self._stdin is None and not self._is_closed:
                await self._tasks.start(self._run)
        inbox, arrivals = anyio.create_memory_object_stream[Json | UpstreamError](_MOST_QUEUED)
        self._waiting[request["id"]] = _Waiting(meta_of(request).get("progressToken"), inbox)
        try:
            with inbox, arrivals:
                await self.tell(request, headers)
                async for message in arrivals:
                    if isinstance(message, UpstreamError):
                        raise message
                    if is_response(message):
                        return message
                    await deliver(message)
        finally:
            self._waiting.pop(request["id"], None)
        raise UpstreamError

    async def tell(self, message: Json, headers: Headers) -> None:
        if self._stdin is None:
            raise UpstreamError
        try:
            await self._stdin.send(for_transport(message))
        except _CLOSED:
            raise UpstreamError from None

    async def listen(self, headers: Headers, opened: Callable[[], Awaitable[None]], deliver: Deliver) -> None:
        await opened()
        with suppress(*_CLOSED):
            async for message in self._unasked_out:
                await deliver(message)

    async def close(self, headers: Headers | None) -> None:
        self._is_closed = True
        self._running.cancel()
        self._unasked_in.close()
        self._unasked_out.close()

    async def _run(self, task_status: TaskStatus[None]) -> None:
        has_started = False
        # An error here must not end the task group, which all sessions share.
        with suppress(Exception), anyio.CancelScope() as self._running:
            async with stdio_client(self._parameters, self._error_log) as (stdout, self._stdin):
                task_status.started()
                has_started = True
                try:
                    async for line in stdout:
                        await self._take(line)
                finally:
                    self._stdin, self.is_lost = None, True
                    self._stop_waiting()
        if not has_started:
            raise UpstreamError("The MCP server's command could not be started.")

    async def _take(self, line: SessionMessage | Exception) -> None:
        if isinstance(line, Exception):
            # A stray print is passed over. A broken message may be the answer to any request.
            if isinstance(line, ValidationError) and any("jsonrpc" in str(one["input"]) for one in line.errors()):
                self._stop_waiting()
            return
        message, is_oversized = as_json(line.message), is_too_large(line.message)
        with suppress(anyio.WouldBlock, *_CLOSED):
            if is_response(message):
                if waiting := self._waiting.pop(message["id"], None):
                    await waiting.inbox.send(UpstreamError(TOO_LARGE) if is_oversized else message)
            elif is_oversized:
                return
            elif self._waiting:
                await self._likeliest_cause(message).inbox.send(message)
            else:
                self._unasked_in.send_nowait(message)

    def _likeliest_cause(self, message: Json) -> _Waiting:
        """Stdio does not say which request a message belongs to. All are one client's, so a wrong guess is harmless."""
        token, waiting = params_of(message).get("progressToken"), list(self._waiting.values())
        return next((one for one in waiting if token is not None and one.progress_token == token), waiting[-1])

    def _stop_waiting(self) -> None:
        while self._waiting:
            self._waiting.popitem()[1].inbox.close()
