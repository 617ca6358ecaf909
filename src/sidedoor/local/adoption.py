"""Stores a checkpoint that was trained elsewhere as one of our updates.

A weight that failed to load would be left random or untrained, and the model would be scored all the same.
"""

from pathlib import Path
from typing import Any

import torch
from peft import PeftModel, get_peft_model_state_dict, load_peft_weights
from transformers import AutoModelForCausalLM, AutoTokenizer

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import atomic
from sidedoor.local import adapters
from sidedoor.local.checkpoints import ADAPTER, save_update
from sidedoor.local.own_checkpoints import OwnCheckpoint
from sidedoor.local.sources import ModelSource, small_files


def adopt(own: OwnCheckpoint, base: ModelSource, folder: Path) -> None:
    _require_same_tokens(own.source, base)
    if not own.is_adapter:
        save_update(_whole(own.source, "auto"), folder)
        return
    network = _adapted(_whole(base, torch.float32 if own.must_be_merged else "auto"), own.source)
    if own.must_be_merged:
        save_update(network.merge_and_unload(safe_merge=True), folder)
        return
    with atomic(folder / ADAPTER) as scratch:
        adapters.save_sum(adapters.in_training(network.get_base_model()), scratch)


def _whole(source: ModelSource, dtype: object) -> Any:
    try:
        network, loading = AutoModelForCausalLM.from_pretrained(
            source.location, revision=source.revision, dtype=dtype, output_loading_info=True
        )
    except OSError as error:
        raise SidedoorError(f"the weights of {source.location} could not be loaded: {error}") from error
    if missing := sorted(loading["missing_keys"]):
        raise SidedoorError(f"{source.location} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return network


def _adapted(network: Any, source: ModelSource) -> Any:
    try:
        adapted = PeftModel.from_pretrained(network, source.location, revision=source.revision)
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())[:300]
        raise SidedoorError(f"the adapter {source.location} does not load on its base model: {cause}") from error
    saved = load_peft_weights(source.location, device="cpu", revision=source.revision)
    if missing := sorted(get_peft_model_state_dict(adapted, save_embedding_layers=False).keys() - saved.keys()):
        raise SidedoorError(f"the adapter {source.location} lacks {len(missing)} of its weights, such as {missing[0]}.")
    return adapted


def _require_same_tokens(source: ModelSource, base: ModelSource) -> None:
    """It will be given the base model's tokenizer and chat template, so that the two get the same prompts."""
    if not (small_files(source.location, source.revision) / "tokenizer_config.json").is_file():
        return
    own, wanted = (AutoTokenizer.from_pretrained(one.location, revision=one.revision) for one in (source, base))
    if not wanted.get_vocab().items() <= own.get_vocab().items():
        raise SidedoorError(
            f"{source.location} has another tokenizer than {base.location}. Set model.name to its base."
        )
