"""Generation that computes no token twice. Sequences join the batch and leave it at any pass."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

import psutil
import torch
from torch import Tensor

from sidedoor.local.engine.forward import hidden_states, log_probabilities
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.prefix_cache import Prefix, PrefixCache
from sidedoor.local.engine.requests import Completion, Engine, Request, Writing, require_numbers, weight_versions
from sidedoor.local.engine.shelves import Shelves
from sidedoor.local.engine.tree_attention import Span, TreeAttention
from sidedoor.local.footprint import LARGEST_CPU_CACHE, LARGEST_GPU_CACHE
from sidedoor.local.settings import Runtime
from sidedoor.models.protocol import Take, all_at_once, in_order

T = TypeVar("T")

# A segment is copied when it outgrows its room, so it gets this many tokens more than it needs.
_SPARE_ROOM = 128
# The shelves may take a quarter as much again as the cache's budget.
_SHELVES_IN_A_CACHE = 4


class _Row(Writing):
    def __init__(self, tag: Any, request: Request, cached: Prefix) -> None:
        super().__init__(tag, request)
        self.cached, self.tokens = cached, list(request.prompt)

    @property
    def missing(self) -> int:
        return len(self.tokens) - self.cached.length


class CachingEngine(Engine):
    def __init__(self, network: Any, runtime: Runtime) -> None:
        super().__init__(network, runtime)
        self.cache = PrefixCache(network, runtime.cache_gb * 1e9 if runtime.cache_gb else _spare_bytes(network.device))
        self._shelves = Shelves(self.cache.empty.segment.keys_values, self.cache.budget_tokens // _SHELVES_IN_A_CACHE)
        self.tokens_computed = 0
        self._weight_versions: list[int] = []
        self._frozen: FrozenLayers | None = None

    def share_states_with(self, frozen: FrozenLayers) -> None:
        """Training on what the model has written then needs no second pass through the frozen layers."""
        self._frozen = frozen

    def drop_cache(self) -> None:
        self.cache.clear()
        self._shelves.clear()

    def next_token_logprobs(self, prompts: Sequence[Sequence[int]]) -> Tensor:
        take = all_at_once([Request(prompt, 0) for prompt in prompts])
        return torch.stack(in_order((row.tag, logprobs) for row, logprobs in self._distributions(take)))

    def stream(self, take: Take[T, Request]) -> Iterator[tuple[T, Completion]]:
        for row, logprobs in self._distributions(take):
            token = row.write_from(logprobs)
            if row.has_ended:
                yield row.tag, row.completion
            else:
                row.tokens.append(token)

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
        versions = weight_versions(self.network)
        if versions != self._weight_versions:
            self.drop_cache()
        self._weight_versions = versions

    def _row(self, tag: Any, request: Request) -> _Row:
        row = _Row(tag, request, self.cache.empty)
        self._require_room(row.longest)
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
                spans.append(Span(row.cached.segment, start, row.cached.length, row if row.completion.tokens else None))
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
            self.drop_cache()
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
        attention = TreeAttention(spans, self._shelves)
        with self._offered(spans):
            hidden = hidden_states(self.network, ids, positions, attention)
        attention.finish()
        for span, states in zip(spans, hidden.split([span.end - span.start for span in spans]), strict=True):
            span.segment.hidden[span.places] = states
        self.tokens_computed += len(ids)

    def _offered(self, spans: list[Span]) -> AbstractContextManager[object]:
        if not self._frozen:
            return nullcontext()
        return self._frozen.kept_from_pass([(Prefix(span.segment, span.end).tokens, span.start) for span in spans])

    @torch.inference_mode()
    def _head(self, prefixes: list[Prefix]) -> dict[Prefix, Tensor]:
        distinct = list(dict.fromkeys(prefixes))
        logprobs = log_probabilities(self.network, torch.stack([prefix.hidden for prefix in distinct]))
        require_numbers(logprobs)
        return dict(zip(distinct, logprobs, strict=True))


def _spare_bytes(device: torch.device) -> float:
    if device.type == "cuda":
        return min(torch.cuda.mem_get_info(device)[0] / 3, LARGEST_GPU_CACHE)
    return float(min(psutil.virtual_memory().available / 3, LARGEST_CPU_CACHE))
