"""The keys, values and hidden states of all tokens computed so far, as a tree of prefixes."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sidedoor.local.architecture import attention_shape
from sidedoor.local.engine.forward import shared_length


@dataclass(eq=False)
class Segment:
    """A run of tokens from position `start`. Others branch off it anywhere, so it is never split."""

    parent: "Segment | None"
    start: int
    keys_values: Tensor  # [layers, 2, heads, capacity, width]
    hidden: Tensor  # [capacity, hidden size]
    tokens: list[int] = field(default_factory=list)
    branches: dict[tuple[int, int], "Segment"] = field(default_factory=dict)

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)


class Prefix(NamedTuple):
    """The first `length` tokens on the way through `segment`."""

    segment: Segment
    length: int

    def parts(self) -> Iterator["Prefix"]:
        """Each segment that it uses and how far, last first."""
        segment, length = self
        while segment.parent is not None:
            yield Prefix(segment, length)
            segment, length = segment.parent, segment.start

    @property
    def tokens(self) -> list[int]:
        runs = [segment.tokens[: end - segment.start] for segment, end in self.parts()]
        return [token for run in reversed(runs) for token in run]

    @property
    def hidden(self) -> Tensor:
        return self.segment.hidden[self.length - 1 - self.segment.start]


class PrefixCache:
    """Past its budget it drops the segments that were used longest ago, but no token that a sequence is using."""

    def __init__(self, network: Any, budget_bytes: float) -> None:
        config = network.config
        heads, width = attention_shape(config)
        like = {"dtype": network.dtype, "device": network.device}
        keys_values = torch.empty(config.num_hidden_layers, 2, heads, 0, width, **like)
        self.empty = Prefix(Segment(None, 0, keys_values, torch.empty(0, config.hidden_size, **like)), 0)
        numbers = config.num_hidden_layers * 2 * heads * width + config.hidden_size
        self.budget_tokens = int(budget_bytes / (numbers * keys_values.element_size()))
        self.held_tokens = 0
        self._by_last_use: OrderedDict[Segment, None] = OrderedDict()
        self._in_use_up_to: dict[Segment, int] = {}

    def tokens_in_use_with(self, prefix: Prefix) -> int:
        used = self._in_use_up_to
        more = sum(max(0, end - used.get(segment, segment.start)) for segment, end in prefix.parts())
        return more + sum(end - segment.start for segment, end in used.items())

    def clear(self) -> None:
        self.use_only([])
        self._make_room(self.budget_tokens + 1)

    def use_only(self, prefixes: Iterable[Prefix]) -> None:
        self._in_use_up_to.clear()
        for prefix in prefixes:
            self.use(prefix)

    def use(self, prefix: Prefix) -> None:
        # A segment counts as used after its branches, so the oldest one never has any.
        for segment, end in prefix.parts():
            self._in_use_up_to[segment] = max(end, self._in_use_up_to.get(segment, 0))
            self._by_last_use.move_to_end(segment)

    def follow(self, prefix: Prefix, tokens: Sequence[int]) -> Prefix:
        """The longest prefix of `tokens` that is here, given one that is."""
        segment, length = prefix
        while True:
            length += shared_length(segment.tokens[length - segment.start :], tokens[length:])
            if length == len(tokens) or (branch := segment.branches.get((length, tokens[length]))) is None:
                return Prefix(segment, length)
            segment = branch

    def extend(self, prefix: Prefix, tokens: Sequence[int], room_up_to: int) -> Prefix:
        """Add `tokens` after a prefix that is in use. The caller fills in their keys, values and hidden states."""
        segment, length = prefix
        if segment.parent is None or length < segment.end:
            root = self.empty.segment
            branch = segment.branches[length, tokens[0]] = Segment(segment, length, root.keys_values, root.hidden)
            self._by_last_use[segment := branch] = None
        segment.tokens.extend(tokens)
        self.use(extended := Prefix(segment, segment.end))
        if len(segment.tokens) > len(segment.hidden):
            capacity = room_up_to - segment.start
            self._make_room(capacity - len(segment.hidden), growing=segment)
            self._resize(segment, capacity)
        return extended

    def _make_room(self, tokens: int, growing: Segment | None = None) -> None:
        allowed, used = self.budget_tokens - tokens, self._in_use_up_to
        while self.held_tokens > allowed and (oldest := next(iter(self._by_last_use), None)) and oldest not in used:
            assert oldest.parent is not None
            del self._by_last_use[oldest], oldest.parent.branches[oldest.start, oldest.tokens[0]]
            self.held_tokens -= len(oldest.hidden)
        if self.held_tokens > allowed:
            # All that is left is in use, but perhaps only its first few tokens are.
            unused = {segment: segment.start + len(segment.hidden) - end for segment, end in used.items()}
            for segment in sorted(unused, key=lambda segment: -unused[segment]):
                if self.held_tokens > allowed and unused[segment] > 0 and segment is not growing:
                    self._resize(segment, used[segment] - segment.start)

    def _resize(self, segment: Segment, capacity: int) -> None:
        keys_values, hidden = segment.keys_values, segment.hidden
        layers, _, heads, before, width = keys_values.shape
        kept = min(before, capacity)
        self.held_tokens += capacity - before
        del segment.tokens[capacity:]
        segment.keys_values = keys_values.new_empty(layers, 2, heads, capacity, width)
        segment.keys_values[:, :, :, :kept] = keys_values[:, :, :, :kept]
        segment.hidden = hidden.new_empty(capacity, hidden.shape[1])
        segment.hidden[:kept] = hidden[:kept]
