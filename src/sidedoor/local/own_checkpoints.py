"""A checkpoint that was trained elsewhere, and whether it fits its base model. This imports nothing heavy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.local.sources import UNPINNED, ModelSource, Sources, pin, read_config, small_files

_SHAPE = ("model_type", "vocab_size", "hidden_size", "num_hidden_layers")
# With any of these, a LoRA adapter is more than a product beside each of some linear layers.
_BEYOND_A_PRODUCT = (
    *("use_dora", "modules_to_save", "trainable_token_indices", "lora_bias", "layer_replication"),
    *("target_parameters", "alora_invocation_tokens", "use_qalora"),
)
# The others change the base model's weights as they start.
_PLAIN_STARTS = (True, False, "gaussian", "orthogonal", "eva")


@dataclass(frozen=True)
class OwnCheckpoint:
    """An adapter that is no plain product `must_be_merged`, and is then kept as full weights."""

    source: ModelSource
    is_adapter: bool = False
    must_be_merged: bool = False


def own_checkpoint(sources: Sources, location: str, base: ModelSource) -> OwnCheckpoint:
    """`location` is a folder or a hub id, which may end in @revision."""
    unpinned = OwnCheckpoint(ModelSource(location, None, f"{UNPINNED} {location}"))
    return sources.once(unpinned, _pin, location, base)


def _pin(location: str, base: ModelSource) -> OwnCheckpoint:
    name, _, revision = (location, "", "") if Path(location).expanduser().is_dir() else location.partition("@")
    source, folder = pin(name, revision or None)
    if (folder / "adapter_config.json").is_file():
        config = read_config(folder / "adapter_config.json")
        _require_adapter_of(base, config, location)
        return OwnCheckpoint(source, is_adapter=True, must_be_merged=not _is_plain_lora(config))
    if not (folder / "config.json").is_file():
        raise SidedoorError(f"the checkpoint '{location}' has neither a config.json nor an adapter_config.json.")
    own, wanted = (read_config(one / "config.json") for one in (folder, small_files(base.location, base.revision)))
    for key in _SHAPE:
        if own.get(key) != wanted.get(key):
            raise SidedoorError(
                f"the checkpoint '{location}' has the {key} {own.get(key)}, and {base.location} has {wanted.get(key)}. "
                "Set model.name to the model that it was trained from."
            )
    return OwnCheckpoint(source)


def _require_adapter_of(base: ModelSource, config: dict[str, Any], location: str) -> None:
    if config.get("num_virtual_tokens") or config.get("alora_invocation_tokens"):
        raise SidedoorError(f"the adapter '{location}' acts through the prompt, so it has no weights to evaluate.")
    # A path differs between machines, and a cached model's holds its name in the middle.
    named, ours = (config.get("base_model_name_or_path") or "").lower(), base.location.lower()
    if named and Path(named).name != Path(ours).name and not _is_cached_as(named, ours):
        raise SidedoorError(
            f"the adapter '{location}' was trained on {config['base_model_name_or_path']}, and model.name is "
            f"{base.location}. Set model.name. If they are the same, correct the name in adapter_config.json."
        )


def _is_cached_as(first: str, second: str) -> bool:
    return any(f"--{name.replace('/', '--')}/" in path for name, path in ((first, second), (second, first)))


def _is_plain_lora(config: dict[str, Any]) -> bool:
    targets = config.get("target_modules") or []
    return (
        config.get("peft_type") == "LORA"
        and config.get("bias", "none") == "none"
        and config.get("init_lora_weights", True) in _PLAIN_STARTS
        and not any(config.get(key) for key in _BEYOND_A_PRODUCT)
        and not any(
            "embed" in target or "lm_head" in target for target in ([targets] if isinstance(targets, str) else targets)
        )
    )
