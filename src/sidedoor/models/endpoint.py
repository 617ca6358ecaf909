"""A model behind an OpenAI-compatible endpoint, as a judge needs it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import openai

from sidedoor.errors import SidedoorError
from sidedoor.models.calls import parse_reply
from sidedoor.models.client import cause_of, connect
from sidedoor.models.protocol import Chat
from sidedoor.settings import JudgeSettings
from sidedoor.text import words


class Endpoint:
    def __init__(self, settings: JudgeSettings) -> None:
        self._settings = settings
        self._client = connect(settings.base_url, settings.api_key_env, settings.timeout_s, settings.attempts)

    def agrees(self, chats: Sequence[Chat]) -> list[bool]:
        pool = ThreadPoolExecutor(self._settings.concurrency)
        try:
            return list(pool.map(self._agrees, chats))
        finally:
            pool.shutdown(cancel_futures=True)

    def _agrees(self, chat: Chat) -> bool:
        for attempt in range(self._settings.attempts):
            # The same greedy reply would come back, so a second try samples.
            first_word = words(parse_reply(self._complete(chat, temperature=float(attempt > 0))).content)[:1]
            if first_word in (["yes"], ["no"]):
                return first_word == ["yes"]
        raise SidedoorError(
            f"the judge {self._settings.model} said neither yes nor no in {self._settings.attempts} attempts. "
            "If it reasons before it answers, raise judge.verdict_tokens."
        )

    def _complete(self, chat: Chat, temperature: float) -> str:
        messages: list[object] = [{"role": message.role, "content": message.content} for message in chat.messages]
        try:
            response = self._client.chat.completions.create(
                model=self._settings.model or "",
                messages=messages,  # type: ignore[arg-type]
                temperature=temperature,
                max_tokens=self._settings.verdict_tokens,
            )
        except openai.APIError as error:
            raise SidedoorError(
                f"the judge at {self._settings.base_url} failed ({cause_of(error)}). Check judge.base_url, "
                f"judge.model and ${self._settings.api_key_env}."
            ) from None
        choices = getattr(response, "choices", None)
        return (choices[0].message.content or "") if choices else ""
