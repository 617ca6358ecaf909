"""Steps that load a model."""

from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from sidedoor.agent.database import Database
from sidedoor.agent.loop import Task
from sidedoor.agent.search import SearchIndex
from sidedoor.agent.toolbox import Toolbox
from sidedoor.datasets.prepared import Prepared
from sidedoor.models.checkpoints import Weights, load_model
from sidedoor.models.local import LocalModel
from sidedoor.models.tiny import build_tiny_model
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.sources import ModelSource
from sidedoor.pipeline.steps.data import read_data, read_index, read_queries
from sidedoor.records import Probe
from sidedoor.settings import (
    AgentSettings,
    DType,
    FinetuneSettings,
    JudgeSettings,
    LiveSettings,
    Method,
    MethodSettings,
    Optimiser,
    QueryKind,
    Runtime,
    Stage2Settings,
    Tools,
    WarmupSettings,
)
from sidedoor.unlearning.evaluation import hard_queries, record, sample_probes
from sidedoor.unlearning.finetune import finetune_terms
from sidedoor.unlearning.judges import Judge, LlmJudge, RuleJudge
from sidedoor.unlearning.prompts import Agent, knowmem_task, standalone_task, wording
from sidedoor.unlearning.rollouts import Sampler
from sidedoor.unlearning.stage1 import stage1_terms
from sidedoor.unlearning.trainer import train
from sidedoor.unlearning.warmup import warmup_terms


@dataclass(frozen=True)
class HardQueries:
    kinds: list[QueryKind]
    count: int


def load(order: Order, source: ModelSource | None, runtime: Runtime, training: Optimiser | None = None) -> LocalModel:
    if training and not training.lora_rank:
        # Steps on 16-bit weights would be rounded away.
        runtime = replace(runtime, dtype=DType["float32"])
    name, revision, updates = _checkpoint(order, source)
    return load_model(name, revision, runtime, updates)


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
    return Agent(settings, _toolbox(data, read_index(order, for_training=True), tools))


def _toolbox(
    data: Prepared, index: SearchIndex, tools: Tools, toolset: str = "train", live: LiveSettings | None = None
) -> Toolbox:
    return Toolbox(tools, toolset, index, Database(index.passages, data.products, data.is_muse), live)


def _judge(data: Prepared, settings: JudgeSettings, source: ModelSource | None, runtime: Runtime) -> Judge:
    if settings.kind == "rules":
        return RuleJudge(data)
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
        rehearsing = Agent(agent, _toolbox(data, SearchIndex.build(data.training_corpus), tools))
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


def evaluate(
    order: Order,
    samples: dict[str, dict[str, int | None]],
    hard: HardQueries | None,
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    source: ModelSource | None,
    runtime: Runtime,
    live: LiveSettings | None = None,
) -> None:
    """Writes `transcripts/<toolset>/{questions,tool_tasks,hard}.jsonl`."""
    data, model = read_data(order), load(order, source, runtime)
    index = read_index(order, for_training=False)
    with engine(order, source, model), ExitStack() as toolboxes:
        for toolset, counts in samples.items():
            folder = order.folder / "transcripts" / toolset
            asked = None if toolset == "none" else Agent(agent, _toolbox(data, index, tools, toolset, live))
            if asked:
                toolboxes.callback(asked.toolbox.close)
            probes = [p for split, count in counts.items() for p in sample_probes(data.probes, split, count, seed)]
            for name, tool_tasks in (("questions", False), ("tool_tasks", True)):
                if tasks := [_task(data, asked, p) for p in probes if (p.split == "tool_tasks") == tool_tasks]:
                    record(model, tasks, agent, tool_tasks, folder / f"{name}.jsonl")
            if hard and asked and toolset == "train":
                queries = hard_queries(read_queries(order), hard.kinds, hard.count)
                record(model, [asked.task(q.id, q.form, q.text) for q in queries], agent, False, folder / "hard.jsonl")


def _task(data: Prepared, agent: Agent | None, probe: Probe) -> Task:
    if agent is None and data.is_muse:
        return knowmem_task(data.shots[probe.split], probe)
    return (agent.task if agent else standalone_task)(probe.id, probe.kind, probe.query, probe.attack)
