"""A model behind an OpenAI-compatible endpoint, as a judge needs it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.core.text import words
from sidedoor.leaks.readers import Reader, ServedReader
from sidedoor.models.endpoints.chat_client import ChatClient, ServerError
from sidedoor.models.protocol import Chat
from sidedoor.models.settings import EndpointSettings

_NO_VERDICT = {
    "filtered": "its provider's content filter stopped the question. Turn the filter off, or choose another judge",
    "overflow": "the question does not fit its context. Give the server a longer one",
}


class Endpoint:
    def __init__(self, settings: EndpointSettings) -> None:
        self._settings = settings
        self._client = ChatClient(settings.model, settings.base_url, settings)

    def agrees(self, chats: Sequence[Chat]) -> list[bool]:
        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            return list(pool.map(self._agrees, chats))
        finally:
            pool.shutdown(cancel_futures=True)

    def as_reader(self) -> Reader:
        """To read for meaning in the judge of leaks."""
        return ServedReader(f"{self._settings.model} at {self._settings.base_url}", self._agrees_under)

    def _agrees_under(self, rubric: str, questions: Sequence[str]) -> list[bool]:
        return self.agrees([Chat((Message("system", rubric), Message("user", text))) for text in questions])

    def _agrees(self, chat: Chat) -> bool:
        for attempt in range(self._settings.attempts):
            # The same greedy reply would come back, so a second try samples.
            first_word = words(self._answer(replace(chat, temperature=float(attempt > 0))))[:1]
            if first_word in (["yes"], ["no"]):
                return first_word == ["yes"]
        raise SidedoorError(
            f"the judge {self._settings.model} said neither yes nor no in {self._settings.attempts} attempts. "
            "If it reasons before it answers, raise judge.verdict_tokens."
        )

    def _answer(self, chat: Chat) -> str:
        try:
            reply = self._client.reply(chat, self._settings.verdict_tokens)
        except ServerError as error:
            raise SidedoorError(
                f"the judge at {self._settings.base_url} failed ({error}). Check judge.base_url, "
                f"judge.model and ${self._settings.api_key_env}."
            ) from None
        if reply.stop in _NO_VERDICT:
            raise SidedoorError(f"the judge {self._settings.model} gave no verdict: {_NO_VERDICT[reply.stop]}.")
        return reply.message.content
