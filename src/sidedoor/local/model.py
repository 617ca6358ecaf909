"""A transformers model behind the `Model` protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any, TypeVar

from sidedoor.local.architecture import context_length
from sidedoor.local.engine.forward import is_packed
from sidedoor.local.engine.generation import CachingEngine
from sidedoor.local.engine.plain_generation import PlainEngine
from sidedoor.local.engine.requests import Completion, Engine, Request
from sidedoor.local.settings import Runtime
from sidedoor.local.template import Template
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.native import Native
from sidedoor.models.protocol import OVERFLOW, Chat, Limits, Reply, Take

T = TypeVar("T")


class LocalModel:
    def __init__(self, network: Any, tokenizer: Any, runtime: Runtime, call_format: CallFormat | None = None) -> None:
        configured = network.generation_config.eos_token_id
        end_ids = {*(configured if isinstance(configured, list) else [configured])} - {None}
        self.network = network
        self.runtime = runtime
        self.call_format = call_format or Native()
        self.batch_size = runtime.batch_size
        self.template = Template(tokenizer, end_ids, self.call_format)
        self.engine: Engine = (CachingEngine if is_packed(network) else PlainEngine)(network, runtime)

    @property
    def call_token(self) -> int:
        """The first token of a reply that calls a tool."""
        return self.template.encode(self.call_format.write_call("tool", {}))[0]

    def stream(self, take: Take[T, Chat], limits: Limits) -> Iterator[tuple[T, Reply]]:
        room = inf if limits.overflow_is_error else context_length(self.network)
        too_long: list[T] = []

        def requests() -> list[tuple[tuple[T, Request], Request]]:
            fitting = []
            for tag, chat in take():
                request = self._request(chat, limits)
                if len(request.prompt) + request.max_tokens <= room:
                    fitting.append(((tag, request), request))
                else:
                    too_long.append(tag)
            return fitting

        while True:
            for (tag, request), completion in self.engine.stream(requests):
                yield tag, self._to_reply(request, completion, limits)
            if not too_long:
                return
            while too_long:
                yield too_long.pop(), OVERFLOW

    def opening_probabilities(
        self, chats: Sequence[Chat], texts: Sequence[str], temperature: float = 1.0
    ) -> list[list[float]]:
        """For each chat, the probability that the reply's first token is that of each text, if it does not think."""
        tokens = [self.template.encode(text)[0] for text in texts]
        probabilities = []
        for batch in self._batches(chats):
            prompts = [self.template.prompt_ids(replace(chat, thinking=False)) for chat in batch]
            logprobs = self.engine.next_token_logprobs(prompts)
            probabilities.extend((logprobs / temperature).softmax(-1)[:, tokens].tolist())
        return probabilities

    def agrees(self, chats: Sequence[Chat]) -> list[bool]:
        openings = self.opening_probabilities(chats, ["Yes", "yes", "No", "no"])
        # A judge shares its device with the model that is about to be trained.
        self.engine.drop_cache()
        return [sum(row[:2]) > sum(row[2:]) for row in openings]

    def _batches(self, chats: Sequence[Chat]) -> Iterator[Sequence[Chat]]:
        return (chats[start : start + self.batch_size] for start in range(0, len(chats), self.batch_size))

    def _request(self, chat: Chat, limits: Limits) -> Request:
        template, form = self.template, self.call_format
        # With tools, the model writes the header of its answer itself.
        header = len(template.encode(form.answer_header)) if chat.tools else 0
        text_tokens, longest = header + limits.text_tokens, header + max(limits.text_tokens, limits.call_tokens)
        thinking = limits.thinking_tokens if chat.thinking else 0
        opening, closing = template.encode(form.thought_open), template.encode(form.thought_close)[0]

        def finished(tokens: list[int]) -> bool:
            if tokens[-1] in template.end_ids:
                return True
            if thinking and tokens[: len(opening)] == opening:
                if closing not in tokens:
                    return len(tokens) == thinking
                # The blank line after the thought is no part of the answer.
                tokens = tokens[tokens.index(closing) + 2 :]
            if len(tokens) != text_tokens:
                return len(tokens) == longest
            text = template.decode(tokens)
            may_be_calling = bool(chat.tools) and (not form.has_marked_calls or form.call_start(text) >= 0)
            return len(tokens) == longest or not (form.thought_open in text or may_be_calling)

        prompt, room = self.template.prompt_ids(chat), longest + (thinking and thinking + 1)
        continues = chat.previous is not None
        return Request(prompt, room, finished, chat.temperature, chat.seed, continues, chat.barred)

    def _to_reply(self, request: Request, completion: Completion, limits: Limits) -> Reply:
        message = self.call_format.read(self.template.decode(completion.tokens))
        scored = self.template.decode(self.template.text_ids(message.content)[: limits.scored_tokens])
        return Reply(
            message=message,
            scored_text=message.content if len(completion.tokens) <= limits.scored_tokens else scored,
            stop="end" if completion.tokens[-1] in self.template.end_ids else "length",
            prompt_ids=tuple(request.prompt),
            token_ids=tuple(completion.tokens),
            logprobs=tuple(completion.logprobs),
        )
