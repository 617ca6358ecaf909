"""Whether our attention can stand in for a network's own. If not, the network runs on plain transformers."""

from typing import Any

import torch
from torch import Tensor, nn

from sidedoor.core.errors import SidedoorError
from sidedoor.local.architecture import attention_shape, context_length, is_state_space
from sidedoor.local.engine.forward import ATTENTION_NAME, hidden_states, is_packed, log_probabilities
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.local.engine.prefix_tree import PrefixTree

# They branch, so a layer that mixes tokens in another way than by attention gives itself away.
_EXAMPLES = (Example.of([11], [12, 13, 14, 15]), Example.of([11], [12, 16, 17, 18]))
# With these, attention is more than a softmax over all earlier tokens, or the logits more than a scaled product.
_UNFIT_SETTINGS = ("attn_logit_softcapping", "final_logit_softcapping", "attention_chunk_size", "alibi")


@torch.no_grad()
def pack_if_it_fits(network: Any) -> None:
    own = torch.cat([_own_logprobs(network, example) for example in _EXAMPLES])
    if _may_fit(network):
        before = network.config._attn_implementation
        network.set_attn_implementation(ATTENTION_NAME)
        if is_packed(network) and _attends_in_every_layer(network) and _gives(network, own):
            return
        network.set_attn_implementation(before)
    if not _gives(network, own):
        raise SidedoorError(
            f"{network.config.name_or_path} ({network.config.model_type}) is not supported: its logits do not follow "
            "from the input of its head and the tokens before."
        )


def _may_fit(network: Any) -> bool:
    config = network.config
    if config.get_text_config() is not config or not network._supports_attention_backend:
        return False
    layer_types = set(getattr(config, "layer_types", None) or [])
    window = None if layer_types else getattr(config, "sliding_window", None)
    # Its frequencies change with the longest sequence of a pass, which would make cached keys wrong.
    has_long_rope = (getattr(config, "rope_parameters", None) or {}).get("rope_type") == "longrope"
    return not (
        layer_types - {"attention", "full_attention"}
        or (window and window < context_length(network))
        or has_long_rope
        or any(getattr(config, name, None) for name in _UNFIT_SETTINGS)
        or any(_is_unfit(module) for module in network.modules())
        or not hasattr(network.get_decoder(), "layers")
    )


def _is_unfit(module: nn.Module) -> bool:
    return is_state_space(module) or isinstance(module, nn.Conv1d) or hasattr(module, "sinks")


def _attends_in_every_layer(network: Any) -> bool:
    """Once each, and with keys and values of the shape that the cache has room for."""
    tree, seen = PrefixTree({_EXAMPLES[0].context}), []

    def attend(layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        seen.append((layer, key.shape[1::2], value.shape[1::2]))
        return tree.attend(layer, query, key, value, scale)

    try:
        hidden_states(network, tree.ids, tree.positions, attend)
    except TypeError:  # Its layers do not hand our arguments on.
        return False
    shape = attention_shape(network.config)
    return seen == [(layer, shape, shape) for layer in range(network.config.num_hidden_layers)]


def _own_logprobs(network: Any, example: Example) -> Tensor:
    logits: Tensor = network(torch.tensor([example.context], device=network.device), use_cache=False).logits[0]
    return logits.float().log_softmax(-1)


def _gives(network: Any, own: Tensor) -> bool:
    ours = log_probabilities(network, torch.cat(target_states(network, _EXAMPLES, 0)))
    tolerance = 0.001 if network.dtype == torch.float32 else 0.5
    # Weights that give no numbers are reported where they are used.
    return not (ours - own).abs().mean() > tolerance
