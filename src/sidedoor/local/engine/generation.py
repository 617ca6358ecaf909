"""Generation that computes no token twice. Sequences join the batch and leave it at any pass."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import psutil
import torch
from torch import Tensor

from sidedoor.core.errors import SidedoorError
from sidedoor.local.engine.forward import hidden_states, log_probabilities
from sidedoor.local.engine.prefix_cache import Prefix, PrefixCache
from sidedoor.local.engine.tree_attention import Span, TreeAttention
from sidedoor.local.settings import Runtime
from sidedoor.models.protocol import Take, all_at_once, in_order

T = TypeVar("T")

# A segment is copied when it outgrows its room, so it gets this many tokens more than it needs.
_SPARE_ROOM = 128
# Cores gain nothing from wider batches than this holds, and a container may allow less than the machine shows.
_LARGEST_CPU_CACHE = 4e9


@dataclass(frozen=True)
class Request:
    """One that `continues` an episode goes before those that wait, while its prefix is still in the cache.

    No `barred` token is written. The log-probabilities that come back are the model's own all the same.
    """

    prompt: Sequence[int]
    max_tokens: int
    finished: Callable[[list[int]], bool] = lambda tokens: False
    temperature: float = 0.0
    seed: int = 0
    continues: bool = False
    barred: tuple[int, ...] = ()


@dataclass
class Completion:
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)


class _Row:
    def __init__(self, tag: Any, request: Request, cached: Prefix) -> None:
        self.tag, self.request, self.cached = tag, request, cached
        self.tokens = list(request.prompt)
        self.longest = len(request.prompt) + request.max_tokens
        self.completion = Completion()
        self.dice = random.Random(request.seed)

    @property
    def missing(self) -> int:
        return len(self.tokens) - self.cached.length


class Engine:
    def __init__(self, network: Any, runtime: Runtime) -> None:
        self.network, self._runtime = network, runtime
        self.cache = PrefixCache(network, runtime.cache_gb * 1e9 if runtime.cache_gb else _spare_bytes(network.device))
        self.tokens_computed = 0
        self._weight_versions: list[int] = []

    def drop_cache(self) -> None:
        self.cache.clear()

    def next_token_logprobs(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        take = all_at_once([Request(prompt, 0) for prompt in prompts])
        return torch.stack(in_order((row.tag, logprobs) for row, logprobs in self._distributions(take)))

    def generate(self, requests: Sequence[Request]) -> list[Completion]:
        return in_order(self.stream(all_at_once(requests)))

    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        for row, logprobs in self._distributions(take):
            request, completion = row.request, row.completion
            token = _choose(_without(logprobs, request.barred), request.temperature, row.dice)
            completion.tokens.append(token)
            completion.logprobs.append(float(logprobs[token]))
            if len(completion.tokens) < request.max_tokens and not request.finished(completion.tokens):
                row.tokens.append(token)
            else:
                yield row.tag, completion

    def _distributions(self, take: Take[T, Request]) -> Iterator[tuple[_Row, Tensor]]:
        """Each row with the distribution of its next token. It stays in the batch only if it is then given one."""
        self._drop_cache_of_other_weights()
        waiting: deque[_Row] = deque()
        active: list[_Row] = []
        while True:
            for tag, request in take():
                (waiting.appendleft if request.continues else waiting.append)(self._row(tag, request))
            if not (waiting or active):
                return
            self._pass(active, waiting)
            ready = [row for row in active if not row.missing]
            distributions = self._head([row.cached for row in ready]) if ready else {}
            for row in ready:
                yield row, distributions[row.cached]
            active = [row for row in active if row.missing]

    def _drop_cache_of_other_weights(self) -> None:
        versions = [weight._version for weight in self.network.parameters()]
        if versions != self._weight_versions:
            self.drop_cache()
        self._weight_versions = versions

    def _row(self, tag: Any, request: Request) -> _Row:
        row, context = _Row(tag, request, self.cache.empty), self.network.config.max_position_embeddings
        if row.longest > context:
            raise SidedoorError(f"an episode needs {row.longest} tokens, and the model's context holds {context}.")
        return row

    @torch.inference_mode()
    def _pass(self, active: list[_Row], waiting: deque[_Row]) -> None:
        """One forward pass: a token for each row that is writing, and a share of the prompts."""
        cache, allowance = self.cache, self._runtime.prefill_tokens
        cache.use_only(row.cached for row in active)
        spans: list[Span] = []

        def advance(row: _Row) -> int:
            row.cached = cache.follow(row.cached, row.tokens)
            cache.use(row.cached)
            start = row.cached.length
            if new := row.tokens[start : start + (1 if row.completion.tokens else allowance)]:
                row.cached = cache.extend(row.cached, new, min(row.longest, len(row.tokens) + _SPARE_ROOM))
                spans.append(Span(row.cached.segment, start, row.cached.length))
            return 0 if row.completion.tokens else len(new)

        try:
            for row in active:
                allowance -= advance(row)
            while waiting and allowance and self._has_room(waiting[0], active):
                active.append(waiting.popleft())
                allowance -= advance(active[-1])
            if spans:
                self._compute(spans)
        except BaseException:
            # The cache now lists tokens that were never computed.
            cache.clear()
            raise

    def _has_room(self, row: _Row, active: list[_Row]) -> bool:
        """Whether all rows could reach their full length within the budget. One alone always may."""
        if len(active) >= self._runtime.batch_size:
            return False
        found = self.cache.follow(row.cached, row.tokens)
        to_come = row.longest - found.length + sum(other.longest - other.cached.length for other in active)
        return not active or self.cache.tokens_in_use_with(found) + to_come <= self.cache.budget_tokens

    def _compute(self, spans: list[Span]) -> None:
        ids = [token for span in spans for token in span.tokens]
        positions = [position for span in spans for position in range(span.start, span.end)]
        hidden = hidden_states(self.network, ids, positions, TreeAttention(spans))
        for span, states in zip(spans, hidden.split([span.end - span.start for span in spans]), strict=True):
            span.segment.hidden[span.places] = states
        self.tokens_computed += len(ids)

    @torch.inference_mode()
    def _head(self, prefixes: list[Prefix]) -> dict[Prefix, Tensor]:
        distinct = list(dict.fromkeys(prefixes))
        logprobs = log_probabilities(self.network, torch.stack([prefix.hidden for prefix in distinct]))
        if logprobs[:, 0].isnan().any():
            raise SidedoorError("the model's output is not a number. Its weights are damaged, or overflow their type.")
        return dict(zip(distinct, logprobs, strict=True))


def _spare_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] / 2
    return float(min(psutil.virtual_memory().available / 3, _LARGEST_CPU_CACHE))


def _without(logprobs: Tensor, barred: tuple[int, ...]) -> Tensor:
    return logprobs.index_fill(0, torch.tensor(barred, device=logprobs.device), -torch.inf) if barred else logprobs


def _choose(logprobs: Tensor, temperature: float, dice: random.Random) -> int:
    if temperature == 0:
        return int(logprobs.argmax())
    cumulative = (logprobs.double() / temperature).softmax(-1).cumsum(-1)
    return int(torch.searchsorted(cumulative, cumulative[-1] * dice.random()))
