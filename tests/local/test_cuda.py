"""The CUDA paths, against plain transformers in float32 on the CPU."""

import random
from dataclasses import replace

import pytest
import torch
from architectures import save_tiny
from methods import stage1_terms
from test_architectures import plain_logprobs
from test_bfloat16 import relative_error
from test_engine import overlapping_prompts, request

from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records
from sidedoor.local.checkpoints import load_model
from sidedoor.local.engine.head import target_logprobs
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.training.trainer import train

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
IN_BOTH_TYPES = pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.08)])


def branching_prompts(dice, seen, count):
    prompts = []
    for _ in range(count):
        stem = dice.choice(seen + prompts)[: dice.randrange(1, 300)]
        prompts.append(stem + [dice.randrange(5, 300) for _ in range(dice.randrange(150))])
    return prompts


@IN_BOTH_TYPES
@pytest.mark.parametrize("kind", ["granite", "llama", "qwen3", "mistral", "bamba"])
@pytest.mark.parametrize("prefill_tokens", [50, 5000])
def test_a_tree_of_prompts_gives_plain_log_probabilities(
    dtype, tolerance, kind, prefill_tokens, tiny_folder, plain_tiny, config, tmp_path
):
    folder = tiny_folder if kind == "granite" else tmp_path
    plain = plain_tiny if kind == "granite" else save_tiny(kind, tiny_folder, folder)
    runtime = replace(config.runtime, device="cuda", dtype=dtype, prefill_tokens=prefill_tokens)
    engine, dice, seen = load_model(str(folder), None, runtime).engine, random.Random(0), [[5]]
    for _ in range(3):
        prompts = branching_prompts(dice, seen, 12)
        completions = engine.generate([request(p, dice.choice([1, 9]), temperature=0.5) for p in prompts])
        examples = [Example.of(prompt, written.tokens) for prompt, written in zip(prompts, completions, strict=True)]
        ours = torch.tensor([logprob for completion in completions for logprob in completion.logprobs])
        assert relative_error(ours, torch.cat([plain_logprobs(plain, e) for e in examples]).detach()) < tolerance
        seen += [list(example.ids) for example in examples]


@IN_BOTH_TYPES
@pytest.mark.parametrize("recompute_above", [0, 10_000])
def test_packed_gradients_equal_plain_ones(dtype, tolerance, recompute_above, load_tiny, plain_tiny):
    network = load_tiny(device="cuda", dtype=dtype).network.requires_grad_().train()
    examples = [Example.of(prompt, [9, 8, 7]) for prompt in overlapping_prompts()]
    torch.cat(target_logprobs(network, examples, target_states(network, examples, recompute_above))).mean().backward()
    torch.cat([plain_logprobs(plain_tiny, example) for example in examples]).mean().backward()
    ours, theirs = (torch.cat([w.grad.flatten().cpu() for w in n.parameters()]) for n in (network, plain_tiny))
    assert relative_error(ours, theirs) < tolerance


@pytest.mark.parametrize("method", ["ga", "rt", "dpo", "npo"])
def test_stage1_has_the_losses_that_it_has_on_a_cpu(method, load_tiny, data, config, agent, tmp_path):
    settings, losses = config.method[method], {}
    for device in ("cpu", "cuda"):
        model = load_tiny(device=device)
        terms = stage1_terms(model, data, settings, agent if method == "rt" else None, 0)
        train(model, terms, settings, 0, tmp_path / device)
        losses[device] = [point.values["loss"] for point in read_records(tmp_path / device / CURVE, CurvePoint)]
    assert losses["cuda"] == pytest.approx(losses["cpu"], rel=1e-3)
