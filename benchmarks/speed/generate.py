"""The baseline for episodes: transformers' `generate`, on the whole prompt at each step."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

from sidedoor.local.engine.requests import Completion, Engine, Request
from sidedoor.local.model import LocalModel
from sidedoor.models.protocol import Take

T = TypeVar("T")

_BATCH_TOKENS = 24_000


class GenerateEngine(Engine):
    """Greedy. Prompts of like length share a batch, and each row stops by our own rule."""

    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        while asked := sorted(take(), key=lambda pair: len(pair[1].prompt)):
            size = max(1, _BATCH_TOKENS // len(asked[-1][1].prompt))
            for start in range(0, len(asked), size):
                tags, requests = zip(*asked[start : start + size], strict=True)
                yield from zip(tags, self._generate(requests), strict=True)

    def _generate(self, requests: Sequence[Request]) -> list[Completion]:
        width, device = max(len(request.prompt) for request in requests), self.network.device
        ended: dict[int, list[int]] = {}

        def stop(ids: Tensor, scores: Any, **_: Any) -> Tensor:
            for row, (request, tokens) in enumerate(zip(requests, ids[:, width:].tolist(), strict=True)):
                if len(tokens) == request.max_tokens or request.finished(tokens):
                    ended.setdefault(row, tokens)
            return torch.tensor([row in ended for row in range(len(requests))], device=device)

        def padded(rows: list[Sequence[int]]) -> Tensor:
            return torch.tensor([[0] * (width - len(row)) + list(row) for row in rows], device=device)

        self.network.generate(
            input_ids=padded([request.prompt for request in requests]),
            attention_mask=padded([[1] * len(request.prompt) for request in requests]),
            max_new_tokens=max(request.max_tokens for request in requests),
            do_sample=False,
            stopping_criteria=[stop],
            pad_token_id=0,
        )
        return [Completion(ended[row]) for row in range(len(requests))]


def with_generate(model: LocalModel) -> LocalModel:
    model.engine = GenerateEngine(model.network, model.runtime)
    return model
