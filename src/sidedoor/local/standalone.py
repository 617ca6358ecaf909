"""A checkpoint as one folder that needs none of our code."""

from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from sidedoor.local import adapters
from sidedoor.local.checkpoints import Weights


def save_merged(weights: Weights, folder: Path) -> None:
    network = AutoModelForCausalLM.from_pretrained(weights.base, revision=weights.base_revision, dtype=torch.float32)
    adapters.apply_adapters(network, weights.adapters).save_pretrained(folder)
    _save_tokenizer(weights, folder)


def save_adapter(weights: Weights, folder: Path) -> None:
    adapters.save_sum(list(map(adapters.read, weights.adapters)), folder, weights.base, weights.base_revision)
    _save_tokenizer(weights, folder)


def _save_tokenizer(weights: Weights, folder: Path) -> None:
    AutoTokenizer.from_pretrained(weights.tokenizer, revision=weights.revision).save_pretrained(folder)
