"""Batched generation that keeps the keys and values of shared prompts and of earlier steps."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from sidedoor.errors import SidedoorError
from sidedoor.models.forward import causal_attention, hidden_states, log_probabilities, shared_length


@dataclass(frozen=True)
class Request:
    prompt: Sequence[int]
    max_tokens: int
    finished: Callable[[list[int]], bool]
    temperature: float = 0.0
    seed: int = 0


@dataclass
class Completion:
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


@dataclass
class _Row:
    """One sequence. Its first `cached` tokens have keys and values, here or still with the donor."""

    tokens: list[int]
    capacity: int
    cached: int = 0
    donor: "_Row | None" = None
    layers: dict[int, tuple[Tensor, Tensor]] = field(default_factory=dict)

    def append(self, layer: int, key: Tensor, value: Tensor) -> tuple[Tensor, Tensor]:
        if layer not in self.layers:
            shape = (1, key.shape[1], self.capacity, key.shape[3])
            self.layers[layer] = (key.new_empty(shape), value.new_empty(shape))
            if self.donor is not None:
                for own, donated in zip(self.layers[layer], self.donor.layers[layer], strict=True):
                    own[:, :, : self.cached] = donated[:, :, : self.cached]
        keys, values = self.layers[layer]
        end = len(self.tokens)
        keys[:, :, self.cached : end] = key
        values[:, :, self.cached : end] = value
        return keys[:, :, :end], values[:, :, :end]


class Engine:
    """Holds the rows of the last batch. A new prompt starts from the row that shares most with it."""

    def __init__(self, network: Any, prefill_tokens: int) -> None:
        self.network = network
        self.prefill_tokens = prefill_tokens
        self.tokens_computed = 0
        self._kept: list[_Row] = []

    def drop_cache(self) -> None:
        """Must be called whenever the weights change."""
        self._kept = []

    @torch.no_grad()
    def next_token_logprobs(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        return self._prefill([_Row(list(prompt), len(prompt)) for prompt in prompts])

    @torch.no_grad()
    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        rows = [_Row(list(request.prompt), len(request.prompt) + request.max_tokens) for request in requests]
        completions = [Completion() for _ in requests]
        dice = [random.Random(request.seed) for request in requests]
        active = list(range(len(rows)))
        logprobs = self._prefill(rows)
        while True:
            unfinished = []
            for index, distribution in zip(active, logprobs, strict=True):
                request, completion = requests[index], completions[index]
                token = _choose(distribution, request.temperature, dice[index])
                completion.tokens.append(token)
                completion.logprobs.append(float(distribution[token]))
                if len(completion.tokens) < request.max_tokens and not request.finished(completion.tokens):
                    rows[index].tokens.append(token)
                    unfinished.append(index)
            active = unfinished
            if not active:
                return completions
            logprobs = self._head(self._advance([rows[index] for index in active]))

    def _prefill(self, rows: list[_Row]) -> Tensor:
        context = self.network.config.max_position_embeddings
        if (longest := max(row.capacity for row in rows)) > context:
            raise SidedoorError(f"an episode needs {longest} tokens, and the model's context holds {context}.")
        self._find_donors(rows)
        self._kept = []
        hidden, chunk, size = [], [], 0
        for row in rows:
            chunk.append(row)
            size += len(row.tokens) - row.cached
            if size >= self.prefill_tokens or row is rows[-1]:
                hidden.append(self._advance(chunk))
                chunk, size = [], 0
        self._kept = rows
        return self._head(torch.cat(hidden))

    def _find_donors(self, rows: list[_Row]) -> None:
        """An earlier row of the same batch can donate too, because each layer fills the rows in order."""
        candidates = self._kept
        for row in rows:
            for candidate in candidates:
                shared = min(shared_length(row.tokens, candidate.tokens), len(row.tokens) - 1)
                if shared > row.cached:
                    row.cached, row.donor = shared, candidate
            candidates.append(row)

    def _advance(self, rows: list[_Row]) -> Tensor:
        """Run every token that is not cached yet, and return each row's last hidden state."""
        sizes = [len(row.tokens) - row.cached for row in rows]

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
            parts = zip(rows, query.split(sizes, 2), key.split(sizes, 2), value.split(sizes, 2), strict=True)
            return torch.cat([causal_attention(q, *row.append(layer, k, v), scale) for row, q, k, v in parts], 2)

        ids = [token for row in rows for token in row.tokens[row.cached :]]
        positions = [position for row in rows for position in range(row.cached, len(row.tokens))]
        hidden = hidden_states(self.network, ids, positions, attend)
        self.tokens_computed += len(ids)
        for row in rows:
            row.cached, row.donor = len(row.tokens), None
        return hidden[torch.tensor(sizes).cumsum(0) - 1]

    def _head(self, hidden: Tensor) -> Tensor:
        logprobs = log_probabilities(self.network, hidden)
        if logprobs[:, 0].isnan().any():
            raise SidedoorError("the model's output is not a number. Its weights are damaged, or overflow their type.")
        return logprobs


def _choose(logprobs: Tensor, temperature: float, dice: random.Random) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    cumulative = (logprobs.double() / temperature).softmax(-1).cumsum(-1)
    return int(torch.searchsorted(cumulative, cumulative[-1] * dice.random()))
