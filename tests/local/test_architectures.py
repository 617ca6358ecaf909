"""Other families on tiny random models, against plain transformers."""

from dataclasses import replace

import pytest
import torch
from architectures import PACKED, PLAIN, save_tiny
from methods import stage1_terms
from peft import PeftModel
from test_engine import overlapping_prompts, plain_generate, request

from sidedoor.local.checkpoints import load_model
from sidedoor.local.engine.forward import is_packed
from sidedoor.local.engine.head import target_logprobs
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.training.trainer import train

ALL = pytest.mark.parametrize("kind", [*PACKED, *PLAIN])


@pytest.fixture
def both(kind, tiny_folder, tmp_path, config):
    plain = save_tiny(kind, tiny_folder, tmp_path / "model")
    return load_model(str(tmp_path / "model"), None, config.runtime), plain


def plain_logprobs(network, example):
    logprobs = network(torch.tensor([example.context])).logits[0].log_softmax(-1)
    return logprobs[[position - 1 for position in example.targets], example.labels]


@ALL
def test_greedy_tokens_are_those_of_generate(kind, both):
    (model, plain), prompts = both, overlapping_prompts()
    assert is_packed(model.network) == (kind in PACKED)
    budgets = [4 + index for index in range(len(prompts))]
    completions = model.engine.generate(list(map(request, prompts, budgets)))
    assert [one.tokens for one in completions] == list(map(plain_generate, [plain] * len(prompts), prompts, budgets))
    expected = plain_logprobs(plain, Example.of(prompts[3], completions[3].tokens))
    assert completions[3].logprobs == pytest.approx(expected.tolist(), abs=1e-3)
    first = model.engine.next_token_logprobs(prompts)[3, completions[3].tokens[0]]
    assert first.item() == pytest.approx(expected[0].item(), abs=1e-3)


@ALL
def test_log_probabilities_and_gradients_are_the_models_own(kind, both):
    (model, plain), examples = both, [Example.of(prompt, [9, 8, 7]) for prompt in overlapping_prompts()]
    network = model.network.requires_grad_()
    ours = torch.cat(target_logprobs(network, examples, target_states(network, examples, 10_000)))
    theirs = torch.cat([plain_logprobs(plain, example) for example in examples])
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)
    ours.mean().backward()
    theirs.mean().backward()
    ours, theirs = (torch.cat([w.grad.flatten() for w in one.parameters()]) for one in (network, plain))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


@ALL
def test_npo_lowers_the_forget_passages_and_peft_reads_its_adapter_as_we_do(kind, both, data, config, tmp_path):
    (model, plain), method = both, replace(config.method["npo"], steps=3, retain_weight=0.1, twins=0)
    model.runtime = replace(model.runtime, recompute_above_tokens=0)
    terms = stage1_terms(model, data, method, None, 0)
    example = terms[0].batches[0][0]
    before = plain_logprobs(plain, example).sum()
    train(model, terms, method, 0, tmp_path / "update")
    theirs = plain_logprobs(PeftModel.from_pretrained(plain, tmp_path / "update/adapter").eval(), example)
    network = load_model(str(tmp_path / "model"), None, config.runtime, [tmp_path / "update"]).network
    (ours,) = target_logprobs(network, [example], target_states(network, [example], 0))
    torch.testing.assert_close(ours, theirs, atol=5e-3, rtol=1e-3)
    assert ours.sum() < before


@pytest.mark.parametrize("kind", ["mistral"])
def test_a_plain_model_samples_by_its_seed_and_not_by_its_own_settings(kind, both):
    engine = both[0].engine
    sampled = [request([5, 6, 7], 12, temperature=1.0, seed=seed, barred=(0,)) for seed in range(3)]
    alone = [engine.generate([one])[0].tokens for one in sampled]
    engine.network.generation_config.update(repetition_penalty=9.0, suppress_tokens=alone[0][:1])
    assert [one.tokens for one in engine.generate([*sampled, request([9] * 20)])[:3]] == alone
    assert len(set(map(tuple, alone))) == 3
