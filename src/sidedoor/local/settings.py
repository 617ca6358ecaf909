"""Which model runs on this machine, and how."""

from enum import StrEnum
from itertools import pairwise

from sidedoor.core.settings import Settings, bounded

Device = StrEnum("Device", "auto cpu cuda")
DType = StrEnum("DType", "auto float32 bfloat16")
EngineKind = StrEnum("EngineKind", "auto local vllm")


class ModelSettings(Settings):
    name: str = bounded(min_length=1)
    revision: str | None
    random_weights: bool


class VllmSettings(Settings):
    arguments: list[str]
    start_timeout_s: float = bounded(gt=0)

    def value_of(self, option: str) -> str | None:
        """The last one given, as `--option=value` or as two arguments."""
        words = [word for argument in self.arguments for word in argument.replace("_", "-").split("=", 1)]
        return next((value for name, value in reversed(list(pairwise(words))) if name == option), None)


class Runtime(Settings):
    device: Device
    dtype: DType
    engine: EngineKind
    vllm: VllmSettings
    batch_size: int = bounded(ge=1)
    prefill_tokens: int = bounded(ge=1)
    cache_gb: float | None = bounded(gt=0)
    recompute_above_tokens: int = bounded(ge=0)
    micro_batch: int | None = bounded(ge=1)
    checkpoint_steps: int = bounded(ge=1)
