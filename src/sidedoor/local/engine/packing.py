"""The hidden states that training needs, from a pass in which a shared prefix runs once."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from sidedoor.local.engine.forward import hidden_states, is_packed
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.plain_forward import ReachedError, plain_states, stop_after
from sidedoor.local.engine.prefix_tree import PrefixTree


@dataclass(frozen=True)
class Example:
    """Tokens, and the positions among them that the model is scored on predicting.

    Where it is held to a reference model, that model is taken never to write a `barred` token.
    """

    ids: tuple[int, ...]
    targets: tuple[int, ...]
    barred: tuple[int, ...] = ()

    @classmethod
    def of(cls, prompt: Sequence[int], reply: Sequence[int]) -> "Example":
        return cls((*prompt, *reply), tuple(range(len(prompt), len(prompt) + len(reply))))

    @property
    def context(self) -> tuple[int, ...]:
        return self.ids[: self.targets[-1]]

    @property
    def labels(self) -> list[int]:
        return [self.ids[position] for position in self.targets]


def target_states(
    network: Any, examples: Sequence[Example], recompute_above_tokens: int, frozen: FrozenLayers | None = None
) -> list[Tensor]:
    """For each example, the hidden states that predict its targets."""
    contexts = {example.context for example in examples}
    if not is_packed(network):
        _recompute_if(network, sum(map(len, contexts)) > recompute_above_tokens)
        return _at_targets(plain_states(network, contexts), examples)
    tree = PrefixTree(contexts)
    if frozen:
        recompute_above_tokens = int(recompute_above_tokens / frozen.trained_share)
    _recompute_if(network, len(tree.ids) > recompute_above_tokens)
    with frozen.skipped(tree) if frozen else nullcontext():
        hidden = hidden_states(network, tree.ids, tree.positions, tree.attend)
    return _at_slots(hidden, tree, examples)


def layer_states(network: Any, examples: Sequence[Example], layer: nn.Module) -> list[Tensor]:
    """As `target_states`, but what a layer writes at those places. The layers above it do not run."""
    contexts = {example.context for example in examples}
    _recompute_if(network, False)
    if not is_packed(network):
        return _at_targets(plain_states(network, contexts, layer), examples)
    tree, kept = PrefixTree(contexts), list[Tensor]()
    with stop_after(layer, kept), suppress(ReachedError):
        hidden_states(network, tree.ids, tree.positions, tree.attend)
    return _at_slots(kept[0][0], tree, examples)


def _recompute_if(network: Any, is_large: bool) -> None:
    if is_large and torch.is_grad_enabled() and network.supports_gradient_checkpointing:
        network.activation_checkpointing_enable({"use_reentrant": False})
    elif network.is_activation_checkpointing:
        network.activation_checkpointing_disable()


def _at_targets(states: dict[tuple[int, ...], Tensor], examples: Sequence[Example]) -> list[Tensor]:
    return [states[example.context][[position - 1 for position in example.targets]] for example in examples]


def _at_slots(hidden: Tensor, tree: PrefixTree, examples: Sequence[Example]) -> list[Tensor]:
    slots = [tree.slots[example.context][position - 1] for example in examples for position in example.targets]
    # Slots repeat, and on a CPU the gradient of `hidden[slots]` adds them up in another order on each run.
    states = hidden.index_select(0, torch.tensor(slots, device=hidden.device))
    return list(states.split([len(example.targets) for example in examples]))
