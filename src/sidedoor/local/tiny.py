"""A miniature of granite with random weights, on which the whole pipeline runs in minutes."""

from collections.abc import Iterable
from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer
from transformers import GraniteMoeHybridConfig, GraniteMoeHybridForCausalLM, PreTrainedTokenizerFast

from sidedoor.core.storage import atomic

_END = "<|end|>"
_TEMPLATE = (
    "{# A call stands between <tool_call> tags. #}"
    "{% if tools %}<|turn|>tools\n{{ tools | map(attribute='function.name') | join(' ') }}<|end|>\n{% endif %}"
    "{% for message in messages %}<|turn|>{{ message.role }}\n{{ message.content }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|turn|>assistant\n{% endif %}"
)


def build_tiny_model(texts: Iterable[str], seed: int, folder: Path) -> None:
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(texts, vocab_size=1000, special_tokens=[_END, "<|turn|>"], show_progress=False)
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=trained._tokenizer, eos_token=_END, pad_token=_END, chat_template=_TEMPLATE
    )
    tokenizer.add_tokens(["<tool_call>", "</tool_call>"])
    torch.manual_seed(seed)
    config = GraniteMoeHybridConfig(
        vocab_size=len(tokenizer),
        hidden_size=64,
        intermediate_size=128,
        shared_intermediate_size=128,
        num_hidden_layers=2,
        layer_types=["attention"] * 2,
        num_attention_heads=4,
        num_key_value_heads=2,
        num_local_experts=0,
        num_experts_per_tok=0,
        mamba_n_heads=8,
        position_embedding_type="rope",
        attention_multiplier=0.25,
        logits_scaling=0.5,
        initializer_range=0.1,
        max_position_embeddings=32768,
        bos_token_id=tokenizer.eos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=None,
    )
    with atomic(folder) as scratch:
        GraniteMoeHybridForCausalLM(config).save_pretrained(scratch)
        tokenizer.save_pretrained(scratch)
