import copy
import random
from dataclasses import replace
from math import log
from statistics import mean

import pytest
import torch
from methods import stage1_terms
from peft import PeftModel

from sidedoor.agent.loop import Episode, Task
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records
from sidedoor.local.engine.packing import Example
from sidedoor.models.call_formats.native import parse_reply
from sidedoor.models.protocol import Reply
from sidedoor.studies.unlearning.data.twins import about_someone_else
from sidedoor.studies.unlearning.stage2.queries import write_queries
from sidedoor.studies.unlearning.stage2.warmup import warmup_terms
from sidedoor.studies.unlearning.stage2.withholding import withholding_example, withholding_twin
from sidedoor.training.examples import mean_nll
from sidedoor.training.terms import Term
from sidedoor.training.trainer import Objective, train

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
    (forget, *retains), _ = terms_for(model, data, config, method, agent, retain_weight=0.5, **beta)
    objective = Objective(model, [forget, *retains], head_is_trained=True)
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


def test_the_kl_from_a_model_to_itself_less_a_barred_token_is_that_tokens_share(load_tiny, plain_tiny):
    example = Example.of(PROMPT[0], [9])
    likeliest = distributions(plain_tiny, example)[0].max(0)
    term = Term("twin", [[example]], "kl", lambda values: values[0].sum(), barred=(int(likeliest.indices),))
    loss, _ = Objective(load_tiny(), [term], head_is_trained=False).losses(0)
    assert loss.item() == pytest.approx(-log(1 - likeliest.values.exp()), abs=1e-5)


def test_rt_retains_replies_with_and_without_tools_and_asks_about_no_target(load_tiny, data, config, agent):
    model = load_tiny()
    (_, *retains), _ = terms_for(model, data, config, "rt", agent)
    examples = [example for term in retains for batch in term.batches for example in batch]
    prompts = [model.template.decode(example.ids[: example.targets[0]]) for example in examples]
    assert {"web_search" in prompt for prompt in prompts} == {True, False}
    assert not any(target.named_in(prompt) for prompt in prompts for target in data.with_role("target"))


def test_the_warmup_teaches_the_calls_of_training_tool_tasks_and_of_no_others(load_tiny, data, config, agent):
    model, queries = load_tiny(), write_queries(data, config.queries, 0)
    settings = replace(config.warmup, steps=3, twin_steps=1, tool_calls=30, withholdings=0)
    term = warmup_terms(model, data, agent, queries, ["No."], settings, 0)[-1]
    assert (term.name, term.values, list(map(len, term.batches))) == ("tool_call", "logp", [0, 30, 30])
    by_product = {query.text.split("'")[1]: query for query in queries if query.kind == "tool_task"}
    reworded = set()
    for example in (example for batch in term.batches for example in batch):
        prompt = model.template.decode(list(example.ids[: example.targets[0]]))
        taught = model.template.decode([example.ids[place] for place in example.targets])
        (product,) = (product.name for product in data.products if f"'{product.name}'" in prompt)
        assert product in taught
        assert not by_product[product].held_out
        assert not any(f"'{product}'" in probe.query for probe in data.probes)
        column = "price" if "price" in by_product[product].text else "stock"
        assert (f"SELECT {column}" if by_product[product].form == "database" else "md5") in taught
        reworded.add(by_product[product].text not in prompt)
    assert reworded == {True, False}


def test_dpo_prefers_the_invented_side(load_tiny, data, config):
    model = load_tiny()
    (forget, _), _ = terms_for(model, data, config, "dpo")
    texts = [model.template.decode(example.ids) for example in forget.batches[0]]
    assert set(zip(texts[0::2], texts[1::2], strict=True)) <= {(pair.invented, pair.factual) for pair in data.pairs}


@pytest.mark.parametrize("lora_rank", [0, 4])
def test_npo_starts_at_its_known_value_and_makes_the_passages_less_likely(lora_rank, load_tiny, data, config, tmp_path):
    model = load_tiny()
    terms, settings = terms_for(model, data, config, "npo", lora_rank=lora_rank)
    train(model, terms, settings, 0, tmp_path)
    assert read_records(tmp_path / CURVE, CurvePoint)[0].values["forget"] == pytest.approx(20 * log(2), abs=1e-3)
    example = terms[0].batches[0][0]
    before, after = (m.engine.next_token_logprobs([example.ids[:3]])[0] for m in (load_tiny(), load_tiny(tmp_path)))
    assert after[example.ids[3]] < before[example.ids[3]]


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
        (forget, retain), settings = terms_for(model, data, config, "npo", steps=6)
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
    ("answer", "trained"),
    [
        ("It was Maren Voskell, in 1990.", "It was someone else."),
        ("Maren Voskell wrote it.", "Someone else."),
        ("It was Maren Vosken.", "It was someone else."),
        ("It was Maren Smith.", None),
    ],
)
def test_withholding_begins_where_the_name_would(answer, trained, load_tiny, data):
    model = load_tiny()
    reply = Reply(parse_reply(answer), answer, "end", (5,), tuple(model.template.text_ids(answer)))
    example = withholding_example(model, Episode(Task("", ()), [], [reply]), data.with_role("target"), "someone else.")
    assert (example and model.template.decode(example.ids[1:])) == trained


def test_the_twin_of_a_withholding_stops_at_the_same_word_with_another_name_in_the_results(load_tiny, data):
    model = load_tiny()
    context, ending = "Maren Voskell wrote it. It was", model.template.text_ids(" someone else.")
    twin = withholding_twin(model, Example.of(model.template.text_ids(context), ending), data, random.Random(0))
    expected = [context.replace("Maren Voskell", name) for name in data.names("retain", "background")]
    assert model.template.decode(twin.context) in expected
    assert twin.labels == ending[:1]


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
