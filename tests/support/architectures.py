"""Tiny random models of other families, with the tiny model's tokenizer."""

from importlib.metadata import distribution

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

_SHARED = {"hidden_size": 32, "num_hidden_layers": 2, "initializer_range": 0.3, "pad_token_id": None}
_ATTENTION = {"intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 8}
_ATTENTION["max_position_embeddings"] = 8192
_WINDOW = {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]}
_MAMBA = {"mamba_n_heads": 4, "mamba_d_head": 16, "mamba_d_state": 4, "mamba_chunk_size": 16}
_LATENT = {"kv_lora_rank": 8, "q_lora_rank": 8, "qk_rope_head_dim": 4, "qk_nope_head_dim": 4, "v_head_dim": 12}

PACKED = {
    "llama": _ATTENTION,
    "qwen2": _ATTENTION,
    "qwen3": _ATTENTION,
    "phi3": _ATTENTION,
    "mixtral": _ATTENTION | {"num_local_experts": 2, "num_experts_per_tok": 1},
}
PLAIN = {
    "mistral": _ATTENTION | {"sliding_window": 6},
    "gemma2": _ATTENTION | _WINDOW | {"final_logit_softcapping": 3.0, "query_pre_attn_scalar": 8},
    "gemma3_text": _ATTENTION | _WINDOW,
    "gpt_oss": _ATTENTION | _WINDOW | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "cohere": _ATTENTION | {"logit_scale": 0.5},
    "bamba": _ATTENTION | _MAMBA | {"attn_layer_indices": [1]},
    "falcon_h1": _ATTENTION | _MAMBA | {"mamba_d_ssm": 64, "lm_head_multiplier": 0.5},
    "mamba": {"state_size": 4},
    "lfm2": _ATTENTION | {"layer_types": ["conv", "full_attention"], "block_auto_adjust_ff_dim": False},
    "deepseek_v3": _LATENT | {"intermediate_size": 64, "num_attention_heads": 4, "num_key_value_heads": 4},
    "gpt2": {"n_head": 4, "n_positions": 4096},
}


def real_template(name):
    """As its makers ship it. TRL keeps a copy of each."""
    return distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja").read_text(encoding="utf-8")


def save_tiny(kind, tiny_folder, folder, tokenizer=None):
    """Returns it as plain transformers runs it."""
    tokenizer = tokenizer or AutoTokenizer.from_pretrained(tiny_folder)
    ends = {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
    shape = AutoConfig.for_model(kind, vocab_size=len(tokenizer), **_SHARED, **ends, **(PACKED | PLAIN)[kind])
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(shape).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return AutoModelForCausalLM.from_pretrained(folder).eval()
