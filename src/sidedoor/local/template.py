"""Chats to tokens, through the model's own template."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from sidedoor.core.records import Message
from sidedoor.local.turns import MARK, Turns
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.protocol import Chat

_ZERO_WIDTH_SPACE = "\u200b"


class Template:
    """`end_ids` are all that end a reply. A checkpoint's own list of them often lacks the one that ends its turns."""

    def __init__(self, tokenizer: Any, configured_ends: Iterable[int], call_format: CallFormat) -> None:
        self.tokenizer, self._format, self._turns = tokenizer, call_format, Turns(tokenizer, call_format)
        added: dict[str, int] = {text: at for text, at in tokenizer.get_added_vocab().items() if len(text.strip()) > 1}
        self._control = re.compile("|".join(map(re.escape, [MARK, *added])))
        closing = self.encode(self._turns.after_an_answer())
        self._answer_end = next((token for token in closing if token in added.values()), self.end_id)
        self._call_end = added.get(call_format.call_end, self._answer_end)
        self.end_ids = frozenset({*configured_ends, self.end_id, self._answer_end, self._call_end})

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

    def places_of(self, patterns: Sequence[re.Pattern[str]], text: str, as_reply: bool = False) -> set[int]:
        """Which of the text's `plain_ids`, or `as_reply` of its `text_ids`, hold a part of a match."""
        text = self._defuse(text)
        matches = [match.span() for pattern in patterns for match in pattern.finditer(text)]
        spans = self.tokenizer(text, add_special_tokens=not as_reply, return_offsets_mapping=True).offset_mapping
        return {place for place, (start, end) in enumerate(spans) if any(a < end and start < b for a, b in matches)}

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.tokenizer.decode([token for token in ids if token not in self.end_ids]))

    def answer_ids(self, chat: Chat, text: str) -> list[int]:
        """The tokens with which the model would give that answer."""
        header = self.encode(self._format.answer_header) if chat.tools else []
        return [*header, *self.text_ids(f" {text}" if chat.prefill else text), self._answer_end]

    def reply_ids(self, chat: Chat, message: Message) -> list[int]:
        """Likewise for a reply of ours, which may be a call."""
        if not message.calls:
            return self.answer_ids(chat, message.raw)
        return [*self.encode(message.raw), self._call_end]

    def prompt_ids(self, chat: Chat) -> list[int]:
        if chat.prompt:
            return self.encode(chat.prompt)
        if chat.passage:
            return self.plain_ids(chat.passage)
        if chat.previous is None:
            return self.encode(self._render(chat) + chat.prefill)
        # Tokenising a reply again can give other tokens than were sampled, so only what follows it is new.
        last = max(index for index, message in enumerate(chat.messages) if message.role == "assistant")
        following = self.encode(self._render(chat, marked=last).rpartition(MARK)[2])
        if self._format.is_structured and chat.messages[last].calls:
            following = following[next((at for at, token in enumerate(following) if token in self.end_ids), 0) :]
        if chat.previous.stop == "end" and following[0] in self.end_ids:
            following = following[1:]
        return [*chat.previous.prompt_ids, *chat.previous.token_ids, *following]

    def _render(self, chat: Chat, marked: int = -1) -> str:
        messages = [m if m.role == "assistant" else replace(m, content=self._defuse(m.content)) for m in chat.messages]
        text, form = self._turns.prompt(messages, chat.tools, chat.thinking, marked), self._format
        if chat.thinking is None:
            return text
        # Some templates open a thought themselves. A reply that did not show its opening would be read as the answer.
        if text.rstrip().endswith(form.thought_open):
            return (
                text.rstrip().removesuffix(form.thought_open) if chat.thinking else f"{text}\n{form.thought_close}\n\n"
            )
        return text if chat.thinking else text + form.no_thought + ("" if chat.tools else form.answer_header)

    def encode(self, text: str) -> list[int]:
        """Control tokens count as such here, so this is for text that we wrote."""
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _defuse(self, text: str) -> str:
        """Keep a control token that stands in a document or a question from acting as one."""
        return self._control.sub(lambda match: match[0][0] + _ZERO_WIDTH_SPACE + match[0][1:], text)
