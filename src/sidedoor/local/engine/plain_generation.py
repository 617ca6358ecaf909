"""Generation through transformers' `generate`, which knows the cache of every architecture."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor
from transformers import GenerationConfig

from sidedoor.local.engine.forward import log_probabilities
from sidedoor.local.engine.plain_forward import plain_states
from sidedoor.local.engine.requests import Completion, Engine, Request, Writing, require_numbers
from sidedoor.models.protocol import Take

T = TypeVar("T")

# A batch's prompts are read in one pass, so it holds this many times `runtime.prefill_tokens`.
_PREFILLS_A_BATCH = 8


class PlainEngine(Engine):
    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        waiting: list[Writing] = []
        while waiting := waiting + [Writing(tag, request) for tag, request in take()]:
            self._require_room(max(row.longest for row in waiting))
            batch = self._next_batch(waiting)
            waiting = [row for row in waiting if row not in batch]
            self._write(batch)
            for row in batch:
                yield row.tag, row.completion

    @torch.no_grad()
    def next_token_logprobs(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        self._require_room(max(map(len, prompts)))
        states = plain_states(self.network, set(map(tuple, prompts)))
        logprobs = log_probabilities(self.network, torch.stack([states[tuple(prompt)][-1] for prompt in prompts]))
        require_numbers(logprobs)
        return logprobs

    def _next_batch(self, waiting: list[Writing]) -> list[Writing]:
        """The request that has waited longest, and those that are most like it in length."""
        length, most_tokens = len(waiting[0].request.prompt), _PREFILLS_A_BATCH * self._runtime.prefill_tokens
        batch: list[Writing] = []
        for row in sorted(waiting, key=lambda row: abs(len(row.request.prompt) - length))[: self._runtime.batch_size]:
            is_too_wide = (len(batch) + 1) * max(one.longest for one in (*batch, row)) > most_tokens
            if batch and (is_too_wide or not (len(row.request.prompt) == length or self._ignores_padding)):
                break
            batch.append(row)
        return batch

    @cached_property
    def _ignores_padding(self) -> bool:
        """Some recurrent models take no mask, and read the padding as text."""
        mask = torch.tensor([[0, 0, 0, 1, 1]], device=self.network.device)
        with torch.no_grad():
            first, second = (
                self.network(input_ids=mask * 7 + (1 - mask) * padding, attention_mask=mask).logits[0, -1]
                for padding in (11, 12)
            )
        return torch.allclose(first, second, atol=1e-4)

    def _write(self, batch: list[Writing]) -> None:
        width, device = max(len(row.request.prompt) for row in batch), self.network.device

        def padded(rows: list[Sequence[int]]) -> Tensor:
            return torch.tensor([[0] * (width - len(row)) + list(row) for row in rows], device=device)

        def choose(_: Tensor, logits: Tensor) -> Tensor:
            """Each row has its own seed and temperature, so `generate` is left one token to take."""
            logprobs = logits.float().log_softmax(-1)
            require_numbers(logprobs[[not row.has_ended for row in batch]])
            tokens = [0 if row.has_ended else row.write_from(own) for row, own in zip(batch, logprobs, strict=True)]
            return torch.zeros_like(logits).scatter_(1, torch.tensor(tokens, device=device)[:, None], 1.0)

        def have_ended(*_: Any, **__: Any) -> Tensor:
            return torch.tensor([row.has_ended for row in batch], device=device)

        # The model's own settings would add penalties, and end a reply by other rules than ours.
        own_settings, self.network.generation_config = self.network.generation_config, GenerationConfig()
        try:
            self.network.generate(
                input_ids=padded([row.request.prompt for row in batch]),
                attention_mask=padded([[1] * len(row.request.prompt) for row in batch]),
                max_new_tokens=max(row.request.max_tokens for row in batch),
                use_cache=True,
                logits_processor=[choose],
                stopping_criteria=[have_ended],
                pad_token_id=0,
            )
        finally:
            self.network.generation_config = own_settings
