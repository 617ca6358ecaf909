"""What is read off a network of any architecture."""

from math import inf
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D


def context_length(network: Any) -> float:
    """A state-space model has no limit."""
    return getattr(network.config.get_text_config(), "max_position_embeddings", None) or inf


def attention_shape(config: Any) -> tuple[int, int]:
    """The heads that have keys, and their width."""
    heads = config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // heads
    return getattr(config, "num_key_value_heads", None) or heads, width


def blocks(network: Any) -> nn.ModuleList:
    """The layers of the language model, which each family has its own name for."""
    lists = (module for module in network.get_decoder().modules() if isinstance(module, nn.ModuleList))
    return next(lists)


def is_state_space(module: nn.Module) -> bool:
    return hasattr(module, "A_log")


def adaptable_layers(network: Any, within: nn.Module) -> list[str]:
    """The names of the linear layers that an adapter can change.

    A state-space layer hands the weights of all but its input projection to a kernel, past any adapter. A router
    returns more than its product.
    """
    layers = {module for module in within.modules() if isinstance(module, nn.Linear | Conv1D)}
    for mixer in filter(is_state_space, within.modules()):
        layers -= {child for name, child in mixer.named_children() if not name.startswith("in_proj")}
    return [name for name, layer in network.named_modules() if layer in layers and not name.endswith("router")]
