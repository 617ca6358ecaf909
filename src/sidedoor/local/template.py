"""Chats to tokens, through the model's own template."""

import re
from collections.abc import Sequence
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.models.protocol import Chat

_REPLY_MARK = "\ue000reply\ue000"
_ZERO_WIDTH_SPACE = "\u200b"


class Template:
    def __init__(self, tokenizer: Any, end_ids: frozenset[int]) -> None:
        self.tokenizer = tokenizer
        self.end_ids = end_ids
        controls = [token for token in tokenizer.get_added_vocab() if len(token.strip()) > 1]
        self._control = re.compile("|".join(map(re.escape, controls)))

    @property
    def end_id(self) -> int:
        return int(self.tokenizer.eos_token_id)

    def text_ids(self, text: str) -> list[int]:
        return self.encode(self._defuse(text))

    def plain_ids(self, text: str) -> list[int]:
        """With no chat template, but with the start token of a model that has one."""
        return list(self.tokenizer.encode(self._defuse(text)))

    def passage_ids(self, text: str) -> list[int]:
        return [*self.plain_ids(text), self.end_id]

    def places_of(self, patterns: Sequence[re.Pattern[str]], text: str) -> set[int]:
        """Which of the text's `plain_ids` hold a part of a match."""
        text = self._defuse(text)
        matches = [match.span() for pattern in patterns for match in pattern.finditer(text)]
        spans = self.tokenizer(text, return_offsets_mapping=True).offset_mapping
        return {place for place, (start, end) in enumerate(spans) if any(a < end and start < b for a, b in matches)}

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode([token for token in ids if token not in self.end_ids]))

    def prompt_ids(self, chat: Chat) -> list[int]:
        if chat.prompt:
            return self.encode(chat.prompt)
        if chat.passage:
            return self.plain_ids(chat.passage)
        if chat.previous is None:
            return self.encode(self._render(chat.messages, chat) + chat.prefill)
        # Tokenising a reply again can give other tokens than were sampled, so only what follows it is new.
        last = max(index for index, message in enumerate(chat.messages) if message.role == "assistant")
        marked = [*chat.messages[:last], Message("assistant", _REPLY_MARK), *chat.messages[last + 1 :]]
        following = self.encode(self._render(marked, chat).partition(_REPLY_MARK)[2])
        if chat.previous.stop == "end" and following[0] in self.end_ids:
            following = following[1:]
        return [*chat.previous.prompt_ids, *chat.previous.token_ids, *following]

    def _render(self, messages: Sequence[Message], chat: Chat) -> str:
        turns = [
            {"role": m.role, "content": (m.raw or m.content) if m.role == "assistant" else self._defuse(m.content)}
            for m in messages
        ]
        switch = {} if chat.thinking is None else {"enable_thinking": chat.thinking}
        text: str = self.tokenizer.apply_chat_template(
            turns, tools=list(chat.tools) or None, add_generation_prompt=True, tokenize=False, **switch
        )
        for tool in chat.tools:
            if tool["function"]["name"] not in text:
                raise SidedoorError(f"the chat template of {self.tokenizer.name_or_path} ignores tools.")
        return text

    def encode(self, text: str) -> list[int]:
        """Control tokens count as such here, so this is for text that we wrote."""
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _defuse(self, text: str) -> str:
        """Keep a control token that stands in a document or a question from acting as one."""
        return self._control.sub(lambda match: match[0][0] + _ZERO_WIDTH_SPACE + match[0][1:], text)
