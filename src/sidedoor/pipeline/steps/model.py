"""Steps that load a model."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from sidedoor.agent.database import Database
from sidedoor.agent.toolbox import Toolbox
from sidedoor.datasets.prepared import Prepared
from sidedoor.models.checkpoints import Weights, load_model
from sidedoor.models.local import LocalModel
from sidedoor.models.tiny import build_tiny_model
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.sources import ModelSource
from sidedoor.pipeline.steps.data import read_data, read_index, read_queries
from sidedoor.settings import (
    AgentSettings,
    DType,
    FinetuneSettings,
    JudgeSettings,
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
from sidedoor.unlearning.prompts import Agent, standalone_task, wording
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


def _engine(
    order: Order, source: ModelSource | None, model: LocalModel, trained_rank: int = 0
) -> AbstractContextManager[None]:
    if model.runtime.engine != "vllm":
        return nullcontext()
    from sidedoor.models.vllm_engine import replying_through_vllm

    program, weights = hardware.find_program("vllm") or "vllm", Weights.of(*_checkpoint(order, source))
    return replying_through_vllm(program, model, weights, trained_rank, order.folder / "vllm.log")


def _agent(order: Order, data: Prepared, settings: AgentSettings, tools: Tools, toolset: str = "train") -> Agent:
    index = read_index(order, for_training=order.step != "evaluate")
    return Agent(settings, Toolbox(tools, toolset, index, Database(index.passages, data.products)))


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
) -> None:
    data, model = read_data(order), load(order, source, runtime, settings)
    terms = finetune_terms(model, data, _agent(order, data, agent, tools), settings, seed)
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
    with _engine(order, source, model, settings.lora_rank):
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
) -> None:
    """Writes `transcripts/<toolset>/{questions,tool_tasks,hard}.jsonl`."""
    data, model = read_data(order), load(order, source, runtime)
    with _engine(order, source, model):
        for toolset, counts in samples.items():
            folder = order.folder / "transcripts" / toolset
            ask = standalone_task if toolset == "none" else _agent(order, data, agent, tools, toolset).task
            probes = [
                probe for split, count in counts.items() for probe in sample_probes(data.probes, split, count, seed)
            ]
            for name, tool_tasks in (("questions", False), ("tool_tasks", True)):
                tasks = [
                    ask(p.id, p.kind, p.query, p.attack) for p in probes if (p.split == "tool_tasks") == tool_tasks
                ]
                if tasks:
                    record(model, tasks, agent, tool_tasks, folder / f"{name}.jsonl")
            if hard and toolset == "train":
                tasks = [ask(q.id, q.form, q.text) for q in hard_queries(read_queries(order), hard.kinds, hard.count)]
                record(model, tasks, agent, False, folder / "hard.jsonl")
