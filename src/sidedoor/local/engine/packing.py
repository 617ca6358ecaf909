"""Log-probabilities for training: a shared prefix runs once, and the head only where there is a loss."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sidedoor.local.engine.forward import (
    causal_attention,
    hidden_states,
    log_probabilities,
    logit_divisor,
    shared_length,
)

_HEAD_ROWS = 256

_OnRows = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Example:
    """Tokens, and the positions among them that the model is scored on predicting."""

    ids: tuple[int, ...]
    targets: tuple[int, ...]

    @classmethod
    def of(cls, prompt: Sequence[int], reply: Sequence[int]) -> "Example":
        return cls((*prompt, *reply), tuple(range(len(prompt), len(prompt) + len(reply))))

    @property
    def context(self) -> tuple[int, ...]:
        return self.ids[: self.targets[-1]]

    @property
    def labels(self) -> list[int]:
        return [self.ids[position] for position in self.targets]


class _PrefixTree:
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


def target_states(network: Any, examples: Sequence[Example], recompute_above_tokens: int) -> list[Tensor]:
    """For each example, the hidden states that predict its targets."""
    tree = _PrefixTree({example.context for example in examples})
    if torch.is_grad_enabled() and len(tree.ids) > recompute_above_tokens:
        network.activation_checkpointing_enable({"use_reentrant": False})
    elif network.is_activation_checkpointing:
        network.activation_checkpointing_disable()
    hidden = hidden_states(network, tree.ids, tree.positions, tree.attend)
    slots = [tree.slots[example.context][position - 1] for example in examples for position in example.targets]
    # Slots repeat, and on a CPU the gradient of `hidden[slots]` adds them up in another order on each run.
    states = hidden.index_select(0, torch.tensor(slots, device=hidden.device))
    return list(states.split([len(example.targets) for example in examples]))


def target_logprobs(
    network: Any, examples: Sequence[Example], states: Sequence[Tensor], temperature: float = 1.0
) -> list[Tensor]:
    labels = _labels(network, examples)
    if torch.is_grad_enabled() and not network.get_output_embeddings().weight.requires_grad:
        return _by_rows(partial(_pick_with_slope, network, temperature), states, labels)
    return _by_rows(_recomputed(network, partial(_pick, network, None, temperature)), states, labels)


def unrounded_head(network: Any) -> nn.Module:
    """In float32, because 16-bit logits are so coarse that the choices of a test tie."""
    head: nn.Module = network.get_output_embeddings()
    return head if network.dtype == torch.float32 else copy.deepcopy(head).float()


@torch.no_grad()
def unrounded_logprobs(network: Any, head: nn.Module, examples: Sequence[Example]) -> list[Tensor]:
    states = [state.float() for state in target_states(network, examples, 0)]
    return _by_rows(partial(_pick, network, head, 1.0), states, _labels(network, examples))


def _pick(network: Any, head: nn.Module | None, temperature: float, hidden: Tensor, labels: Tensor) -> Tensor:
    return log_probabilities(network, hidden, head, temperature).gather(1, labels[:, None])[:, 0]


def _labels(network: Any, examples: Sequence[Example]) -> Tensor:
    return torch.tensor([label for example in examples for label in example.labels], device=network.device)


def _pick_with_slope(network: Any, temperature: float, hidden: Tensor, labels: Tensor) -> Tensor:
    """Takes the gradient through a frozen head at once, so that no logits are kept for the backward pass."""
    with torch.no_grad():
        logprobs = log_probabilities(network, hidden, temperature=temperature)
        picked = logprobs.gather(1, labels[:, None])
        errors = logprobs.exp_().scatter_(1, labels[:, None], picked.expm1())
        slope = errors.to(hidden.dtype) @ network.get_output_embeddings().weight / -logit_divisor(network, temperature)
    return torch.add(picked[:, 0], ((hidden - hidden.detach()) * slope).sum(-1))


def target_divergences(
    network: Any,
    states: Sequence[Tensor],
    reference_states: Sequence[Tensor],
    reference_head: nn.Module,
    barred: Sequence[int] = (),
) -> list[Tensor]:
    """KL(reference || model) at each target, with the reference conditioned on writing no `barred` token."""

    def diverge(hidden: Tensor, reference_hidden: Tensor) -> Tensor:
        with torch.no_grad():
            reference = log_probabilities(network, reference_hidden, reference_head)
            if barred:
                reference[:, list(barred)] = torch.finfo(reference.dtype).min
                reference = reference.log_softmax(-1)
        return (reference.exp() * (reference - log_probabilities(network, hidden))).sum(-1)

    return _by_rows(_recomputed(network, diverge), states, torch.cat(list(reference_states)))


def _recomputed(network: Any, function: _OnRows) -> _OnRows:
    recompute = torch.is_grad_enabled() and network.is_activation_checkpointing
    return partial(checkpoint, function, use_reentrant=False) if recompute else function


def _by_rows(function: _OnRows, states: Sequence[Tensor], beside: Tensor) -> list[Tensor]:
    """A row of logits is as wide as the vocabulary, so only a few are made at a time."""
    parts = map(function, torch.cat(list(states)).split(_HEAD_ROWS), beside.split(_HEAD_ROWS))
    return list(torch.cat(list(parts)).split([len(state) for state in states]))
