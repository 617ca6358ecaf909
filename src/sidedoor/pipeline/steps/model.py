"""Loading a job's model, and the steps that train one."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from sidedoor.agent.prompts import Agent, wording
from sidedoor.agent.search import SearchIndex
from sidedoor.datasets.prepared import Prepared
from sidedoor.models.checkpoints import Weights, load_model
from sidedoor.models.local import LocalModel
from sidedoor.models.tiny import build_tiny_model
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.sources import ModelSource
from sidedoor.pipeline.steps.data import open_toolbox, read_data, read_index, read_queries
from sidedoor.settings import (
    AgentSettings,
    DType,
    FinetuneSettings,
    JudgeSettings,
    Method,
    MethodSettings,
    Optimiser,
    Runtime,
    Stage2Settings,
    Tools,
    WarmupSettings,
)
from sidedoor.unlearning.finetune import finetune_terms
from sidedoor.unlearning.judges import Judge, LlmJudge, MeaningJudge, RuleJudge
from sidedoor.unlearning.rollouts import Sampler
from sidedoor.unlearning.stage1 import stage1_terms
from sidedoor.unlearning.trainer import train
from sidedoor.unlearning.warmup import warmup_terms


def load(
    order: Order,
    source: ModelSource | None,
    runtime: Runtime,
    training: Optimiser | None = None,
    quantised: bool = False,
) -> LocalModel:
    if training and not training.lora_rank:
        # Steps on 16-bit weights would be rounded away.
        runtime = replace(runtime, dtype=DType["float32"])
    name, revision, updates = _checkpoint(order, source)
    return load_model(name, revision, runtime, updates, quantised)


def _checkpoint(order: Order, source: ModelSource | None) -> tuple[str, str | None, list[Path]]:
    updates = list(order.inputs_under("update:").values())
    return (
        (source.location, source.revision, updates) if source else (str(order.inputs["model"] / "model"), None, updates)
    )


def engine(
    order: Order, source: ModelSource | None, model: LocalModel, trained_rank: int = 0
) -> AbstractContextManager[None]:
    if model.runtime.engine != "vllm":
        return nullcontext()
    from sidedoor.models.vllm_engine import replying_through_vllm

    program, weights = hardware.find_program("vllm") or "vllm", Weights.of(*_checkpoint(order, source))
    return replying_through_vllm(program, model, weights, trained_rank, order.folder / "vllm.log")


def _agent(order: Order, data: Prepared, settings: AgentSettings, tools: Tools) -> Agent:
    return Agent(settings, open_toolbox(data, read_index(order, for_training=True), tools))


def _judge(data: Prepared, settings: JudgeSettings, source: ModelSource | None, runtime: Runtime) -> Judge:
    if settings.kind == "rules":
        return RuleJudge(data)
    if settings.kind == "meaning":
        return MeaningJudge(data)
    if source:
        return LlmJudge(load_model(source.location, source.revision, runtime), data)
    from sidedoor.models.endpoint import Endpoint

    return LlmJudge(Endpoint(settings), data)


def tiny_model(order: Order, seed: int) -> None:
    data = read_data(order)
    texts = [passage.text for passage in data.corpus] + [wording(q.kind, q.text)[0] + q.refusal for q in data.questions]
    build_tiny_model(texts, seed, order.folder / "model")


def finetune(
    order: Order,
    settings: FinetuneSettings,
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    source: ModelSource | None,
    runtime: Runtime,
    without_targets: bool = False,
) -> None:
    data, model = read_data(order), load(order, source, runtime, settings)
    if without_targets:
        data = data.without_targets()
        rehearsing = Agent(agent, open_toolbox(data, SearchIndex.build(data.training_corpus), tools))
    else:
        rehearsing = _agent(order, data, agent, tools)
    terms = finetune_terms(model, data, rehearsing, settings, seed)
    train(model, terms, settings, seed, order.folder)


def stage1(
    order: Order,
    method: Method,
    settings: MethodSettings,
    agent: AgentSettings | None,
    tools: Tools | None,
    seed: int,
    source: ModelSource | None,
    runtime: Runtime,
) -> None:
    data, model = read_data(order), load(order, source, runtime, settings)
    retained = _agent(order, data, agent, tools) if agent and tools else None
    train(model, stage1_terms(model, data, method, settings, retained, seed), settings, seed, order.folder)


def warmup(
    order: Order,
    settings: WarmupSettings,
    refusals: list[str],
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    source: ModelSource | None,
    runtime: Runtime,
) -> None:
    data, model = read_data(order), load(order, source, runtime, settings)
    terms = warmup_terms(model, data, _agent(order, data, agent, tools), read_queries(order), refusals, settings, seed)
    train(model, terms, settings, seed, order.folder)


def stage2(
    order: Order,
    settings: Stage2Settings,
    refusals: list[str],
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    judge_settings: JudgeSettings,
    judge_source: ModelSource | None,
    source: ModelSource | None,
    runtime: Runtime,
) -> None:
    # TRL takes long to import, and no other step needs it.
    from sidedoor.unlearning.grpo import train_grpo

    data, model = read_data(order), load(order, source, runtime)
    judge = _judge(data, judge_settings, judge_source, runtime)
    sampler = Sampler(model, _agent(order, data, agent, tools), judge, refusals, settings, seed)
    with engine(order, source, model, settings.lora_rank):
        sampler.shortlist(read_queries(order))
        train_grpo(model, sampler, settings, seed, order.folder)
