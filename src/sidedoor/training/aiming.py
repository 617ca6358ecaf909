"""Aims a fresh LoRA adapter at the places where the model decides.

Those places look much alike from inside, so an adapter that reads random directions learns what they share: to refuse
everywhere, or nowhere. An aimed one reads the directions in which they differ, each at the same strength, and is nearly
deaf to other tokens. A few dozen examples then teach it to tell them apart.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from sidedoor.local.adapters import down_factors
from sidedoor.local.engine.forward import is_packed
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.local.engine.prefix_tree import PrefixTree

Prompt = tuple[int, ...]

_PROMPTS_A_PASS = 20
# About so many tokens of all prompts stand for ordinary text.
_ORDINARY_TOKENS = 5000
# A share of the mean power. Without it, a direction that the sample happens to lack would be amplified without limit.
_RIDGE = 0.1


@dataclass(frozen=True)
class Aim:
    """Prompts, at whose last token the model decides. The `settled` decisions are to stay as they are."""

    to_learn: Sequence[Prompt]
    settled: Sequence[Prompt] = ()


@torch.no_grad()
def aim_adapter(network: Any, aim: Aim, frozen: FrozenLayers | None = None) -> None:
    """Fixes what the adapter in the network reads, so that training changes only what it writes."""
    downs, prompts, count = down_factors(network), [*aim.to_learn, *aim.settled], len(aim.to_learn)
    at_last_tokens, at_any_token = _inputs(network, list(downs), prompts, frozen)
    for layer, down in downs.items():
        down.zero_().requires_grad_(False)
        # An expert sees only some of the tokens, so it is left as it is.
        if sum(map(len, at_last_tokens[layer])) < len(prompts):
            continue
        last, ordinary = (
            torch.cat(seen.pop(layer)).to(down.device, torch.float32) for seen in (at_last_tokens, at_any_token)
        )
        directions = telling_directions(last[:count], [ordinary, last[count:]])[: len(down)]
        down[: len(directions)] = directions


def telling_directions(deciding: Tensor, to_ignore: Sequence[Tensor]) -> Tensor:
    """Rows that read the most of `deciding` for what they read of the other sets of inputs, the best first.

    On `deciding` their readings are uncorrelated. A row is scaled down until its mean square is at most 1, there and on
    the others together.
    """
    power = torch.stack([rows.T @ rows / len(rows) for rows in to_ignore if len(rows)]).mean(0)
    power.diagonal().add_(_RIDGE * power.diagonal().mean())
    root = torch.linalg.cholesky(power)
    whitened = torch.linalg.solve_triangular(root, deciding.T, upper=False) / len(deciding) ** 0.5
    axes, strengths, _ = torch.linalg.svd(whitened, full_matrices=False)
    directions: Tensor = torch.linalg.solve_triangular(root.T, axes, upper=True) / strengths.clamp(min=1)
    return directions.T


def _inputs(
    network: Any, layers: list[nn.Module], prompts: list[Prompt], frozen: FrozenLayers | None
) -> tuple[dict[nn.Module, list[Tensor]], dict[nn.Module, list[Tensor]]]:
    """What each layer is given at the prompts' last tokens, and at a sample of all their tokens."""
    deciding: dict[nn.Module, list[Tensor]] = defaultdict(list)
    ordinary: dict[nn.Module, list[Tensor]] = defaultdict(list)
    dice = torch.Generator().manual_seed(0)

    def keep(last: list[int], sampled: Tensor, tokens: int, layer: nn.Module, inputs: tuple[Tensor]) -> None:
        rows = inputs[0].flatten(0, -2).cpu()
        if len(rows) == tokens:
            deciding[layer].append(rows[last])
            ordinary[layer].append(rows[sampled])

    # On plain transformers, only the rows of a single prompt are those of its tree.
    size = _PROMPTS_A_PASS if is_packed(network) else 1
    for start in range(0, len(prompts), size):
        batch = prompts[start : start + size]
        tree = PrefixTree(set(batch))
        sampled = torch.randperm(len(tree.ids), generator=dice)[: _ORDINARY_TOKENS * len(batch) // len(prompts)]
        hook = partial(keep, [tree.slots[prompt][-1] for prompt in batch], sampled, len(tree.ids))
        with ExitStack() as hooks:
            for layer in layers:
                hooks.enter_context(layer.register_forward_pre_hook(hook))
            target_states(network, [Example.of(prompt, [0]) for prompt in batch], 0, frozen)
    return deciding, ordinary
