"""The model's own forward pass, for a network that our attention does not fit. No prefix is shared."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

Tokens = TypeVar("Tokens", bound=Sequence[int])

_TOKENS_A_PASS = 2048


class ReachedError(Exception):
    """Ends a forward pass at the place that was wanted."""


def plain_states(network: Any, sequences: set[tuple[int, ...]], layer: nn.Module | None = None) -> dict[Any, Tensor]:
    """For each sequence, what the head reads at each of its tokens, or what `layer` writes there."""
    states: dict[tuple[int, ...], Tensor] = {}
    for batch in _of_like_length(sorted(sequences, key=lambda one: (len(one), one))):
        # Padding stands after the tokens, where no causal model can see it.
        rows = [[*sequence, *[sequence[-1]] * (len(batch[-1]) - len(sequence))] for sequence in batch]
        hidden = _run_up_to(network, torch.tensor(rows, device=network.device), layer)
        states |= {sequence: own[: len(sequence)] for sequence, own in zip(batch, hidden, strict=True)}
    return states


def finished_logits(network: Any, products: Tensor) -> Tensor:
    """The head's products as the model goes on to treat them. Families scale or cap them, each in its own way.

    So the model runs on one token, and its head returns these in place of its own.
    """
    with network.get_output_embeddings().register_forward_hook(lambda *_: products[None]):
        token = torch.zeros(1, 1, dtype=torch.long, device=network.device)
        logits: Tensor = network(input_ids=token, use_cache=False).logits[0]
    return logits


def _of_like_length(shortest_first: list[Tokens]) -> Iterator[list[Tokens]]:
    batch: list[Tokens] = []
    for sequence in shortest_first:
        if batch and (len(batch) + 1) * len(sequence) > _TOKENS_A_PASS:
            yield batch
            batch = []
        batch.append(sequence)
    if batch:
        yield batch


def _run_up_to(network: Any, ids: Tensor, layer: nn.Module | None) -> Tensor:
    kept: list[Tensor] = []
    if layer:
        hook = stop_after(layer, kept)
    else:
        hook = network.get_output_embeddings().register_forward_pre_hook(lambda _, given: _stop(kept, given))
    with hook, suppress(ReachedError):
        network(input_ids=ids, attention_mask=torch.ones_like(ids), use_cache=False)
    return kept[0]


def stop_after(layer: nn.Module, kept: list[Tensor]) -> Any:
    """Within it, a pass adds the layer's output to `kept`, and raises `ReachedError`."""
    return layer.register_forward_hook(lambda _, given, output: _stop(kept, output))


def _stop(kept: list[Tensor], values: Tensor | tuple[Tensor, ...]) -> None:
    kept.append(values[0] if isinstance(values, tuple) else values)
    raise ReachedError
