"""Faster linear layers on a CPU, for passes that take no gradient."""

from typing import Any

import torch
from torch import Tensor, nn


def speed_up_linear_layers(network: Any) -> None:
    if network.device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return
    if network.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported():
        for module in network.modules():
            if type(module) is nn.Linear:
                module.__class__ = _OneDnnLinear


class _OneDnnLinear(nn.Linear):
    """For the few rows of a decoding step, oneDNN's product is faster than torch's default one."""

    _packed: tuple[int, Tensor] | None = None

    def forward(self, input: Tensor) -> Tensor:
        if torch.is_grad_enabled():
            return super().forward(input)
        weight = self._packed_weight() if input.dtype == torch.bfloat16 else self.weight
        output: Tensor = torch.ops.mkldnn._linear_pointwise(input, weight, self.bias, "none", [], "")
        return output

    def _packed_weight(self) -> Tensor:
        """A second copy, in the order that bfloat16's instructions read. oneDNN would make it anew on each call."""
        if self._packed is None or self._packed[0] != self.weight._version:
            self._packed = self.weight._version, torch.ops.mkldnn._reorder_linear_weight(self.weight, 64)
        return self._packed[1]
