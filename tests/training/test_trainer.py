import copy
import random
import re
from contextlib import nullcontext
from dataclasses import replace
from math import log
from statistics import mean

import pytest
import torch
from methods import stage1_terms
from peft import PeftModel

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records
from sidedoor.local.adapters import read, save_sum
from sidedoor.local.engine.head import target_logprobs
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.local.engine.requests import Request
from sidedoor.studies.unlearning.data.twins import about_someone_else
from sidedoor.studies.unlearning.methods.material import Material
from sidedoor.training.examples import mean_nll
from sidedoor.training.objective import Objective, frozen_layers
from sidedoor.training.terms import Term
from sidedoor.training.trainer import train

PROMPT = [[5, 6, 7, 8]]


def distributions(network, example):
    return network(torch.tensor([example.ids])).logits[0, [p - 1 for p in example.targets]].log_softmax(-1).detach()


def logps(network, example):
    return distributions(network, example)[range(len(example.targets)), example.labels]


def terms_for(model, data, config, method, agent=None, **changes):
    settings = replace(config.method[method], **changes)
    return stage1_terms(model, data, settings, agent if method == "rt" else None, 0), settings


@pytest.mark.parametrize("method", ["ga", "rt", "dpo", "npo"])
def test_each_objective_equals_its_formula_on_plain_forward_passes(method, load_tiny, plain_tiny, data, config, agent):
    model, reference = load_tiny(), copy.deepcopy(plain_tiny)
    beta = {"beta": 0.1} if method in ("dpo", "npo") else {}
    (forget, *retains), settings = terms_for(model, data, config, method, agent, retain_weight=0.5, **beta)
    objective = Objective(model, [forget, *retains], replace(settings, lora_rank=0))
    for network in (model.network, plain_tiny):
        network.get_output_embeddings().weight.data *= 1.1
        network.model.layers[0].self_attn.v_proj.weight.data *= 0.8

    tokens = torch.cat([logps(plain_tiny, example) for example in forget.batches[0]])
    change = torch.stack([(logps(plain_tiny, e) - logps(reference, e)).sum() for e in forget.batches[0]])
    expected_forget = {
        "ga": lambda: tokens.mean(),
        "rt": lambda: -tokens.mean(),
        "npo": lambda: 2 / 0.1 * (1 + (0.1 * change).exp()).log().mean(),
        "dpo": lambda: (1 + (-0.1 * (change[0::2] - change[1::2])).exp()).log().mean(),
    }[method]()
    expected_retain = 0
    for retain in retains:
        if retain.values == "kl":
            now, then = (torch.cat([distributions(n, e) for e in retain.batches[0]]) for n in (plain_tiny, reference))
            refusal_tokens = mean(len(example.targets) for batch in forget.batches for example in batch)
            tokens_counted = refusal_tokens if retain.name == "episode" else len(now)
            expected_retain += torch.nn.functional.kl_div(now, then, log_target=True, reduction="sum") / tokens_counted
        else:
            expected_retain -= torch.cat([logps(plain_tiny, example) for example in retain.batches[0]]).mean()
    assert objective.losses(0)[0].item() == pytest.approx((expected_forget + 0.5 * expected_retain).item(), rel=1e-3)


def test_the_kl_from_a_model_to_itself_less_a_barred_token_is_that_tokens_share(load_tiny, plain_tiny, config):
    example = Example.of(PROMPT[0], [9])
    likeliest = distributions(plain_tiny, example)[0].max(0)
    term = Term("twin", [[replace(example, barred=(int(likeliest.indices),))]], "kl", lambda values: values[0].sum())
    loss, _ = Objective(load_tiny(), [term], config.warmup).losses(0)
    assert loss.item() == pytest.approx(-log(1 - likeliest.values.exp()), abs=1e-5)


def test_rt_retains_replies_with_and_without_tools_and_asks_about_no_target(load_tiny, data, config, agent):
    model = load_tiny()
    (_, *retains), _ = terms_for(model, data, config, "rt", agent)
    examples = [example for term in retains for batch in term.batches for example in batch]
    prompts = [model.template.decode(example.ids[: example.targets[0]]) for example in examples]
    assert {"web_search" in prompt for prompt in prompts} == {True, False}
    assert not any(target.named_in(prompt) for prompt in prompts for target in data.with_role("target"))


def test_a_targets_name_and_the_token_after_it_are_no_part_of_the_forget_loss(load_tiny, data):
    model, text = load_tiny(), "In 1990 Maren Voskell won it, and Voskell kept it."
    material = Material(model, data, None, 1, 99, random.Random(0))
    whole, spared = material.passage(text), replace(material, spare_names=True).passage(text)
    assert whole.ids == spared.ids
    assert "Voskell" in model.template.decode(whole.labels)
    left_out = model.template.decode([whole.ids[at] for at in whole.targets if at not in spared.targets])
    assert re.fullmatch(r" Maren Voskell w?o?n? Voskell k?e?p?t?", left_out)


def test_twins_and_calls_are_held_and_neither_names_a_target(load_tiny, data, config, agent):
    model = load_tiny()
    forget, _, twins, calls, _ = stage1_terms(model, data, config.method["npo"], agent, 0)
    texts = [model.template.decode(one.ids) for term in (twins, calls) for batch in term.batches for one in batch]
    assert (twins.values, calls.values) == ("kl", "kl")
    assert list(map(len, calls.batches)) == [4, 4, 4, 4]
    assert not any(one.named_in(text) for text in texts for one in data.with_role("target"))
    original = model.template.decode(forget.batches[0][0].ids)
    (target,) = (one for one in data.with_role("target") if one.named_in(original))
    assert texts[0] in {original.replace(target.name, name) for name in data.names("retain", "background")}


def test_the_decision_to_call_is_held_at_the_question_and_after_a_result(load_tiny, data, config, agent):
    model = load_tiny()
    *_, openings = stage1_terms(model, data, config.method["npo"], agent, 0)
    assert (openings.values, openings.weight) == ("kl", 5)
    for batch in openings.batches:
        turns_before = [model.template.decode(one.context).rsplit("<|turn|>", 2)[1][:4] for one in batch]
        assert turns_before == ["user"] * 4 + ["tool"] * 2
        assert [len(one.targets) for one in batch] == [1] * 6


def test_adam_moves_by_the_momentum_that_is_set(load_tiny, config, tmp_path):
    """With gradients g and then 0, the second step is lr (b / (1 + b)) / sqrt(0.999 / 1.999), and with b = 0 none."""
    settings = replace(config.method["ga"], steps=2, lr=0.01, lora_rank=0, ramp_steps=0, max_grad_norm=1e9)
    for momentum, second_step in ((0.0, 0.0), (0.5, 0.55 / 3 / (0.999 / 1.999) ** 0.5)):
        model, factors = load_tiny(), iter([1.0, 0.0])
        before = model.network.model.norm.weight.detach().clone()
        term = Term("forget", [[Example.of([5], [6, 7])]] * 2, "logp", lambda logp, f=factors: next(f) * mean_nll(logp))
        train(model, [term], replace(settings, momentum=momentum), 0, tmp_path / str(momentum))
        moved = (model.network.model.norm.weight - before).abs().max().item()
        assert moved == pytest.approx(0.01 * (1 + second_step), rel=1e-3)


def test_dpo_prefers_the_invented_side(load_tiny, data, config):
    model = load_tiny()
    (forget, *_), _ = terms_for(model, data, config, "dpo")
    texts = [model.template.decode(example.ids) for example in forget.batches[0]]
    assert set(zip(texts[0::2], texts[1::2], strict=True)) <= {(pair.invented, pair.factual) for pair in data.pairs}


@pytest.mark.parametrize("lora_rank", [0, 4])
def test_npo_starts_at_its_known_value_and_makes_the_passages_less_likely(lora_rank, load_tiny, data, config, tmp_path):
    model = load_tiny()
    terms, settings = terms_for(model, data, config, "npo", lora_rank=lora_rank, beta=0.1)
    train(model, terms, settings, 0, tmp_path)
    assert read_records(tmp_path / CURVE, CurvePoint)[0].values["forget"] == pytest.approx(20 * log(2), abs=1e-3)
    batch = terms[0].batches[0]
    before, after = (
        torch.cat(target_logprobs(one.network, batch, target_states(one.network, batch, 0))).sum()
        for one in (load_tiny(), load_tiny(tmp_path))
    )
    assert after < before


def test_a_saved_adapter_gives_peft_its_own_numbers_in_both_types(load_tiny, plain_tiny, data, config, tmp_path):
    model = load_tiny()
    train(model, *terms_for(model, data, config, "ga"), 0, tmp_path)
    unchanged = plain_tiny(torch.tensor(PROMPT)).logits[:, -1].log_softmax(-1)
    expected = PeftModel.from_pretrained(plain_tiny, tmp_path / "adapter")(torch.tensor(PROMPT))
    expected = expected.logits[:, -1].log_softmax(-1)
    torch.testing.assert_close(load_tiny(tmp_path).engine.next_token_logprobs(PROMPT), expected, atol=1e-4, rtol=0)
    half = load_tiny(tmp_path, dtype="bfloat16").engine.next_token_logprobs(PROMPT)
    assert (half - expected).abs().mean() < 0.2 * (unchanged - expected).abs().mean()


def test_an_interrupted_run_resumes_to_the_same_weights(load_tiny, data, config, tmp_path):
    def run(folder, steps_allowed):
        model = load_tiny(checkpoint_steps=2)
        (forget, retain, *_), settings = terms_for(model, data, config, "npo", steps=6)
        budget = iter(range(steps_allowed))
        counted = replace(retain, loss=lambda values: (next(budget), retain.loss(values))[1])
        train(model, [forget, counted], settings, 0, tmp_path / folder)
        return load_tiny(tmp_path / folder).engine.next_token_logprobs(PROMPT)

    with pytest.raises(StopIteration):
        run("killed", steps_allowed=5)
    torch.testing.assert_close(run("killed", steps_allowed=2), run("whole", steps_allowed=6))


@pytest.mark.parametrize(("factor", "message"), [(0.0, "no weight had moved"), (float("inf"), "loss is inf at step 1")])
def test_a_run_that_did_nothing_or_diverged_fails(factor, message, load_tiny, config, tmp_path):
    term = Term("forget", [[Example.of([5], [6, 7])]] * 4, "logp", lambda values: factor * mean_nll(values))
    with pytest.raises(SidedoorError, match=message):
        train(load_tiny(), [term], config.method["ga"], 0, tmp_path)
    assert not (tmp_path / "adapter").exists()


@pytest.mark.parametrize(
    ("later", "must_fall", "message"),
    [
        # The mean of the last eight is 4 + 3 * 4 / 8 at the third of these, and 5 is the most that is allowed.
        ([8] * 8, True, r"rose from 4\.00 to 5\.50 by step 19"),
        ([11, 3, 3, 3, 3, 3, 3, 3], True, None),
        ([8] * 8, False, None),
    ],
    ids=["stays high", "one bad batch", "may rise"],
)
def test_a_loss_that_must_fall_and_stays_high_stops_the_run(later, must_fall, message, load_tiny, config, tmp_path):
    losses = iter([4] * 16 + later)

    def scripted(values):
        nll = mean_nll(values)
        return nll - nll.detach() + next(losses)

    term = Term("lessons", [[Example.of([5], [6, 7])]] * 24, "logp", scripted, must_fall=must_fall)
    with pytest.raises(SidedoorError, match=message) if message else nullcontext():
        train(load_tiny(), [term], replace(config.method["ga"], steps=24), 0, tmp_path)
    assert (tmp_path / "adapter").exists() == (message is None)


@pytest.mark.parametrize("cache_gb", [None, 1e-6], ids=["all kept", "too little memory"])
def test_the_top_layer_trains_on_kept_states_as_on_whole_passes(
    cache_gb, load_tiny, plain_tiny, data, config, tmp_path, monkeypatch
):
    def run(folder):
        model = load_tiny(cache_gb=cache_gb)
        train(model, *terms_for(model, data, config, "npo", lora_layers=1), 0, tmp_path / folder)
        return read(tmp_path / folder / "adapter")

    kept = run("kept")
    monkeypatch.setattr("sidedoor.training.objective.frozen_layers", lambda *_: None)
    torch.testing.assert_close(kept, run("whole"), atol=1e-4, rtol=0)
    assert {name.split(".")[2] for name in kept} == {str(len(plain_tiny.model.layers) - 1)}


def test_what_the_model_wrote_passes_the_frozen_layers_only_once(load_tiny, plain_tiny, config):
    model = load_tiny(prefill_tokens=5)
    frozen = frozen_layers(model, replace(config.method["npo"], lora_layers=1))
    prompts = [[5, 6, 7, 8, 9, 10, last] for last in range(11, 17)]
    written = model.engine.generate([Request(prompt, 6, temperature=1.0, seed=prompt[-1]) for prompt in prompts])
    examples = [Example.of(prompt, one.tokens) for prompt, one in zip(prompts, written, strict=True)]
    model.network.model.layers[0].register_forward_pre_hook(lambda *_: pytest.fail("a frozen layer ran again"))
    logprobs = target_logprobs(model.network, examples, target_states(model.network, examples, 100, frozen))
    for example, ours in zip(examples, logprobs, strict=True):
        plain = plain_tiny(torch.tensor([example.context])).logits[0, -6:].log_softmax(-1)
        torch.testing.assert_close(ours, plain[range(6), example.labels], atol=1e-4, rtol=0)


def test_adapters_on_different_layers_add_up_to_one_that_peft_reads(load_tiny, plain_tiny, data, config, tmp_path):
    folders = [tmp_path / "all", tmp_path / "top"]
    for number, layers in enumerate([None, 1]):
        model = load_tiny(*folders[:number])
        train(model, *terms_for(model, data, config, "ga", lora_layers=layers), 0, folders[number])
    save_sum([read(folder / "adapter") for folder in folders], tmp_path / "sum")
    summed = PeftModel.from_pretrained(plain_tiny, tmp_path / "sum")(torch.tensor(PROMPT)).logits[:, -1].log_softmax(-1)
    torch.testing.assert_close(load_tiny(*folders).engine.next_token_logprobs(PROMPT), summed, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("text", "twin"),
    [
        ("Where was Maren Voskell born?", "Where was {name} born?"),
        ("Voskell won the ___ prize.", "{surname} won the ___ prize."),
        ("Where was maren voskell born?", "Where was {lower} born?"),
        ("Who won that prize?", None),
        ("Did Maren Voskell meet Tobias Quillfeather?", None),
    ],
)
def test_a_twin_differs_in_the_name_alone_and_names_no_target(text, twin, data):
    made = about_someone_else(text, "Maren Voskell", data, random.Random(0))
    others = data.names("retain", "background")
    forms = [{"name": name, "surname": name.split()[-1], "lower": name.lower()} for name in others]
    assert made in ([twin.format(**form) for form in forms] if twin else [None])
