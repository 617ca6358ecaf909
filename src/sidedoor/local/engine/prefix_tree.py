"""Sequences laid end to end for one pass, in which a prefix that they share stands once."""

import torch
from torch import Tensor

from sidedoor.local.engine.forward import causal_attention, shared_length


class PrefixTree:
    """Sorted sequences, each of which adds one chunk: what it does not share with the one before."""

    def __init__(self, sequences: set[tuple[int, ...]]) -> None:
        self.ids: list[int] = []
        self.positions: list[int] = []
        self.sizes: list[int] = []
        self.paths: list[list[tuple[int, int]]] = []
        self.slots: dict[tuple[int, ...], list[int]] = {}
        previous: tuple[int, ...] = ()
        for sequence in sorted(sequences):
            shared = shared_length(sequence, previous)
            size = len(sequence) - shared
            self.paths.append([*self._last_path_up_to(shared), (len(self.sizes), size)])
            self.slots[sequence] = [*self.slots.get(previous, [])[:shared], *range(len(self.ids), len(self.ids) + size)]
            self.sizes.append(size)
            self.ids.extend(sequence[shared:])
            self.positions.extend(range(shared, len(sequence)))
            previous = sequence

    def _last_path_up_to(self, length: int) -> list[tuple[int, int]]:
        path = []
        for chunk, size in self.paths[-1] if self.paths else []:
            if length > 0:
                path.append((chunk, min(size, length)))
            length -= size
        return path

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        keys, values = key.split(self.sizes, 2), value.split(self.sizes, 2)
        outputs = [
            causal_attention(
                own_query,
                torch.cat([keys[chunk][:, :, :size] for chunk, size in path], 2),
                torch.cat([values[chunk][:, :, :size] for chunk, size in path], 2),
                scale,
            )
            for own_query, path in zip(query.split(self.sizes, 2), self.paths, strict=True)
        ]
        return torch.cat(outputs, 2)
