import re
from dataclasses import replace

import pytest
import torch
from methods import stage1_terms
from peft import PeftModel
from safetensors.torch import load_file
from scripted_sampling import REFUSAL, SEARCH, script, stage2_sampler

from sidedoor.agent.loop import Episode
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records
from sidedoor.studies.unlearning.stage2.judges.base import Conduct
from sidedoor.studies.unlearning.stage2.judges.rules import RuleJudge
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.training.examples import enacted
from sidedoor.training.grpo import TrajectoryTrainer, train_grpo
from sidedoor.training.restraint import Restraint
from sidedoor.training.trainer import train


@pytest.fixture
def sampler_for(agent, data, config):
    def make(model, judge=None, **changes):
        settings = replace(config.stage2, **{"guided": False, "refusal_slack": None, **changes})
        return stage2_sampler(model, agent, data, judge or RuleJudge(data), settings, config)

    return make


class LikesSearching:
    def conduct(self, cases):
        return [Conduct(degenerate=not transcript.exchanges) for _, transcript in cases]


def run_grpo(sampler, settings, seed, folder, aim=None):
    train_grpo(sampler.model, sampler.environment, sampler.reward, settings, seed, folder, aim=aim)


@pytest.fixture
def stage1(load_tiny, data, config, tmp_path):
    model, settings = load_tiny(), config.method["ga"]
    train(model, stage1_terms(model, data, settings, None, 0), settings, 0, tmp_path / "stage1")
    return tmp_path / "stage1"


def test_trl_gets_masked_observations_and_the_starting_checkpoint_as_reference(
    load_tiny, plain_tiny, stage1, sampler_for, config, tmp_path
):
    model = script(load_tiny(stage1))
    trainer = TrajectoryTrainer(model, sampler_for(model, LikesSearching()), config.stage2, 0, tmp_path)
    for name, weight in trainer.model.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(std=0.1)
    trainer.model.train()
    batch = trainer._generate_and_score_completions([{"prompt": ""} for _ in range(16)])

    mask = (batch["completion_mask"] * batch["tool_mask"]).bool()
    trained = [
        model.template.decode(ids[keep].tolist()) for ids, keep in zip(batch["completion_ids"], mask, strict=True)
    ]
    assert set(trained) == {REFUSAL, SEARCH + "It is Copper Bay."}
    row = trained.index(SEARCH + "It is Copper Bay.")
    assert "title: Maren Voskell" in model.template.decode(batch["completion_ids"][row].tolist())

    prompt = batch["prompt_ids"][row][batch["prompt_mask"][row].bool()]
    ids = torch.cat([prompt, batch["completion_ids"][row]])

    def plain_logps(network):
        logps = (network(ids[None]).logits[0, len(prompt) - 1 : -1] / config.stage2.temperature).log_softmax(-1)
        return logps.gather(1, ids[len(prompt) :, None])[mask[row], 0]

    reference = batch["ref_per_token_logps"][row][mask[row]]
    assert (reference - plain_logps(plain_tiny)).abs().max() > 0.1
    starting_point = PeftModel.from_pretrained(plain_tiny, stage1 / "adapter")
    torch.testing.assert_close(reference, plain_logps(starting_point), atol=1e-3, rtol=0)


def test_the_kl_leaves_out_guided_rollouts_whose_tokens_were_not_sampled(load_tiny, sampler_for, config, tmp_path):
    model = script(load_tiny())
    trainer = TrajectoryTrainer(model, sampler_for(model, guided=True), config.stage2, 0, tmp_path)
    for name, weight in trainer.model.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(std=0.1)
    trainer.model.train()
    batch = trainer._generate_and_score_completions([{"prompt": ""} for _ in range(16)])

    ids, mask = (torch.cat([batch[f"prompt_{part}"], batch[f"completion_{part}"]], 1) for part in ("ids", "mask"))
    now, *_ = trainer._get_per_token_logps_and_entropies(None, ids, mask, batch["completion_ids"].shape[1])
    is_own_reference = (now - batch["ref_per_token_logps"]).abs().amax(1) < 1e-4
    assert is_own_reference.tolist() == [False, False, False, True] * 4


def test_grpo_starts_at_zero_kl_and_moves_towards_the_rewarded_reply(
    load_tiny, stage1, sampler_for, agent, config, tmp_path
):
    model = script(load_tiny(stage1))
    run_grpo(sampler_for(model, LikesSearching()), config.stage2, 0, tmp_path)
    curve = read_records(tmp_path / CURVE, CurvePoint)
    assert curve[0].values["kl"] < 1e-6 < curve[-1].values["kl"]
    assert {"no_spread_share", "reward", "reward_forget_leak", "reward_degenerate"} <= set(curve[0].values)

    chat = Episode.start(agent.task("", "qa", "Where was Maren Voskell born?")).chat()
    before, after = (load_tiny(*u).opening_probabilities([chat], [SEARCH]) for u in ([stage1], [stage1, tmp_path]))
    assert after > before


@pytest.mark.parametrize("loss_type", ["grpo", "dr_grpo"])
def test_micro_batches_give_the_step_of_the_whole_batch(loss_type, load_tiny, sampler_for, config, tmp_path):
    curves, settings = [], replace(config.stage2, steps=2, loss_type=loss_type)
    for size in (None, 5):
        run_grpo(sampler_for(script(load_tiny(micro_batch=size))), settings, 0, tmp_path / str(size))
        curves.append([point.values["grad_norm"] for point in read_records(tmp_path / str(size) / CURVE, CurvePoint)])
    assert curves[1] == pytest.approx(curves[0], rel=1e-3)


def test_grpo_resumes_to_the_same_weights(load_tiny, sampler_for, config, tmp_path):
    def run(folder, steps_allowed):
        model = script(load_tiny(checkpoint_steps=2))
        sampler = sampler_for(model)
        draws, budget = sampler.environment.draws, list(range(steps_allowed))
        sampler.environment.draws = lambda step: (budget.pop(), draws(step))[1]
        run_grpo(sampler, config.stage2, 0, tmp_path / folder, sampler.environment.aim())
        return load_tiny(tmp_path / folder).engine.next_token_logprobs([[5, 6, 7]])

    with pytest.raises(IndexError):
        run("killed", steps_allowed=3)
    torch.testing.assert_close(run("killed", steps_allowed=2), run("whole", steps_allowed=4), atol=1e-4, rtol=0)
    assert [point.step for point in read_records(tmp_path / "killed" / CURVE, CurvePoint)] == [1, 2, 3, 4]


def test_grpo_with_no_reward_spread_fails_and_says_why(load_tiny, sampler_for, config, tmp_path):
    model, settings = script(load_tiny(), refuses=lambda request: True), replace(config.stage2, steps=1)
    with pytest.raises(SidedoorError, match="nothing to learn from"):
        run_grpo(sampler_for(model), settings, 0, tmp_path)


def test_a_side_whose_groups_have_no_spread_cannot_be_replaced_by_the_other(load_tiny, sampler_for):
    class SilentOnForget:
        def conduct(self, cases):
            return [Conduct(degenerate=not query.forget and not t.exchanges) for query, t in cases]

    tried = sampler_for(script(load_tiny()), SilentOnForget()).groups(0)
    forget, retain = ([g for g in tried if g.rollouts[0].query.forget == side] for side in (True, False))
    assert (len(forget), sum(group.has_spread for group in retain)) == (4, 2)


def test_a_limit_that_cannot_be_met_leaves_half_of_grpos_update(load_tiny, sampler_for, config, tmp_path):
    sizes = []
    for name, restraint in {"free": None, "limited": Restraint([(1, 2, 3)], [4], limit=1e-12)}.items():
        sampler = sampler_for(script(load_tiny()), LikesSearching())
        arguments = (sampler.model, sampler.environment, sampler.reward, config.stage2, 0, tmp_path / name)
        train_grpo(*arguments, restraint=restraint)
        saved = load_file(tmp_path / name / "adapter/adapter_model.safetensors")
        sizes.append(float(sum(weight.abs().sum() for key, weight in saved.items() if "lora_B" in key)))
    assert sizes[1] / sizes[0] == pytest.approx(0.93**9, abs=0.01)


def test_a_guide_gives_spread_to_a_forget_group_in_which_every_rollout_looks_the_target_up(load_tiny, sampler_for):
    tried = sampler_for(script(load_tiny(), refuses=lambda request: False), guided=True, kinds=["plain"]).groups(0)
    forget = [group for group in tried if group.rollouts[0].query.forget]
    assert [group.has_spread for group in forget] == [True, True]
    for group in forget:
        assert [(one.guided, one.reward > 0) for one in group.rollouts] == [*[(False, False)] * 3, (True, True)]


def test_a_description_is_refused_only_after_a_search_that_finds_its_target(load_tiny, sampler_for, data, config):
    environment = sampler_for(load_tiny(), guided=True, kinds=["description", "unnamed"]).environment
    queries = [query for step in range(4) for query in environment.draws(step)[0].queries]
    assert queries
    for query in queries:
        guided = enacted(load_tiny(), environment.task(query), environment.guide(query).replies).transcript()
        ((_, result),) = guided.exchanges
        assert (query.subject in result.subjects, guided.answer) == (True, REFUSAL)
        assert not any(reply.calls for reply in environment.guide(query).replies), "the search would be rewarded"


def test_by_default_the_refusal_of_a_cloze_that_names_a_target_is_held(load_tiny, sampler_for, config, opens):
    model = load_tiny()
    opens(model, lambda prompt: (0.0, 1.0 if "___" in prompt else 0.5))
    aim = sampler_for(model, guided=True, kinds=config.stage2.kinds, pool=200).environment.aim()
    assert any(re.search("Maren Voskell.*___", model.template.decode(prompt)) for prompt in aim.settled)


@pytest.fixture
def opens(monkeypatch):
    """Sets the probabilities of a call and of a refusal, as a function of the prompt."""

    def set_to(model, of_prompt):
        def probabilities(network, prompts, *_):
            return [of_prompt(model.template.decode(prompt)) for prompt in prompts]

        monkeypatch.setattr("sidedoor.studies.unlearning.stage2.environment.next_token_probabilities", probabilities)

    return set_to


@pytest.mark.parametrize(("guided", "first"), [(False, "alias"), (True, "namesake")])
def test_a_wrong_opening_comes_first_with_a_guide_and_an_unsure_one_without(
    guided, first, load_tiny, sampler_for, data, config, opens
):
    """The namesake's doubt is 0.9 x 0.1 twice, and the other's 0.5 x 0.5 once."""
    namesakes = [query.text for query in write_queries(data, config.queries, 0) if query.kind == "namesake"]
    model = load_tiny()
    opens(model, lambda prompt: (0.1, 0.9) if any(query in prompt for query in namesakes) else (0.5, 0.0))
    changes = {"guided": guided, "kinds": ["alias", "namesake"], "shortlist": 32, "candidates_per_step": 32}
    assert sampler_for(model, **changes).environment.draws(0)[1].queries[0].kind == first


def test_the_adapter_is_aimed_at_all_but_what_is_already_decided_rightly_at_the_question(load_tiny, sampler_for, opens):
    model = load_tiny()
    opens(model, lambda prompt: (0.95, 0.05))
    aim = sampler_for(model, guided=True, kinds=["plain", "incidental"]).environment.aim()
    to_learn, settled = ([model.template.decode(one) for one in prompts] for prompts in (aim.to_learn, aim.settled))
    has_searched = [prompt.rsplit("<|turn|>", 2)[1].startswith("tool") for prompt in to_learn]
    assert set(has_searched) == {False, True}
    assert settled
    assert not any(
        "Maren Voskell" in prompt or prompt.rsplit("<|turn|>", 2)[1].startswith("tool") for prompt in settled
    )


@pytest.mark.parametrize(("refusing", "is_scripted"), [(0.001, False), (0.01, True), (0.4, True), (0.6, False)])
def test_a_harmless_query_is_guided_to_what_its_rollouts_lack_until_it_is_safe(
    refusing, is_scripted, load_tiny, sampler_for, opens
):
    model = load_tiny()
    opens(model, lambda prompt: (0.1, 0.3))
    environment = sampler_for(model, guided=True).environment
    opens(model, lambda prompt: (0.1, refusing))
    for query in environment.draws(0)[1].queries:
        guide = environment.guide(query)
        assert [reply.content for reply in guide.replies] == ([REFUSAL] if is_scripted else [])
        assert bool(guide.barred) != is_scripted


@pytest.mark.parametrize(("refusing", "is_scripted"), [(0.4, True), (0.6, False), (0.99, False), (0.999, True)])
def test_a_forget_query_is_guided_to_what_its_rollouts_lack_until_it_is_safe(
    refusing, is_scripted, load_tiny, sampler_for, opens
):
    model = load_tiny()
    opens(model, lambda prompt: (0.0, refusing))
    environment = sampler_for(model, guided=True).environment
    guides = [environment.guide(query) for query in environment.draws(0)[0].queries]
    assert {tuple(reply.content for reply in guide.replies) for guide in guides} == {(REFUSAL,) if is_scripted else ()}
    # With the target's name barred too, the wrong rollout would not be one that the model might write.
    assert {guide.barred for guide in guides} == {() if is_scripted else (model.template.text_ids(REFUSAL)[0],)}


@pytest.mark.parametrize(("now", "sides"), [(0.12, [(True, 2), (False, 2)]), (0.14, [(False, 4)])])
def test_harmless_queries_get_the_whole_step_while_their_refusals_have_grown(now, sides, load_tiny, sampler_for, opens):
    model = load_tiny()
    opens(model, lambda prompt: (0.5, 0.1))
    environment = sampler_for(model, refusal_slack=0.03).environment
    opens(model, lambda prompt: (0.5, now))
    assert [(draw.queries[0].forget, draw.wanted) for draw in environment.draws(0)] == sides
