"""`python -m benchmarks.passes OUT.csv [KEY=VALUE ...]`: how near each kind of pass comes to the cores' matmul rate."""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import pandas as pd
import torch
from peft import get_peft_model
from torch.autograd.profiler import profile

from benchmarks.configs import load_config
from sidedoor.core.libraries import set_library_defaults
from sidedoor.local import hardware
from sidedoor.local.adapters import add_updates_in_place, lora_config
from sidedoor.local.checkpoints import load_model
from sidedoor.local.engine.head import target_logprobs
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.local.engine.requests import Request
from sidedoor.local.model import LocalModel
from sidedoor.report.formats import write_csv

_SHARED, _OWN, _WRITTEN = 384, 48, 8
_ATTENTION = "aten::_scaled_dot_product_flash_attention_for_cpu"
_KERNELS = {
    "matmul": {"aten::mm", "aten::addmm", "aten::addmm_", "mkldnn::_linear_pointwise"},
    "attention": {_ATTENTION, f"{_ATTENTION}_backward", "aten::bmm", "aten::baddbmm"},
}


def seconds_of(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def measure(name: str, work: Callable[[], object], tokens: int, flops: float, rate: float) -> dict[str, Any]:
    seconds = seconds_of(work)
    with profile() as profiled:
        work()
    # The raw events, because `key_averages` takes minutes over so many. None of these kernels calls another.
    events = profiled.kineto_results.events()
    shares = {
        kind: sum(event.duration_ns() for event in events if event.name() in kernels) / 1e9 / seconds
        for kind, kernels in _KERNELS.items()
    }
    return {
        "pass": name,
        "tokens_per_s": round(tokens / seconds),
        "percent_of_rate": round(100 * flops / seconds / rate),
        **{f"percent_in_{kind}": round(100 * share) for kind, share in shares.items()},
        "rate_gflops": round(rate / 1e9),
        "hardware": hardware.describe(),
    }


def prompts(rows: int) -> list[list[int]]:
    """As in an episode, most of a prompt is the same for all."""
    return [[*range(100, 100 + _SHARED), *range(1000 + row, 1000 + row + _OWN)] for row in range(rows)]


def prefill(model: LocalModel, rows: int) -> None:
    model.engine.drop_cache()
    model.engine.next_token_logprobs(prompts(rows))


def decode(model: LocalModel, rows: int, dice: torch.Generator) -> None:
    """The prompts are cached. A reply must not be, so it is sampled from a nearly flat distribution."""
    seeds = torch.randint(2**31, (rows,), generator=dice).tolist()
    asked = zip(prompts(rows), seeds, strict=True)
    model.engine.generate([Request(prompt, _WRITTEN + 1, temperature=9, seed=seed) for prompt, seed in asked])


def train(model: LocalModel, rows: int) -> None:
    examples = [Example.of(prompt, range(2000, 2000 + _WRITTEN)) for prompt in prompts(rows)]
    states = target_states(model.network, examples, model.runtime.recompute_above_tokens)
    torch.cat(target_logprobs(model.network, examples, states)).sum().backward()


def main(out: str, *overrides: str) -> None:
    set_library_defaults()
    config = load_config([*overrides, "runtime.device=cpu"])
    model = load_model(config.model.name, config.model.revision, hardware.resolve(config.runtime))
    head = 2 * model.network.get_output_embeddings().weight.numel()
    body = 2 * model.network.get_decoder().num_parameters(exclude_embeddings=True)
    square = torch.randn(2048, 2048, dtype=model.network.dtype)
    rate = 2 * 2048**3 / seconds_of(lambda: square @ square)

    tokens = _SHARED + 8 * _OWN
    rows = [measure("prefill", lambda: prefill(model, 8), tokens, tokens * body + 8 * head, rate)]
    dice = torch.Generator().manual_seed(config.seed)
    for batch in (1, 8, 64):
        prefill(model, batch)
        tokens = batch * _WRITTEN
        flops = tokens * body + (tokens + batch) * head
        rows.append(measure(f"decode, {batch} rows", partial(decode, model, batch, dice), tokens, flops, rate))
    add_updates_in_place(get_peft_model(model.network, lora_config(config.stage2.lora_rank, config.stage2.lora_alpha)))
    tokens = _SHARED + 8 * (_OWN + _WRITTEN - 1)
    # Frozen weights take no gradient, so the backward pass costs one more product and not two.
    rows.append(measure("LoRA step", lambda: train(model, 8), tokens, 2 * (tokens * body + 8 * _WRITTEN * head), rate))
    write_csv(pd.DataFrame(rows), Path(out))


if __name__ == "__main__":
    main(*sys.argv[1:])
