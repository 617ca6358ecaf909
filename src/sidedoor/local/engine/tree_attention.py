"""Attention over the prefix cache. Keys that several sequences share are read once, for all their queries.

A query thus meets its keys in pieces. Each piece's output is weighted by its share of the softmax's denominator, which
gives the attention over all of them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from sidedoor.local.engine.prefix_cache import Prefix, Segment


class Span(NamedTuple):
    """The tokens of a segment at positions `start` to `end`."""

    segment: Segment
    start: int
    end: int

    @property
    def places(self) -> slice:
        return slice(self.start - self.segment.start, self.end - self.segment.start)

    @property
    def tokens(self) -> list[int]:
        return self.segment.tokens[self.places]

    @property
    def keys_values(self) -> Tensor:
        return self.segment.keys_values[:, :, :, self.places]


class _Piece(NamedTuple):
    keys_values: Tensor
    readers: Sequence[int]
    causal: bool


class TreeAttention:
    """For one forward pass over the spans, laid end to end. It stores their keys and values as it goes."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._rooms = [span.keys_values for span in spans]
        self._sizes = [span.end - span.start for span in spans]
        self._pieces = list(_pieces(spans))
        readers = [reader for piece in self._pieces for reader in piece.readers]
        self._readers = torch.tensor(readers, device=self._rooms[0].device)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        for room, new in zip(self._rooms, torch.cat([key, value]).split(self._sizes, 2), strict=True):
            room[layer] = new
        _, key_heads, tokens, width = key.shape
        # As [token, head of a group, key head, width]. The heads of a group then act as so many more queries.
        by_token = query[0].unflatten(0, (key_heads, -1)).permute(2, 1, 0, 3).contiguous()
        group = by_token.shape[1]
        queries = by_token.index_select(0, self._readers).flatten(0, 1)
        parts = queries.split([len(piece.readers) * group for piece in self._pieces])
        attended = [_attend(piece, layer, part, scale) for piece, part in zip(self._pieces, parts, strict=True)]
        outputs, log_sums = (torch.cat(column) for column in zip(*attended, strict=True))
        merged = self._merge(outputs.view(-1, group * key_heads, width), log_sums.view(-1, group * key_heads), tokens)
        return merged.view(by_token.shape).permute(2, 1, 0, 3).reshape(query.shape).to(query.dtype)

    def _merge(self, outputs: Tensor, log_sums: Tensor, tokens: int) -> Tensor:
        readers = self._readers
        largest = log_sums.new_full((tokens, log_sums.shape[1]), -torch.inf)
        largest.scatter_reduce_(0, readers[:, None].expand_as(log_sums), log_sums, "amax")
        sums = (log_sums - largest[readers]).exp()
        shares = sums / torch.zeros_like(largest).index_add_(0, readers, sums)[readers]
        return shares.new_zeros(tokens, *outputs.shape[1:]).index_add_(0, readers, outputs * shares[..., None])


def _pieces(spans: Sequence[Span]) -> Iterator[_Piece]:
    read_up_to: dict[Segment, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    first = 0
    for span in spans:
        readers = range(first, first := first + span.end - span.start)
        if len(readers) > 1:
            yield _Piece(span.keys_values, readers, causal=True)
        for segment, end in Prefix(span.segment, span.start if len(readers) > 1 else span.end).parts():
            read_up_to[segment][end] += readers
    for segment, ends in read_up_to.items():
        reaching: list[int] = []
        for end, start in pairwise(sorted({segment.start, *ends}, reverse=True)):
            reaching = reaching + ends[end]
            yield _Piece(Span(segment, start, end).keys_values, reaching, causal=False)


def _attend(piece: _Piece, layer: int, queries: Tensor, scale: float) -> tuple[Tensor, Tensor]:
    """Queries and output are [query, key head, width]. With it, the log of each softmax's denominator."""
    key, value = piece.keys_values[layer].split(1)
    # A causal mask needs one query a token, so there the heads of a group are a batch.
    batch = len(queries) // len(piece.readers) if piece.causal else 1
    query = queries.unflatten(0, (-1, batch)).permute(1, 2, 0, 3)
    if piece.causal:
        key, value = key.expand(batch, -1, -1, -1), value.expand(batch, -1, -1, -1)
    # torch's public function does not return the denominator.
    if query.is_cpu:
        output, log_sum = torch._scaled_dot_product_flash_attention_for_cpu(
            query, key, value, is_causal=piece.causal, scale=scale
        )
    else:
        output, padded, *_ = torch._scaled_dot_product_efficient_attention(
            query, key, value, None, compute_log_sumexp=True, is_causal=piece.causal, scale=scale
        )
        log_sum = padded[..., : query.shape[2]]
    return output.permute(2, 0, 1, 3).flatten(0, 1), log_sum.permute(2, 0, 1).flatten(0, 1)
