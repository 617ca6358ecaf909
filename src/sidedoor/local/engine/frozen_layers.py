"""An adapter on the top layers cannot change what the layers below make of a text, so those run once for each token."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import islice
from typing import Any

import psutil
import torch
from torch import Tensor, nn

from sidedoor.local.engine.forward import hidden_states
from sidedoor.local.engine.plain_forward import ReachedError
from sidedoor.local.engine.prefix_tree import PrefixTree

_NO_TOKEN = -1
_TOKENS_A_PASS = 6000
# What Python and torch spend on keeping one state.
_BYTES_OF_AN_ENTRY = 700


class FrozenLayers:
    """The states that enter the top `trained` layers. They are kept in RAM: `most_gb`, or a third of what is free."""

    def __init__(self, network: Any, trained: int, most_gb: float | None = None) -> None:
        self._network, self._decoder = network, network.get_decoder()
        most_bytes = most_gb * 1e9 if most_gb else psutil.virtual_memory().available / 3
        self._most_tokens: float = most_bytes / (
            network.config.hidden_size * network.dtype.itemsize + _BYTES_OF_AN_ENTRY
        )
        self._first = max(0, len(self._decoder.layers) - trained)
        self.trained_share = 1 - self._first / len(self._decoder.layers)
        # A token is known by the number of the one before it and its own id.
        self._numbers: dict[tuple[int, int], int] = {}
        self._states: dict[int, Tensor] = {}

    def read_ahead(self, sequences: Iterable[tuple[int, ...]]) -> None:
        """In wide passes, over which a shared prompt costs next to nothing. It ends when the memory is used."""
        batch: set[tuple[int, ...]] = set()
        new: set[int] = set()
        for sequence in sorted(set(sequences)):
            if missing := {number for number in self._numbered(sequence) if number not in self._states}:
                batch.add(sequence)
                new |= missing
            if len(new) >= _TOKENS_A_PASS:
                self._compute(PrefixTree(batch))
                batch, new = set(), set()
                if self._is_full():
                    return
        if batch:
            self._compute(PrefixTree(batch))

    @contextmanager
    def skipped(self, tree: PrefixTree) -> Iterator[None]:
        """Within it, a forward pass over the tree runs the top layers alone."""
        if self._is_full() and self._lacking(tree):
            self._numbers.clear()
            self._states.clear()
        if lacking := self._lacking(tree):
            self._compute(PrefixTree(lacking))
        states = torch.stack([self._states[number] for number in self._numbers_of(tree)]).to(self._network.device)
        layers = self._decoder.layers
        self._decoder.layers = nn.ModuleList([_Given(states[None], layers[self._first]), *layers[self._first + 1 :]])
        try:
            yield
        finally:
            self._decoder.layers = layers

    def kept_from_pass(self, endings: Sequence[tuple[Sequence[int], int]]) -> AbstractContextManager[object]:
        """For a pass of the whole network over the ends of these sequences, each from its position on."""
        if self._is_full():
            return nullcontext()
        numbers = [number for sequence, start in endings for number in islice(self._numbered(sequence), start, None)]
        first: nn.Module = self._decoder.layers[self._first]
        return first.register_forward_pre_hook(lambda _, inputs: self._keep(numbers, inputs[0][0]))

    def _is_full(self) -> bool:
        return len(self._states) > self._most_tokens

    def _lacking(self, tree: PrefixTree) -> set[tuple[int, ...]]:
        return {one for one in tree.slots if any(number not in self._states for number in self._numbered(one))}

    def _numbered(self, sequence: Sequence[int]) -> Iterator[int]:
        number = _NO_TOKEN
        for token in sequence:
            number = self._numbers.setdefault((number, token), len(self._numbers))
            yield number

    def _numbers_of(self, tree: PrefixTree) -> list[int]:
        by_slot: dict[int, int] = {}
        for sequence, slots in tree.slots.items():
            by_slot.update(zip(slots, self._numbered(sequence), strict=True))
        return [by_slot[slot] for slot in range(len(tree.ids))]

    @torch.no_grad()
    def _compute(self, tree: PrefixTree) -> None:
        def keep(_: nn.Module, inputs: tuple[Tensor, ...]) -> None:
            self._keep(self._numbers_of(tree), inputs[0][0])
            raise ReachedError

        with self._decoder.layers[self._first].register_forward_pre_hook(keep), suppress(ReachedError):
            hidden_states(self._network, tree.ids, tree.positions, tree.attend)

    def _keep(self, numbers: Iterable[int], states: Tensor) -> None:
        for number, state in zip(numbers, states.cpu(), strict=True):
            if number not in self._states:
                self._states[number] = state.clone()


class _Given(nn.Module):
    """A layer that reads the given states in place of the embeddings."""

    def __init__(self, states: Tensor, layer: nn.Module) -> None:
        super().__init__()
        self.states, self.layer = states, layer

    def forward(self, _: Tensor, *arguments: Any, **named: Any) -> Any:
        return self.layer(self.states, *arguments, **named)
