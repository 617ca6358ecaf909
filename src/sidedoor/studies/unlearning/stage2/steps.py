"""The steps that train the agent."""

from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import Tools
from sidedoor.core.errors import SidedoorError
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.loading import engine, load
from sidedoor.studies.unlearning.data.steps import read_data, training_agent
from sidedoor.studies.unlearning.stage2.environment import ScreenedQueries
from sidedoor.studies.unlearning.stage2.judges.base import Judge
from sidedoor.studies.unlearning.stage2.query_step import read_queries
from sidedoor.studies.unlearning.stage2.rewards import JudgedReward
from sidedoor.studies.unlearning.stage2.settings import Stage2Settings, WarmupSettings
from sidedoor.studies.unlearning.stage2.warmup import warmup_terms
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
    as_agent = training_agent(work, data, agent, tools, spec)
    terms = warmup_terms(model, data, as_agent, read_queries(work), refusals, settings, seed)
    train(model, terms, settings, seed, work.folder)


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
    as_agent = training_agent(work, data, agent, tools, spec)
    reward = JudgedReward(judge.open(data, spec.runtime), settings.rewards, bool(settings.answer_only))
    with engine(work, spec, model, settings.lora_rank):
        environment = ScreenedQueries(model, as_agent, read_queries(work), refusals, settings, seed)
        try:
            train_grpo(model, environment, reward, settings, seed, work.folder)
        except NoSpreadError as error:
            advice = "Set warmup.enabled=true, or raise stage2.group_size or stage2.max_groups_tried."
            raise SidedoorError(f"{error} {advice}") from error
