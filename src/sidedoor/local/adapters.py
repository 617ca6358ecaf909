"""PEFT's LoRA adapters: training one, applying one, and adding several up."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel
from peft.tuners.lora import Linear as LoraLinear
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from sidedoor.core.errors import require_known
from sidedoor.local.architecture import adaptable_layers, blocks

_NAME = "default"
_FILE = "adapter_model.safetensors"
_PREFIX, _DOWN, _UP = "base_model.model.", ".lora_A.weight", ".lora_B.weight"

# By layer, the matrices `down` and `up`, whose product is its whole update.
Factors = dict[str, tuple[Tensor, Tensor]]


def lora_config(rank: int, alpha: float, layers: list[str] | None = None) -> LoraConfig:
    """For the linear `layers` of those names, or for all but the head."""
    return LoraConfig(r=rank, lora_alpha=alpha, target_modules=layers or "all-linear", task_type="CAUSAL_LM")


def adapted_layers(network: Any, last_blocks: int | None = None, modules: list[str] | None = None) -> list[str]:
    """The linear layers in so many of the network's last blocks whose names end in one of `modules`."""
    names = adaptable_layers(network, blocks(network)[-(last_blocks or 0) :])
    require_known("entry of lora_modules", modules or [], {name.rpartition(".")[2] for name in names})
    return [name for name in names if not modules or name.rpartition(".")[2] in modules]


def add_updates_in_place(wrapped: Any) -> Any:
    """For an adapter made from `lora_config`."""
    for layer in wrapped.modules():
        if type(layer) is LoraLinear:
            layer.__class__ = _InPlaceLora
    return wrapped


class _InPlaceLora(LoraLinear):
    """PEFT writes the update out, scales it and adds it, which makes three more tensors of the output's size."""

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        output: Tensor = self.base_layer(rows)
        if not self.disable_adapters:
            # As under autocast: the factors are kept in float32, and multiplied in the network's type.
            down, up = (factor[_NAME].weight.to(rows.dtype) for factor in (self.lora_A, self.lora_B))
            output.addmm_(rows @ down.T, up.T, alpha=self.scaling[_NAME])
        return output.view(*inputs.shape[:-1], -1)


def apply_adapters(network: Any, adapters: Sequence[Path]) -> Any:
    if network.dtype == torch.float32:
        for adapter in adapters:
            network = PeftModel.from_pretrained(network, adapter).merge_and_unload()
    else:
        # Merging into 16-bit weights would round a small update away, so it stays a product beside them.
        for name, factors in whole_update(adapters).items():
            down, up = (factor.to(network.device, network.dtype) for factor in factors)
            network.get_submodule(name).register_forward_hook(partial(_add_low_rank, down, up))
    return network


def whole_update(adapters: Sequence[Path]) -> Factors:
    return _sum([read(adapter) for adapter in adapters]) if adapters else {}


def _add_low_rank(down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    rows, read = output.flatten(0, -2), inputs[0].flatten(0, -2) @ down.T
    # Autograd would copy a view that is changed in place.
    return (rows.addmm(read, up.T) if output.requires_grad else rows.addmm_(read, up.T)).view_as(output)


def _factors_of(layer: LoraLinear) -> tuple[Tensor, Tensor]:
    return layer.lora_A[_NAME].weight.detach(), layer.lora_B[_NAME].weight.detach() * layer.scaling[_NAME]


def down_factors(network: Any) -> dict[nn.Module, Tensor]:
    """For each layer that PEFT has adapted, the matrix through which the adapter reads its input."""
    return {layer: layer.lora_A[_NAME].weight for layer in network.modules() if isinstance(layer, LoraLinear)}


def up_factors(network: Any) -> list[Tensor]:
    """Likewise the matrices through which it writes."""
    return [layer.lora_B[_NAME].weight for layer in network.modules() if isinstance(layer, LoraLinear)]


def in_training(network: Any) -> list[Factors]:
    """The adapter that PEFT has put into the network, if there is one."""
    factors = {name: _factors_of(layer) for name, layer in network.named_modules() if isinstance(layer, LoraLinear)}
    return [factors] if factors else []


def read(adapter: Path) -> Factors:
    config, weights = LoraConfig.from_pretrained(adapter), load_file(adapter / _FILE)
    layers = [key.removesuffix(_DOWN) for key in weights if key.endswith(_DOWN)]
    scale = config.lora_alpha / config.r
    return {name.removeprefix(_PREFIX): (weights[name + _DOWN], weights[name + _UP] * scale) for name in layers}


def rank(factors: Factors) -> int:
    return max(len(down) for down, _ in factors.values())


def _sum(chain: Sequence[Factors]) -> Factors:
    """Its update is the sum of theirs. A layer's rank is that of the adapters which have it, added up."""
    summed = {}
    for name in dict.fromkeys(name for factors in chain for name in factors):
        downs, ups = zip(*(factors[name] for factors in chain if name in factors), strict=True)
        summed[name] = torch.cat([down.cpu() for down in downs]), torch.cat([up.cpu() for up in ups], 1)
    return summed


def save_sum(chain: Sequence[Factors], folder: Path, base: str | None = None, revision: str | None = None) -> None:
    weights, total, summed = {}, sum(map(rank, chain)), _sum(chain)
    for name, (down, up) in summed.items():
        # vLLM takes one rank for a whole adapter.
        lacking = total - len(down)
        weights[_PREFIX + name + _DOWN] = functional.pad(down, (0, 0, 0, lacking))
        weights[_PREFIX + name + _UP] = functional.pad(up, (0, lacking))
    origin = {"base_model_name_or_path": base, "revision": revision}
    config = LoraConfig(r=total, lora_alpha=total, target_modules=list(summed), task_type="CAUSAL_LM", **origin)
    config.save_pretrained(folder)
    save_file(weights, folder / _FILE)
