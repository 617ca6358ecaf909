"""The reply to one HTTP request: plain JSON, or a stream of events once there is more to say than the response."""

import json

import anyio
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from sidedoor.guard.mcp.messages import Json

_KEEP_ALIVE_S = 15
_STREAM_HEADERS = {"content-type": "text/event-stream", "cache-control": "no-cache", "x-accel-buffering": "no"}


class Reply:
    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._writing = anyio.Lock()
        self._is_stream = self._is_finished = False
        self.headers: dict[str, str] = {}

    async def open_stream(self) -> None:
        await self._write(b"")

    async def deliver(self, message: Json) -> None:
        await self._write(_event(message))

    async def finish(self, message: Json | None, status: int = 200) -> None:
        """Ends the reply. A stream keeps the status that it was opened with."""
        async with self._writing:
            self._is_finished = True
            if self._is_stream:
                await self._send({"type": "http.response.body", "body": _event(message) if message else b""})
            else:
                body, kind = (_encoded(message), "application/json") if message else (b"", None)
                await Response(body, status, self.headers, kind)(self._scope, self._receive, self._send)

    async def keep_alive(self) -> None:
        while True:
            await anyio.sleep(_KEEP_ALIVE_S)
            await self._write(b": ping\r\n\r\n")

    async def cancel_on_hang_up(self, work: anyio.CancelScope) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass
        work.cancel()

    async def _write(self, chunk: bytes) -> None:
        async with self._writing:
            if self._is_finished:
                return
            if not self._is_stream:
                self._is_stream = True
                headers = [(name.encode(), value.encode()) for name, value in (self.headers | _STREAM_HEADERS).items()]
                await self._send({"type": "http.response.start", "status": 200, "headers": headers})
            await self._send({"type": "http.response.body", "body": chunk, "more_body": True})


def _encoded(message: Json) -> bytes:
    return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()


def _event(message: Json) -> bytes:
    # Escaped, because some readers also end a line at U+2028.
    return f"event: message\r\ndata: {json.dumps(message, separators=(',', ':'))}\r\n\r\n".encode()
