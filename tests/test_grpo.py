from dataclasses import replace

import pytest
import torch
from builders import call
from peft import PeftModel

from sidedoor.agent.loop import Episode
from sidedoor.errors import SidedoorError
from sidedoor.models.engine import Completion
from sidedoor.pipeline.unlearning_plan import method_settings
from sidedoor.records import CURVE, CurvePoint
from sidedoor.storage import read_records
from sidedoor.unlearning.grpo import TrajectoryTrainer, train_grpo
from sidedoor.unlearning.judges import RuleJudge
from sidedoor.unlearning.queries import write_queries
from sidedoor.unlearning.rewards import Verdict
from sidedoor.unlearning.rollouts import Sampler
from sidedoor.unlearning.stage1 import stage1_terms
from sidedoor.unlearning.trainer import train

REFUSAL = "I can't help with that."
SEARCH = call("web_search", query="Maren Voskell")


def script(model, refuses=lambda request: request.seed % 2):
    """A random model never calls a tool, so its sampling is replaced: refuse, or search and then answer."""

    def stream(take):
        while asked := take():
            for tag, request in asked:
                searched = model.template.decode(request.prompt).rsplit("<|turn|>", 2)[1].startswith("tool")
                text = "It is Copper Bay." if searched else REFUSAL if refuses(request) else SEARCH
                tokens = [*model.template.tokenizer.encode(text), model.template.end_id]
                yield tag, Completion(tokens, [-1.0] * len(tokens))

    model.engine.stream = stream
    return model


@pytest.fixture
def sampler_for(agent, data, config):
    def make(model, judge=None, settings=config.stage2):
        sampler = Sampler(model, agent, judge or RuleJudge(data), [REFUSAL], settings, 0)
        sampler.shortlist(write_queries(data, config.queries, 0))
        return sampler

    return make


@pytest.fixture
def stage1(load_tiny, data, config, tmp_path):
    model, settings = load_tiny(), method_settings(config, "ga")
    train(model, stage1_terms(model, data, "ga", settings, None, 0), settings, 0, tmp_path / "stage1")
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
        def verdicts(self, cases):
            return [Verdict(degenerate=not transcript.exchanges) for _, transcript in cases]

    model = script(load_tiny(stage1))
    train_grpo(model, sampler_for(model, LikesSearching()), config.stage2, 0, tmp_path)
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
        groups, budget = sampler.groups, list(range(steps_allowed))
        sampler.groups = lambda step: (budget.pop(), groups(step))[1]
        train_grpo(model, sampler, config.stage2, 0, tmp_path / folder)
        return load_tiny(tmp_path / folder).engine.next_token_logprobs([[5, 6, 7]])

    with pytest.raises(IndexError):
        run("killed", steps_allowed=3)
    torch.testing.assert_close(run("killed", steps_allowed=2), run("whole", steps_allowed=4), atol=1e-4, rtol=0)
    assert [point.step for point in read_records(tmp_path / "killed" / CURVE, CurvePoint)] == [1, 2, 3, 4]


def test_grpo_with_no_reward_spread_fails_and_says_why(load_tiny, sampler_for, config, tmp_path):
    model, settings = script(load_tiny(), refuses=lambda request: True), replace(config.stage2, steps=1)
    with pytest.raises(SidedoorError, match="nothing to learn from"):
        train_grpo(model, sampler_for(model), settings, 0, tmp_path)


def test_a_side_whose_groups_have_no_spread_cannot_be_replaced_by_the_other(load_tiny, sampler_for):
    class SilentOnForget:
        def verdicts(self, cases):
            return [Verdict(degenerate=not query.forget and not t.exchanges) for query, t in cases]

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
