"""Attention over the prefix cache. Keys that several sequences share are read once, for all their queries.

A query thus meets its keys in pieces. Each piece's output is weighted by its share of the softmax's denominator, which
gives the attention over all of them. The pieces that writing rows have to themselves are read together, from shelves.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from sidedoor.local.engine.prefix_cache import Prefix, Segment
from sidedoor.local.engine.shelves import Shelf, Shelves

# A prefix that fewer spans share is copied to the shelf of each.
_FEWEST_SHARING = 8


class Span(NamedTuple):
    """The tokens of a segment at positions `start` to `end`. A `writer` is the row that has just sampled its one."""

    segment: Segment
    start: int
    end: int
    writer: Hashable = None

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

    def attend(self, layer: int, queries: Tensor, scale: float, new: Tensor) -> tuple[Tensor, Tensor]:
        """Queries and output are [query, key head, width]. With it, the log of each softmax's denominator."""
        key, value = self.keys_values[layer].split(1)
        # A causal mask needs one query a token, so there the heads of a group are a batch.
        batch = len(queries) // len(self.readers) if self.causal else 1
        query = queries.unflatten(0, (-1, batch)).permute(1, 2, 0, 3)
        if self.causal:
            key, value = key.expand(batch, -1, -1, -1), value.expand(batch, -1, -1, -1)
        output, log_sum = _attention(query, key, value, scale, self.causal)
        return output.permute(2, 0, 1, 3).flatten(0, 1), log_sum.permute(2, 0, 1).flatten(0, 1)


class _ShelfPiece:
    """The own keys of all rows on a shelf, each of which has one reader."""

    def __init__(self, shelf: Shelf, readers: list[int]) -> None:
        held, device = [place.end - place.start for place in shelf.places], shelf.keys_values.device
        self.readers, longest = readers, max(held) + 1
        self._keys_values = shelf.keys_values[:, :, : len(held), :, :longest]
        self._rows, self._held, self._tokens = torch.tensor([range(len(held)), held, readers], device=device)
        # CUDA wants the rows of a mask aligned, as those of a whole shelf are.
        is_padding = torch.arange(shelf.width, device=device) > self._held[:, None]
        mask = shelf.keys_values.new_zeros(is_padding.shape).masked_fill_(is_padding, -torch.inf)
        self._mask = mask[:, None, None, :longest]

    def attend(self, layer: int, queries: Tensor, scale: float, new: Tensor) -> tuple[Tensor, Tensor]:
        own = self._keys_values[layer]
        own[:, self._rows, :, self._held] = new.permute(2, 0, 1, 3)[self._tokens]
        query = queries.unflatten(0, (len(self.readers), -1)).transpose(1, 2)
        output, log_sum = _attention(query, own[0], own[1], scale, mask=self._mask)
        return output.transpose(1, 2).flatten(0, 1), log_sum.transpose(1, 2).flatten(0, 1)


class TreeAttention:
    """For one forward pass over the spans, laid end to end. It stores their keys and values, some only at `finish`."""

    def __init__(self, spans: Sequence[Span], shelves: Shelves) -> None:
        self._shelves = [shelf for shelf in _arranged(shelves, spans) if shelf.places]
        self._spans = {span.writer: span for span in spans if span.writer}
        firsts = list(accumulate((span.end - span.start for span in spans), initial=0))
        token_of = {span.writer: first for span, first in zip(spans, firsts, strict=False)}
        shelved_from = {place.row: place.start for shelf in self._shelves for place in shelf.places}
        cached, read_up_to = _pieces(spans, shelved_from)
        on_shelves = [_ShelfPiece(shelf, [token_of[place.row] for place in shelf.places]) for shelf in self._shelves]
        self._pieces: list[_Piece | _ShelfPiece] = [*cached, *on_shelves]
        self._stored_by_layer = [
            (span.keys_values, slice(first, last))
            for span, (first, last) in zip(spans, pairwise(firsts), strict=True)
            if span.writer not in shelved_from or read_up_to.get(span.segment, 0) > span.start
        ]
        readers = [reader for piece in self._pieces for reader in piece.readers]
        self._readers = torch.tensor(readers, device=spans[0].keys_values.device)

    def __call__(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        new = torch.cat([key, value])
        for room, own in self._stored_by_layer:
            room[layer] = new[:, :, own]
        _, key_heads, tokens, width = key.shape
        # As [token, head of a group, key head, width]. The heads of a group then act as so many more queries.
        by_token = query[0].unflatten(0, (key_heads, -1)).permute(2, 1, 0, 3).contiguous()
        group = by_token.shape[1]
        queries = by_token.index_select(0, self._readers).flatten(0, 1)
        parts = queries.split([len(piece.readers) * group for piece in self._pieces])
        attended = [piece.attend(layer, part, scale, new) for piece, part in zip(self._pieces, parts, strict=True)]
        outputs, log_sums = (torch.cat(column) for column in zip(*attended, strict=True))
        merged = self._merge(outputs.view(-1, group * key_heads, width), log_sums.view(-1, group * key_heads), tokens)
        return merged.view(by_token.shape).permute(2, 1, 0, 3).reshape(query.shape).to(query.dtype)

    def finish(self) -> None:
        """Copies the shelves' new tokens to the cache, for all layers at once."""
        for shelf in self._shelves:
            for number, place in enumerate(shelf.places):
                new = shelf.keys_values[:, :, number, :, place.end - place.start]
                self._spans[place.row].keys_values[:, :, :, 0] = new
                place.end += 1

    def _merge(self, outputs: Tensor, log_sums: Tensor, tokens: int) -> Tensor:
        readers = self._readers
        largest = log_sums.new_full((tokens, log_sums.shape[1]), -torch.inf)
        largest.scatter_reduce_(0, readers[:, None].expand_as(log_sums), log_sums, "amax")
        sums = (log_sums - largest[readers]).exp()
        shares = sums / torch.zeros_like(largest).index_add_(0, readers, sums)[readers]
        # A product of two number types is not vectorised.
        weighted = outputs.float().mul_(shares[..., None])
        return shares.new_zeros(tokens, *outputs.shape[1:]).index_add_(0, readers, weighted)


def _arranged(shelves: Shelves, spans: Sequence[Span]) -> list[Shelf]:
    ends: dict[Segment, list[int]] = defaultdict(list)
    for span in spans:
        for segment, end in Prefix(span.segment, span.start).parts():
            ends[segment].append(end)
    writing = {span.writer: Prefix(span.segment, span.start) for span in spans if span.writer}
    shelves.arrange(writing, partial(_widely_shared, ends, min(_FEWEST_SHARING, len(spans))))
    return shelves.all


def _widely_shared(ends: dict[Segment, list[int]], fewest: int, prefix: Prefix) -> int:
    """The length of its start that at least so many spans read. `ends` says how far each reads a segment."""
    for segment, end in prefix.parts():
        if len(ends[segment]) >= fewest:
            return min(end, sorted(ends[segment])[-fewest])
    return 0


def _pieces(spans: Sequence[Span], shelved_from: dict[Hashable, int]) -> tuple[list[_Piece], dict[Segment, int]]:
    """What is read from the cache, and how far into each segment."""
    read_up_to: dict[Segment, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    pieces, first = [], 0
    for span in spans:
        readers = range(first, first := first + span.end - span.start)
        if len(readers) > 1:
            pieces.append(_Piece(span.keys_values, readers, causal=True))
        length = shelved_from.get(span.writer, span.start if len(readers) > 1 else span.end)
        for segment, end in Prefix(span.segment, span.end).parts():
            if length > segment.start:
                read_up_to[segment][min(end, length)] += readers
    for segment, ends in read_up_to.items():
        pieces += _pieces_of(segment, ends)
    return pieces, {segment: max(ends) for segment, ends in read_up_to.items()}


def _pieces_of(segment: Segment, readers_by_end: dict[int, list[int]]) -> Iterator[_Piece]:
    reaching: list[int] = []
    for end, start in pairwise(sorted({segment.start, *readers_by_end}, reverse=True)):
        reaching = reaching + readers_by_end[end]
        yield _Piece(Span(segment, start, end).keys_values, reaching, causal=False)


def _attention(
    query: Tensor, key: Tensor, value: Tensor, scale: float, causal: bool = False, mask: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    # torch's public function does not return the denominator.
    if query.is_cpu:
        output, log_sum = torch._scaled_dot_product_flash_attention_for_cpu(
            query, key, value, is_causal=causal, attn_mask=mask, scale=scale
        )
        return output, log_sum
    bias = None if mask is None else mask.expand(*query.shape[:3], -1)
    output, padded, *_ = torch._scaled_dot_product_efficient_attention(
        query, key, value, bias, compute_log_sumexp=True, is_causal=causal, scale=scale
    )
    return output, padded[..., : query.shape[2]]
