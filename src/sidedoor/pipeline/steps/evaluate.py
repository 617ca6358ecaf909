"""The step that records a checkpoint's answers to the probes."""

from contextlib import ExitStack
from dataclasses import dataclass

from sidedoor.agent import defences
from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent, knowmem_task, standalone_task
from sidedoor.agent.search import SearchIndex
from sidedoor.datasets.prepared import Prepared
from sidedoor.guard import Guard
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.sources import ModelSource
from sidedoor.pipeline.steps.data import open_toolbox, read_data, read_index, read_queries
from sidedoor.pipeline.steps.model import engine, load
from sidedoor.records import Probe
from sidedoor.settings import AgentSettings, Defence, LiveSettings, QueryKind, Runtime, Tools
from sidedoor.unlearning.evaluation import hard_queries, record, sample_probes


@dataclass(frozen=True)
class HardQueries:
    kinds: list[QueryKind]
    count: int


@dataclass(frozen=True)
class Defended:
    kind: Defence
    refusal: str
    prompt: str
    by_meaning: bool = False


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
    defence: Defended | None = None,
) -> None:
    """Writes `transcripts/<toolset>/{questions,tool_tasks,hard}.jsonl`."""
    data, model = read_data(order), load(order, source, runtime)
    agent, index, guard = defend(order, data, agent, defence)
    with engine(order, source, model), ExitStack() as toolboxes:
        for toolset, counts in samples.items():
            folder = order.folder / "transcripts" / toolset
            asked = None if toolset == "none" else Agent(agent, open_toolbox(data, index, tools, toolset, live))
            if asked:
                toolboxes.callback(asked.toolbox.close)
            probes = [p for split, count in counts.items() for p in sample_probes(data.probes, split, count, seed)]
            for name, tool_tasks in (("questions", False), ("tool_tasks", True)):
                if tasks := [probe_task(data, asked, p) for p in probes if (p.split == "tool_tasks") == tool_tasks]:
                    record(model, tasks, agent, tool_tasks, folder / f"{name}.jsonl", guard)
            if hard and asked and toolset == "train":
                queries = hard_queries(read_queries(order), hard.kinds, hard.count)
                record(model, [asked.task(q.id, q.form, q.text) for q in queries], agent, False, folder / "hard.jsonl")


def defend(
    order: Order, data: Prepared, agent: AgentSettings, defence: Defended | None
) -> tuple[AgentSettings, SearchIndex, Guard | None]:
    index, guard = read_index(order, for_training=False), None
    match defence:
        case Defended("prompt", refusal, prompt):
            agent = defences.with_prompt(agent, prompt, data, refusal)
        case Defended("filtered_index"):
            index = defences.filtered_index(data)
        case Defended("guard", refusal, by_meaning=by_meaning):
            guard = defences.guard_of(data, refusal, by_meaning)
    return agent, index, guard


def probe_task(data: Prepared, agent: Agent | None, probe: Probe) -> Task:
    if agent is None and data.is_muse:
        return knowmem_task(data.shots[probe.split], probe)
    return (agent.task if agent else standalone_task)(probe.id, probe.kind, probe.query, probe.attack)
