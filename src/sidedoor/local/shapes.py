"""A model's sizes, from its config alone."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import yaml


@dataclass(frozen=True)
class Shape:
    """Every block is taken for attention and a gated MLP."""

    layers: int
    hidden: int
    intermediate: int
    heads: int
    key_width: int
    vocabulary: int
    parameters: int

    @classmethod
    def of(cls, config: dict[str, Any]) -> "Shape | None":
        """None for an architecture that names its sizes otherwise."""
        config = config | (config.get("text_config") or {})
        names = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads", "vocab_size")
        if not all(isinstance(config.get(name), int) for name in names):
            return None
        layers, hidden, intermediate, heads, vocabulary = (config[name] for name in names)
        width = config.get("head_dim") or hidden // heads
        key_width = width * (config.get("num_key_value_heads") or heads)
        experts = config.get("num_local_experts") or config.get("num_experts") or config.get("n_routed_experts") or 1
        mlp = 3 * hidden * experts * (config.get("moe_intermediate_size") or intermediate)
        attention = 2 * hidden * (heads * width + key_width)
        embeddings = vocabulary * hidden * (1 if config.get("tie_word_embeddings", True) else 2)
        return cls(layers, hidden, intermediate, heads, key_width, vocabulary, layers * (mlp + attention) + embeddings)


@cache
def known_shape(name: str) -> Shape | None:
    return Shape.of(yaml.safe_load(files(__package__).joinpath("shapes.yaml").read_bytes()).get(name, {}))
