"""The 16-bit paths, against transformers and PEFT in float32."""

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

from sidedoor.local.adapters import add_updates_in_place
from sidedoor.local.engine.forward import causal_attention
from sidedoor.local.engine.head import target_logprobs, unrounded_head
from sidedoor.local.engine.packing import Example, target_states

PROMPT = [[5, 6, 7, 8, 9, 10]]


def with_random_adapter(network, seed, rank=4):
    torch.manual_seed(seed)
    return get_peft_model(network, LoraConfig(r=rank, target_modules="all-linear", init_lora_weights=False))


def next_token(network):
    return network(torch.tensor(PROMPT)).logits[:, -1].log_softmax(-1).detach()


def relative_error(ours, expected):
    return float((ours - expected).norm() / expected.norm())


@pytest.mark.parametrize(("new", "total"), [(1, 9), (9, 9), (5, 40), (600, 900)])
def test_attention_equals_its_formula(new, total):
    torch.manual_seed(0)
    query, key, value = (torch.randn(1, *shape, 16).bfloat16() for shape in [(6, new), (2, total), (2, total)])
    keys, values = (tensor.float().repeat_interleave(3, 1) for tensor in (key, value))
    later = torch.arange(total) > torch.arange(total - new, total)[:, None]
    expected = (0.3 * query.float() @ keys.mT).masked_fill(later, -torch.inf).softmax(-1) @ values
    assert relative_error(causal_attention(query, key, value, 0.3), expected) < 0.01


def test_the_head_can_be_taken_in_float32_after_the_model_has_written(load_tiny):
    model = load_tiny(dtype="bfloat16")
    model.engine.next_token_logprobs(PROMPT)
    assert torch.equal(unrounded_head(model.network).weight, model.network.get_output_embeddings().weight.float())


def test_a_chain_of_adapters_equals_merging_each_in_turn(load_tiny, plain_tiny, tiny_folder, tmp_path):
    folders, steps = [tmp_path / "first", tmp_path / "second"], [next_token(plain_tiny)]
    for rank, folder in enumerate(folders, 8):
        adapter = with_random_adapter(AutoModelForCausalLM.from_pretrained(tiny_folder), seed=rank, rank=rank)
        adapter.save_pretrained(folder / "adapter")
        plain_tiny = PeftModel.from_pretrained(plain_tiny, folder / "adapter").merge_and_unload()
        steps.append(next_token(plain_tiny))
    ours = load_tiny(*folders, dtype="bfloat16").engine.next_token_logprobs(PROMPT)
    errors = [relative_error(ours, step) for step in steps]
    assert errors[-1] < 0.1 * min(errors[:-1])


def test_an_adapters_gradient_is_pefts_and_stays_in_float32(load_tiny, plain_tiny):
    examples = [Example.of([*PROMPT[0], last], [20, 21, 22]) for last in (11, 12)]
    network, plain = load_tiny(dtype="bfloat16").network, with_random_adapter(plain_tiny, seed=0, rank=16)
    wrapped = add_updates_in_place(with_random_adapter(network, seed=0, rank=16))
    wrapped.load_state_dict(plain.state_dict())
    torch.cat(target_logprobs(wrapped, examples, target_states(wrapped, examples, 1000))).sum().backward()
    for example in examples:
        plain(torch.tensor([example.context])).logits[0, -3:].log_softmax(-1)[range(3), example.labels].sum().backward()
    ours, expected = (
        torch.cat([w.grad.flatten() for w in n.parameters() if w.requires_grad]) for n in (wrapped, plain)
    )
    assert ours.dtype == torch.float32
    assert relative_error(ours, expected) < 0.08


def test_no_packed_copy_outlives_a_change_of_weights(load_tiny, plain_tiny):
    model = load_tiny(dtype="bfloat16")
    before = model.engine.next_token_logprobs(PROMPT)
    with torch.no_grad():
        for network in (model.network, plain_tiny):
            network.model.layers[0].self_attn.v_proj.weight.neg_()
    expected = next_token(plain_tiny)
    assert relative_error(model.engine.next_token_logprobs(PROMPT), expected) < 0.1 * relative_error(before, expected)
