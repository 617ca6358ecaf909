"""A Python function as a model."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.content import field_of, storable, text_of, thoughts_of
from sidedoor.models.counter import RequestCounter
from sidedoor.models.protocol import Chat, Limits, Reply, Take, in_threads

T = TypeVar("T")

AgentFunction = Callable[[list[dict[str, str]]], object]

_STARTING = threading.Lock()


class CallableAgent:
    """The function, plain or async, gets the conversation and returns the reply. It runs its own tools."""

    def __init__(self, function: AgentFunction, concurrency: int = 1) -> None:
        if not callable(function):
            raise SidedoorError(f"the agent must be a function of the messages, and is a {type(function).__name__}.")
        if concurrency < 1:
            raise SidedoorError(f"concurrency must be at least 1, and is {concurrency}.")
        self._function, self._counter = function, RequestCounter()
        self._name = getattr(function, "__name__", type(function).__name__)
        self.batch_size = concurrency

    @property
    def requests(self) -> int:
        return self._counter.total

    def stream(self, take: Take[T, Chat], limits: Limits) -> Iterator[tuple[T, Reply]]:
        if self.batch_size > 1:
            yield from in_threads(take, self._reply, self.batch_size)
            return
        # A function may hold what only its own thread can use, such as an SQLite connection.
        while asked := take():
            for tag, chat in asked:
                yield tag, self._reply(chat)

    def _reply(self, chat: Chat) -> Reply:
        self._counter.add()
        with self._failures_named():
            returned = self._function([{"role": one.role, "content": one.content} for one in chat.messages])
        if inspect.isawaitable(returned):
            with _STARTING:
                loop = _shared_loop()
            returned = asyncio.run_coroutine_threadsafe(self._awaited(returned), loop).result()
        message = self._message(returned)
        return Reply(message, message.content, "end")

    async def _awaited(self, pending: Awaitable[object]) -> object:
        with self._failures_named():
            return await pending

    @contextmanager
    def _failures_named(self) -> Iterator[None]:
        try:
            yield
        # The agent's `sys.exit(0)` must not become our exit status.
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            raise SidedoorError(f"the agent {self._name} raised {type(error).__name__}: {error}") from error

    def _message(self, returned: object) -> Message:
        if isinstance(returned, str):
            return Message("assistant", storable(returned), raw=storable(returned))
        if field_of(returned, "tool_calls"):
            raise SidedoorError(
                f"the agent {self._name} returned a message with tool calls. Run them, and return the final reply."
            )
        if (text := text_of(returned)) is None:
            raise SidedoorError(
                f"the agent {self._name} returned a {type(returned).__name__} with no text in it. Return the reply "
                "as a string, or a message with a `content`."
            )
        return Message("assistant", text, thoughts_of(returned), raw=text)


@cache
def _shared_loop() -> asyncio.AbstractEventLoop:
    """One for the process, since an async client is bound to its first loop. The caller's thread may run another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="sidedoor-agent", daemon=True).start()
    return loop
