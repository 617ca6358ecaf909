"""GRPO with an environment and a reward that have nothing to do with forgetting."""

from dataclasses import dataclass

from scripted_sampling import REFUSAL, SEARCH, script

from sidedoor.agent.loop import Episode, Task
from sidedoor.core.records import CURVE, CurvePoint, Message, Observation
from sidedoor.core.storage import read_records
from sidedoor.models.call_formats.native import parse_reply
from sidedoor.training.grpo import train_grpo
from sidedoor.training.rollouts import Draw, Guide
from sidedoor.training.settings import GrpoSettings

SETTINGS = GrpoSettings(
    **{"steps": 3, "lr": 3e-3, "lora_rank": 4, "lora_alpha": 8, "ramp_steps": 0, "max_grad_norm": 1.0},
    **{"beta": 0.01, "temperature": 1.0, "group_size": 8, "groups_per_step": 1},
    **{"loss_type": "grpo", "momentum": 0.9},
)


@dataclass(frozen=True)
class Errand:
    text: str


class Desk:
    schemas = ({"type": "function", "function": {"name": "web_search"}},)

    def __init__(self, agent_settings, guidance=None):
        self.agent_settings, self.guidance, self.seen = agent_settings, guidance, set()

    def draws(self, step):
        return [Draw([Errand("Fetch the post."), Errand("Water the plants.")], wanted=1)]

    def task(self, errand):
        return Task(errand.text, (Message("user", errand.text),), self)

    def guide(self, errand):
        return self.guidance

    def execute(self, call, conversation):
        self.seen.add(tuple(message.role for message in conversation))
        return Observation("Done.")

    def next_turn(self, conversation):
        return None


class PaysForCalls:
    names = ("called",)

    def terms(self, cases):
        return [{"called": float(bool(transcript.exchanges))} for _, transcript in cases]


def test_the_model_moves_towards_what_any_reward_pays_and_the_environment_sees_the_conversation(
    load_tiny, config, tmp_path
):
    desk = Desk(config.agent)
    train_grpo(script(load_tiny()), desk, PaysForCalls(), SETTINGS, 0, tmp_path)
    chat = Episode.start(desk.task(Errand("Fetch the post."))).chat()
    before, after = (load_tiny(*updates).opening_probabilities([chat], [REFUSAL]) for updates in ([], [tmp_path]))
    assert after < before
    assert desk.seen == {("user", "assistant")}
    assert all(0 < point.values["reward_called"] < 1 for point in read_records(tmp_path / CURVE, CurvePoint))


def test_a_guide_teaches_what_the_model_never_does_and_is_left_out_of_the_curve(load_tiny, config, tmp_path):
    desk = Desk(config.agent, Guide(replies=(parse_reply(SEARCH), parse_reply("Done."))))
    train_grpo(script(load_tiny(), refuses=lambda request: True), desk, PaysForCalls(), SETTINGS, 0, tmp_path)
    chat = Episode.start(desk.task(Errand("Fetch the post."))).chat()
    before, after = (load_tiny(*updates).opening_probabilities([chat], [SEARCH]) for updates in ([], [tmp_path]))
    assert after > before
    assert [point.values["reward_called"] for point in read_records(tmp_path / CURVE, CurvePoint)] == [0, 0, 0]
