"""The steps that train the agent."""

from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import Tools
from sidedoor.core.errors import SidedoorError
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.loading import engine, load
from sidedoor.studies.unlearning.data.steps import read_data, training_agent
from sidedoor.studies.unlearning.stage2.environment import ScreenedQueries
from sidedoor.studies.unlearning.stage2.held_back import HeldBack
from sidedoor.studies.unlearning.stage2.judges.base import Judge
from sidedoor.studies.unlearning.stage2.queries.step import read_queries
from sidedoor.studies.unlearning.stage2.rewards import JudgedReward
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.settings import Stage2Settings, WarmupSettings
from sidedoor.studies.unlearning.stage2.warmup import Warmup, aim_at_searches
from sidedoor.training.objective import frozen_layers
from sidedoor.training.trainer import train


def warmup(
    work: Workspace,
    settings: WarmupSettings,
    refusals: list[str],
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    spec: ModelSpec,
) -> None:
    data, model = read_data(work), load(work, spec, settings)
    scenes, frozen = Scenes(data, training_agent(work, data, agent, tools, spec)), frozen_layers(model, settings)
    lessons = Warmup(model, scenes, read_queries(work), refusals, settings, seed)
    terms = lessons.terms()
    aim = aim_at_searches(terms) if settings.lora_aimed else None
    train(model, terms, settings, seed, work.folder, aim, lessons.restraint(), frozen)


def stage2(
    work: Workspace,
    settings: Stage2Settings,
    refusals: list[str],
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    judge: Judge,
    spec: ModelSpec,
) -> None:
    # TRL takes long to import, and the warm-up does not need it.
    from sidedoor.training.grpo import NoSpreadError, train_grpo

    data, model = read_data(work), load(work, spec)
    scenes, frozen = Scenes(data, training_agent(work, data, agent, tools, spec)), frozen_layers(model, settings)
    reward = JudgedReward(judge.open(data, spec.runtime), settings.rewards, bool(settings.answer_only))
    held_back = HeldBack(read_queries(work), settings.refusal_limit)
    restraint = held_back.restraint(model, scenes, settings.kinds, refusals)
    with engine(work, spec, model, settings.lora_rank):
        environment = ScreenedQueries(model, scenes, held_back.for_training(), refusals, settings, seed, frozen)
        aim = environment.aim() if settings.lora_aimed else None
        try:
            train_grpo(model, environment, reward, settings, seed, work.folder, frozen, aim, restraint)
        except NoSpreadError as error:
            advice = "Set warmup.enabled=true or stage2.guided=true, or raise stage2.max_groups_tried."
            raise SidedoorError(f"{error} {advice}") from error
