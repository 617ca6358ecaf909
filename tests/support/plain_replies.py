"""Standalone replies through plain transformers, as the outside answer for an export."""

import torch
from transformers import AutoTokenizer


def replies(network, folder, prompts):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    for prompt in prompts:
        text = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], tokenize=False, add_generation_prompt=True
        )
        ids = torch.tensor([tokenizer.encode(f"{text}Answer:", add_special_tokens=False)])
        written = network.generate(input_ids=ids, max_new_tokens=8, do_sample=False)[0, ids.shape[1] :]
        yield tokenizer.decode(written[written != tokenizer.eos_token_id]).strip()
