"""LoRA adapters: PEFT's, with less traffic to memory."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn

from sidedoor.settings import Optimiser

_NAME = "default"


def lora_config(settings: Optimiser) -> LoraConfig:
    return LoraConfig(
        r=settings.lora_rank, lora_alpha=settings.lora_alpha, target_modules="all-linear", task_type="CAUSAL_LM"
    )


def add_updates_in_place(wrapped: Any) -> Any:
    """For an adapter made from `lora_config`. On 16-bit weights it has another type, and PEFT's layers stay."""
    for layer in wrapped.modules():
        if type(layer) is LoraLinear and layer.weight.dtype == torch.float32:
            layer.__class__ = _InPlaceLora
    return wrapped


class _InPlaceLora(LoraLinear):
    """PEFT writes the update out, scales it and adds it, which makes three more tensors of the output's size."""

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(0, -2)
        output: Tensor = self.base_layer(rows)
        if not self.disable_adapters:
            output.addmm_(self.lora_A[_NAME](rows), self.lora_B[_NAME].weight.T, alpha=self.scaling[_NAME])
        return output.view(*inputs.shape[:-1], -1)


def apply_adapter(network: Any, adapter: Path) -> Any:
    wrapped = PeftModel.from_pretrained(network, adapter)
    if network.dtype == torch.float32:
        return wrapped.merge_and_unload()
    # Merging into 16-bit weights would round a small update away, so it stays a product beside them.
    for layer in wrapped.modules():
        if isinstance(layer, LoraLinear):
            down = layer.lora_A[_NAME].weight.detach().to(network.dtype)
            up = (layer.lora_B[_NAME].weight.detach() * layer.scaling[_NAME]).to(network.dtype)
            layer.get_base_layer().register_forward_hook(partial(_add_low_rank, down, up))
    return wrapped.unload()


def _add_low_rank(down: Tensor, up: Tensor, _: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
    return output + inputs[0] @ down.T @ up.T
