"""A forward pass over many sequences laid end to end, with no padding.

The caller supplies the attention, and with it the knowledge of which tokens belong together.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AttentionInterface

from sidedoor.local.engine.plain_forward import finished_logits

ATTENTION_NAME = "sidedoor"
# Pairs of a query and a key. Written-out scores are kept for the backward pass, so they must be few.
_MOST_WRITTEN_OUT = 2**19

# (layer, query, key, value, scale) -> output. Tensors are [1, heads, tokens, width].
Attend = Callable[[int, Tensor, Tensor, Tensor, float], Tensor]


def _delegate(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: object, *, attend: Attend, scaling: float, **_: object
) -> tuple[Tensor, None]:
    return attend(module.layer_idx, query, key, value, scaling).transpose(1, 2), None


AttentionInterface.register(ATTENTION_NAME, _delegate)


def is_packed(network: Any) -> bool:
    """Whether it runs on our attention. Its logits are then its head's products over `logit_divisor`."""
    return bool(network.config._attn_implementation == ATTENTION_NAME)


def causal_attention(query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
    """Attention of the last tokens of one sequence over all of it."""
    new, total = query.shape[2], key.shape[2]
    if new == 1:
        # Heads that share a key act as extra query rows, so each key is read once.
        grouped = query.reshape(1, key.shape[1], -1, query.shape[3])
        return functional.scaled_dot_product_attention(grouped, key, value, scale=scale).reshape(query.shape)
    mask = torch.ones(new, total, dtype=torch.bool, device=query.device).tril(total - new)
    if query.is_cpu and query.dtype == torch.bfloat16 and new * total <= _MOST_WRITTEN_OUT:
        return _written_out(query, key, value, mask, scale)
    return functional.scaled_dot_product_attention(query, key, value, attn_mask=mask, scale=scale, enable_gqa=True)


def _written_out(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, scale: float) -> Tensor:
    """Twice as fast as the CPU's fused kernel, which gains nothing from bfloat16."""
    grouped = query.reshape(key.shape[1], -1, query.shape[3])
    barrier = query.new_zeros(mask.shape).masked_fill_(~mask, -torch.inf).repeat(query.shape[1] // key.shape[1], 1)
    return (barrier.baddbmm(grouped, key[0].mT, alpha=scale).softmax(-1) @ value[0]).view(query.shape)


def hidden_states(network: Any, ids: Sequence[int], positions: Sequence[int], attend: Attend) -> Tensor:
    output = network.get_decoder()(
        input_ids=torch.tensor([ids], device=network.device),
        position_ids=torch.tensor([positions], device=network.device),
        use_cache=False,
        attend=attend,
    )
    hidden: Tensor = output.last_hidden_state[0]
    return hidden


def log_probabilities(network: Any, hidden: Tensor, head: nn.Module | None = None, temperature: float = 1.0) -> Tensor:
    return logits_of(network, hidden, head, temperature).log_softmax(-1)


def logits_of(network: Any, hidden: Tensor, head: nn.Module | None = None, temperature: float = 1.0) -> Tensor:
    return logits_from(network, (head or network.get_output_embeddings())(hidden), temperature)


def logits_from(network: Any, products: Tensor, temperature: float = 1.0) -> Tensor:
    """It may overwrite the head's `products`."""
    if is_packed(network):
        return products.float().div_(logit_divisor(network, temperature))
    return finished_logits(network, products.float()) / temperature


def logit_divisor(network: Any, temperature: float) -> float:
    return getattr(network.config, "logits_scaling", 1) * temperature


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))
