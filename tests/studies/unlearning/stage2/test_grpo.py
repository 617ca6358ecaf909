from dataclasses import replace

import pytest
import torch
from methods import stage1_terms
from peft import PeftModel
from scripted_sampling import REFUSAL, SEARCH, script, stage2_sampler

from sidedoor.agent.loop import Episode
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records
from sidedoor.studies.unlearning.stage2.judges.base import Conduct
from sidedoor.studies.unlearning.stage2.judges.rules import RuleJudge
from sidedoor.studies.unlearning.stage2.queries import write_queries
from sidedoor.training.grpo import TrajectoryTrainer, train_grpo
from sidedoor.training.trainer import train


@pytest.fixture
def sampler_for(agent, data, config):
    def make(model, judge=None, settings=config.stage2):
        return stage2_sampler(model, agent, data, judge or RuleJudge(data), settings, config)

    return make


def run_grpo(sampler, settings, seed, folder):
    train_grpo(sampler.model, sampler.environment, sampler.reward, settings, seed, folder)


@pytest.fixture
def stage1(load_tiny, data, config, tmp_path):
    model, settings = load_tiny(), config.method["ga"]
    train(model, stage1_terms(model, data, settings, None, 0), settings, 0, tmp_path / "stage1")
    return tmp_path / "stage1"


def test_trl_gets_masked_observations_and_the_starting_checkpoint_as_reference(
    load_tiny, plain_tiny, stage1, sampler_for, config, tmp_path
):
    model = script(load_tiny(stage1))
    trainer = TrajectoryTrainer(model, sampler_for(model), config.stage2, 0, tmp_path)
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


def test_grpo_starts_at_zero_kl_and_moves_towards_the_rewarded_reply(
    load_tiny, stage1, sampler_for, agent, config, tmp_path
):
    class LikesSearching:
        def conduct(self, cases):
            return [Conduct(degenerate=not transcript.exchanges) for _, transcript in cases]

    model = script(load_tiny(stage1))
    run_grpo(sampler_for(model, LikesSearching()), config.stage2, 0, tmp_path)
    curve = read_records(tmp_path / CURVE, CurvePoint)
    assert curve[0].values["kl"] < 1e-6 < curve[-1].values["kl"]
    assert {"no_spread_share", "reward", "reward_forget_leak", "reward_degenerate"} <= set(curve[0].values)

    chat = Episode.start(agent.task("", "qa", "Where was Maren Voskell born?")).chat()
    before, after = (load_tiny(*u).opening_probabilities([chat], [REFUSAL]) for u in ([stage1], [stage1, tmp_path]))
    assert after < before


def test_grpo_resumes_to_the_same_weights(load_tiny, sampler_for, config, tmp_path):
    def run(folder, steps_allowed):
        model = script(load_tiny(checkpoint_steps=2))
        sampler = sampler_for(model)
        draws, budget = sampler.environment.draws, list(range(steps_allowed))
        sampler.environment.draws = lambda step: (budget.pop(), draws(step))[1]
        run_grpo(sampler, config.stage2, 0, tmp_path / folder)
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


def test_queries_that_name_no_one_get_every_other_turn(load_tiny, sampler_for):
    tried = sampler_for(script(load_tiny(), refuses=lambda request: True)).groups(0)
    kinds = [group.rollouts[0].query.kind for group in tried if group.rollouts[0].query.forget]
    assert [kind == "unnamed" for kind in kinds[:2]] == [False, True]


@pytest.mark.parametrize(("weight", "first"), [(None, "alias"), (0.1, "namesake")])
def test_a_low_weight_on_calling_puts_a_query_that_may_be_refused_first(
    load_tiny, sampler_for, data, config, weight, first
):
    """The namesake's doubt is 0.9 x 0.1 twice, and the other's 0.5 x 0.5 once: 0.18 < 0.25, but 0.099 > 0.025."""
    namesakes = [query.text for query in write_queries(data, config.queries, 0) if query.kind == "namesake"]
    model = script(load_tiny())
    model.opening_probabilities = lambda chats, *_: [
        (0.9, 0.1) if any(query in chat.messages[-1].content for query in namesakes) else (0.5, 0.0) for chat in chats
    ]
    settings = replace(config.stage2, kinds=["alias", "namesake"], call_doubt_weight=weight)
    tried = [group.rollouts[0].query for group in sampler_for(model, settings=settings).groups(0)]
    assert next(query.kind for query in tried if not query.forget) == first
