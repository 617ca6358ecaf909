"""A model behind an OpenAI-compatible server, as the agent loop needs it."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import TypeVar

from sidedoor.core.errors import SidedoorError
from sidedoor.core.text import stable_seed
from sidedoor.models.endpoints.chat_client import ChatClient, ServerError
from sidedoor.models.protocol import OVERFLOW, Chat, Limits, Reply, Take
from sidedoor.models.settings import ServerSettings

T = TypeVar("T")

_SHORTEST_REPLY = 64


class ServedModel:
    def __init__(self, name: str, base_url: str, settings: ServerSettings) -> None:
        self._name, self._base_url, self._settings = name, base_url, settings
        self._client = ChatClient(name, base_url, settings)
        self.batch_size = settings.concurrency

    @property
    def requests(self) -> int:
        """Retries included."""
        return self._client.counter.total

    def stream(self, take: Take[T, Chat], limits: Limits) -> Iterator[tuple[T, Reply]]:
        """A greedy chat that was already asked with the same seed is not sent again. A sampled one always is."""
        greedy: dict[int, Future[Reply]] = {}
        awaited: dict[Future[Reply], list[T]] = defaultdict(list)
        pool = ThreadPoolExecutor(self.batch_size)
        try:
            while True:
                for tag, chat in take():
                    key, sent = stable_seed(replace(chat, previous=None)), greedy if chat.temperature == 0 else {}
                    if key not in sent:
                        sent[key] = pool.submit(self._reply, chat, limits)
                    awaited[sent[key]].append(tag)
                if not awaited:
                    return
                for done in wait(awaited, return_when=FIRST_COMPLETED).done:
                    yield from ((tag, done.result()) for tag in awaited.pop(done))
        finally:
            pool.shutdown(cancel_futures=True)

    def _reply(self, chat: Chat, limits: Limits) -> Reply:
        room = limits.call_tokens
        # A server refuses a prompt that leaves less room than was asked for, though the reply may need far less.
        while (reply := self._request(chat, room)) is OVERFLOW and room > _SHORTEST_REPLY:
            room //= 2
        if reply.stop == "length" and room < limits.call_tokens:
            reply = replace(reply, stop="overflow")
        if reply.stop == "overflow" and limits.overflow_is_error:
            raise SidedoorError(
                f"the prompt does not fit the context of {self._name} at {self._base_url}. Give the server a longer "
                "one: in Ollama, set OLLAMA_CONTEXT_LENGTH."
            )
        return reply

    def _request(self, chat: Chat, max_tokens: int) -> Reply:
        try:
            return self._client.reply(chat, max_tokens)
        except ServerError as error:
            raise SidedoorError(
                f"the server at {self._base_url} failed for {self._name} ({error}). Check that it is up, that it "
                f"serves a model of that name, and ${self._settings.api_key_env}. Then repeat the command."
            ) from None
