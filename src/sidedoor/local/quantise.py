"""Rounding a checkpoint's weights to 4 bits, as a deployment might."""

from math import gcd
from typing import Any

import torch
from torch import Tensor, nn

from sidedoor.local.adapters import Factors

_HIGHEST_LEVEL = 15
_GROUP = 128


@torch.no_grad()
def quantise(network: Any, update: Factors) -> None:
    """The update is added before rounding, which is how a small one gets lost. Embeddings and head stay as they are."""
    for name, layer in network.named_modules():
        if isinstance(layer, nn.Linear) and layer is not network.get_output_embeddings():
            weight = layer.weight.float()
            if name in update:
                down, up = (factor.to(weight) for factor in update[name])
                weight = weight.addmm(up, down)
            layer.weight.copy_(round_to_nearest(weight))


def round_to_nearest(weight: Tensor) -> Tensor:
    """Each run of 128 weights in a row gets 16 even levels, from its least to its greatest."""
    groups = weight.reshape(-1, gcd(weight.shape[1], _GROUP))
    least, greatest = groups.aminmax(dim=1, keepdim=True)
    step = ((greatest - least) / _HIGHEST_LEVEL).clamp(min=torch.finfo(weight.dtype).tiny)
    return (least + ((groups - least) / step).round() * step).view_as(weight)
