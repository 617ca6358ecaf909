"""The open sessions of the HTTP front, by ids that cannot be guessed."""

import secrets
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup
from mcp.types import INVALID_REQUEST

from sidedoor.guard.api import Guard
from sidedoor.guard.mcp.messages import Headers, RequestError
from sidedoor.guard.mcp.session import Session, open_session
from sidedoor.guard.mcp.upstream import Connect

MOST_SESSIONS = 200
IDLE_S = 1800

# Many clients leave without a word. When there is no room, theirs must not keep others out.
_IDLE_WHEN_FULL_S = 60
_SWEEP_S = 30


@dataclass
class _Entry:
    session: Session
    users: int = 0
    last_used: float = field(default_factory=anyio.current_time)


class Sessions:
    def __init__(self, guard: Guard, connect: Connect, read_only: Collection[str]) -> None:
        self._guard, self._connect, self._read_only = guard, connect, read_only
        self._open: dict[str, _Entry] = {}
        self._tasks: TaskGroup

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with anyio.create_task_group() as self._tasks:
            self._tasks.start_soon(self._end_idle_ones)
            try:
                yield
            finally:
                self._tasks.cancel_scope.cancel()
                for session_id in list(self._open):
                    await self.end(session_id)

    async def start(self) -> str:
        if len(self._open) >= MOST_SESSIONS and (idle := self._idle_for(_IDLE_WHEN_FULL_S)):
            await self.end(min(idle, key=lambda one: self._open[one].last_used))
        session = await open_session(self._guard, lambda: self._connect(self._tasks), self._read_only)
        if len(self._open) >= MOST_SESSIONS:
            await session.close()
            raise RequestError("Too many open sessions", status=503)
        session_id = secrets.token_hex(16)
        self._open[session_id] = _Entry(session)
        return session_id

    @contextmanager
    def used(self, session_id: str) -> Iterator[Session]:
        if (entry := self._open.get(session_id)) is None:
            raise RequestError("Session not found", INVALID_REQUEST, 404)
        entry.users += 1
        try:
            yield entry.session
        finally:
            entry.users -= 1
            entry.last_used = anyio.current_time()

    async def end(self, session_id: str, headers: Headers | None = None) -> None:
        if entry := self._open.pop(session_id, None):
            await entry.session.close(headers)

    async def _end_idle_ones(self) -> None:
        while True:
            await anyio.sleep(_SWEEP_S)
            while idle := self._idle_for(IDLE_S):
                await self.end(idle[0])

    def _idle_for(self, seconds: float) -> list[str]:
        since = anyio.current_time() - seconds
        return [key for key, entry in self._open.items() if not entry.users and entry.last_used < since]
