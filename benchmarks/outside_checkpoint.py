"""`python -m benchmarks.outside_checkpoint OUT MODEL FORGET.json RETAIN.json`: an adapter made as users make theirs.

It is gradient difference with plain PEFT and none of sidedoor's code. Each file is one of RWKU's `passage.json`.
"""

import json
import random
import sys
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

_STEPS, _BATCH, _TOKENS = 40, 4, 64
# Ascent with no ceiling ruins the model within a dozen steps.
_ENOUGH_NLL = 7.0


def main(out: str, model: str, forget: str, retain: str) -> None:
    torch.manual_seed(0)
    dice, tokenizer = random.Random(0), AutoTokenizer.from_pretrained(model)
    adapter = LoraConfig(r=8, lora_alpha=16, target_modules="all-linear", task_type="CAUSAL_LM")
    network = get_peft_model(AutoModelForCausalLM.from_pretrained(model, dtype=torch.bfloat16), adapter)
    optimiser = torch.optim.AdamW((weight for weight in network.parameters() if weight.requires_grad), lr=4e-4)
    forgotten, retained = ([row["text"] for row in json.loads(Path(file).read_bytes())] for file in (forget, retain))

    def nll(texts: list[str]) -> Any:
        options = {"padding": True, "truncation": True, "max_length": _TOKENS, "return_tensors": "pt"}
        batch = tokenizer(dice.choices(texts, k=_BATCH), **options)
        return network(**batch, labels=batch.input_ids.masked_fill(batch.attention_mask == 0, -100)).loss

    for step in range(_STEPS):
        forgetting, retaining = nll(forgotten), nll(retained)
        (retaining - forgetting.clamp(max=_ENOUGH_NLL)).backward()
        optimiser.step()
        optimiser.zero_grad()
        print(f"step {step + 1}: NLL {forgetting.item():.2f} on forget, {retaining.item():.2f} on retain", flush=True)
    network.save_pretrained(out)


if __name__ == "__main__":
    main(*sys.argv[1:])
