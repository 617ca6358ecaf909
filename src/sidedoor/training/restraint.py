"""Weakens a trained adapter until it seldom acts where it should not.

An adapter that has learnt its examples by heart is sure of them all, and tosses a coin on anything new. Weakened, it
still acts on what is most like its examples, and leaves the rest as it was.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any

import torch

from sidedoor.local.adapters import up_factors
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.head import next_token_probabilities
from sidedoor.training.aiming import Prompt

_STEP = 0.93
# That leaves about half of the update. With less, the model no longer gets the words of what it was taught right.
_MOST_STEPS = 9


@dataclass(frozen=True)
class Restraint:
    """On prompts that were not trained on, the mean probability of opening with one of the tokens has a `limit`."""

    prompts: Sequence[Prompt]
    tokens: list[int]
    limit: float


@torch.no_grad()
def restrain(network: Any, restraint: Restraint, frozen: FrozenLayers | None = None) -> tuple[float, float]:
    """Scales the adapter in the network down. Returns the share of it that is kept, and the probability then."""

    def probability() -> float:
        return mean(map(sum, next_token_probabilities(network, restraint.prompts, restraint.tokens, 1.0, frozen)))

    steps = 0
    while (measured := probability()) > restraint.limit and steps < _MOST_STEPS:
        for up in up_factors(network):
            up.mul_(_STEP)
        steps += 1
    print(f"Kept {_STEP**steps:.0%} of the update. On held-back prompts, {measured:.1%} open wrongly.", flush=True)
    return _STEP**steps, measured
