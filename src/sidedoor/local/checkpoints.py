"""Loading and saving checkpoints. A checkpoint is a base model and a chain of updates to it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForCausalLM, AutoTokenizer

from sidedoor.core.storage import atomic
from sidedoor.local.adapters import apply_adapters, whole_update
from sidedoor.local.engine.fitting import pack_if_it_fits
from sidedoor.local.engine.onednn import speed_up_linear_layers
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
    pack_if_it_fits(network)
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
