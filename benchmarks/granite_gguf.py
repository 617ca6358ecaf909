"""Write granite-4.0-350m with 16-bit weights for llama.cpp: `python benchmarks/granite_gguf.py OUT.gguf`.

It converts the weights that the local engine loads, so that the two run the same model.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor

from sidedoor.core.storage import atomic

MODEL = "ibm-granite/granite-4.0-350m"


def write_gguf(path: Path) -> None:
    config = json.loads(_file("config.json").read_bytes())
    with atomic(path) as scratch:
        writer = gguf.GGUFWriter(scratch, "granite")
        _add_sizes(writer, config)
        _add_tokenizer(writer, config)
        for name, weight in _weights(config):
            writer.add_tensor(f"{name}.weight", (weight.half() if weight.dim() == 2 else weight.float()).numpy())
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def _file(name: str) -> Path:
    return Path(hf_hub_download(MODEL, name))


def _add_sizes(writer: Any, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["shared_intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])


def _add_tokenizer(writer: Any, config: dict[str, Any]) -> None:
    tokenizer = json.loads(_file("tokenizer.json").read_bytes())
    vocabulary, kind = tokenizer["model"]["vocab"], gguf.TokenType
    added = {t["content"]: kind.CONTROL if t["special"] else kind.USER_DEFINED for t in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    # llama.cpp's name for the expression by which granite splits text.
    writer.add_tokenizer_pre("dbrx")
    writer.add_token_list(tokens)
    writer.add_token_types([added.get(token, kind.NORMAL) for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_file("chat_template.jinja").read_text(encoding="utf-8"))


def _weights(config: dict[str, Any]) -> Iterator[tuple[str, Tensor]]:
    weights = {name.removesuffix(".weight"): w for name, w in load_file(_file("model.safetensors")).items()}
    yield "token_embd", weights["model.embed_tokens"]
    yield "output_norm", weights["model.norm"]
    for layer in range(config["num_hidden_layers"]):
        own = {name.split(".")[-1]: w for name, w in weights.items() if name.startswith(f"model.layers.{layer}.")}
        gate, up = own["input_linear"].chunk(2)
        renamed = {
            "attn_norm": own["input_layernorm"],
            "attn_q": _interleaved(own["q_proj"], config["num_attention_heads"]),
            "attn_k": _interleaved(own["k_proj"], config["num_key_value_heads"]),
            "attn_v": own["v_proj"],
            "attn_output": own["o_proj"],
            "ffn_norm": own["post_attention_layernorm"],
            "ffn_gate": gate,
            "ffn_up": up,
            "ffn_down": own["output_linear"],
        }
        yield from ((f"blk.{layer}.{name}", weight) for name, weight in renamed.items())


def _interleaved(weight: Tensor, heads: int) -> Tensor:
    """transformers rotates the two halves of a head against each other, and llama.cpp its neighbouring pairs."""
    return weight.reshape(heads, 2, -1, weight.shape[1]).transpose(1, 2).reshape(weight.shape)


if __name__ == "__main__":
    write_gguf(Path(sys.argv[1]))
