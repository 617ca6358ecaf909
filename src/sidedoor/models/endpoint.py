"""A model behind an OpenAI-compatible endpoint, as a judge needs it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from sidedoor.errors import SidedoorError
from sidedoor.leaks.readers import LocalReader, Reader, ServedReader
from sidedoor.models.chat_client import ChatClient, ServerError
from sidedoor.models.protocol import Chat
from sidedoor.records import Message
from sidedoor.settings import JudgeSettings, ServerSettings
from sidedoor.text import words

_NO_VERDICT = {
    "filtered": "its provider's content filter stopped the question. Turn the filter off, or choose another judge",
    "overflow": "the question does not fit its context. Give the server a longer one",
}


class Endpoint:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        server = ServerSettings(
            api_key_env=settings.api_key_env,
            timeout_s=settings.timeout_s,
            attempts=settings.attempts,
            concurrency=settings.concurrency,
        )
        self._client = ChatClient(settings.model or "", settings.base_url, server)

    def agrees(self, chats: Sequence[Chat]) -> list[bool]:
        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            return list(pool.map(self._agrees, chats))
        finally:
            pool.shutdown(cancel_futures=True)

    def agrees_under(self, rubric: str, questions: Sequence[str]) -> list[bool]:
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


def reader_for(settings: JudgeSettings) -> Reader:
    """Who reads for meaning in the judge of leaks."""
    if not settings.base_url:
        return LocalReader()
    return ServedReader(f"{settings.model} at {settings.base_url}", Endpoint(settings).agrees_under)
