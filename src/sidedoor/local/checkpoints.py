"""Loading and saving checkpoints. A checkpoint is a base model and a chain of updates to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import atomic
from sidedoor.local.adapters import apply_adapters, whole_update
from sidedoor.local.engine.forward import ATTENTION_NAME, log_probabilities
from sidedoor.local.engine.onednn import speed_up_linear_layers
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.local.model import LocalModel
from sidedoor.local.quantise import quantise
from sidedoor.local.settings import Runtime
from sidedoor.models.call_formats.base import CallFormat

ADAPTER = "adapter"
WEIGHTS = "weights"


@dataclass(frozen=True)
class Weights:
    """The last full weights of a checkpoint, and the adapters since. `revision` is the tokenizer's."""

    tokenizer: str
    revision: str | None
    base: str
    base_revision: str | None
    adapters: list[Path]

    @classmethod
    def of(cls, name: str, revision: str | None, updates: Sequence[Path]) -> "Weights":
        """Each update is a folder that holds either a LoRA adapter or full weights."""
        weights = cls(name, revision, name, revision, [])
        for update in updates:
            if (update / WEIGHTS).exists():
                weights = cls(name, revision, str(update / WEIGHTS), None, [])
            else:
                weights.adapters.append(update / ADAPTER)
        return weights


def load_model(
    name: str,
    revision: str | None,
    runtime: Runtime,
    updates: Sequence[Path] = (),
    quantised: bool = False,
    call_format: CallFormat | None = None,
) -> LocalModel:
    tokenizer, weights = AutoTokenizer.from_pretrained(name, revision=revision), Weights.of(name, revision, updates)
    dtype = getattr(torch, runtime.dtype)
    network: Any = AutoModelForCausalLM.from_pretrained(weights.base, revision=weights.base_revision, dtype=dtype)
    network.to(runtime.device)
    _switch_to_packed_attention(network)
    if quantised:
        quantise(network, whole_update(weights.adapters))
    else:
        network = apply_adapters(network, weights.adapters)
    speed_up_linear_layers(network)
    return LocalModel(network.eval().requires_grad_(False), tokenizer, runtime, call_format)


def save_update(network: Any, folder: Path) -> None:
    with atomic(folder / (ADAPTER if isinstance(network, PeftModel) else WEIGHTS)) as scratch:
        options = {"save_embedding_layers": False} if isinstance(network, PeftModel) else {}
        network.save_pretrained(scratch, **options)


@torch.no_grad()
def _switch_to_packed_attention(network: Any) -> None:
    """Refuse an architecture on which our forward pass would differ from the model's own."""
    config = network.config
    layer_types = set(getattr(config, "layer_types", None) or [])
    windowed = not layer_types and getattr(config, "sliding_window", None)
    unsupported = SidedoorError(
        f"{config.name_or_path} ({config.model_type}) is not supported: the local engine needs full attention in "
        "every layer and a plain linear head, as in granite-4.0-350m, Llama and Qwen."
    )
    if windowed or layer_types - {"attention", "full_attention"} or getattr(config, "final_logit_softcapping", None):
        raise unsupported
    example = Example.of([11], [12, 13, 14, 15])
    own = network(torch.tensor([example.context], device=network.device), use_cache=False).logits[0].float()
    network.set_attn_implementation(ATTENTION_NAME)
    ours = log_probabilities(network, target_states(network, [example], 0)[0])
    tolerance = 0.01 if network.dtype == torch.float32 else 0.5
    if config._attn_implementation != ATTENTION_NAME or (ours - own.log_softmax(-1)).abs().mean() > tolerance:
        raise unsupported
