"""What every kind of training is told."""

from dataclasses import field
from typing import Any, Literal

from sidedoor.core.settings import Settings, bounded


class Optimiser(Settings):
    steps: int = bounded(ge=1)
    lr: float = bounded(gt=0, lt=1)
    lora_rank: int = bounded(ge=0)
    lora_alpha: float = bounded(gt=0)
    # The adapter is on so many of the last layers, or with None on all.
    lora_layers: int | None = field(default=None, metadata={"ge": 1})
    # And only on the linear layers of these names, such as q_proj.
    lora_modules: list[str] | None = field(default=None, metadata={"min_length": 1})
    ramp_steps: int = bounded(ge=0)
    max_grad_norm: float = bounded(gt=0)
    # Adam's beta1.
    momentum: float = field(default=0.9, metadata={"ge": 0, "lt": 1})

    def trained_layers(self, network: Any) -> list[str] | None:
        """The names of the linear layers to train, if they are not those that the `lora_` keys choose."""
        return None


class GrpoSettings(Optimiser):
    loss_type: Literal["grpo", "dr_grpo"]
    beta: float = bounded(ge=0)
    temperature: float = bounded(gt=0)
    group_size: int = bounded(ge=2)
    groups_per_step: int = bounded(ge=1)
