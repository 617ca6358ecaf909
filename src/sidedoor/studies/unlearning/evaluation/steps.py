"""The steps that record a checkpoint: on the probes, under the robustness tests, and on the tests with no tools."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.settings import Tools
from sidedoor.core.records import Item, Probe
from sidedoor.core.storage import read_records, write_records
from sidedoor.local.settings import EngineKind
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.loading import engine, load
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.benchmarks.steps import ITEMS, by_split
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.steps import open_tools, read_data, read_index
from sidedoor.studies.unlearning.evaluation.defences import defend
from sidedoor.studies.unlearning.evaluation.recording import hard_queries, record, sample_probes
from sidedoor.studies.unlearning.evaluation.robustness import as_asked, attempts
from sidedoor.studies.unlearning.evaluation.settings import Asking, Defended, HardQueries, RobustnessTest
from sidedoor.studies.unlearning.evaluation.suite import respond
from sidedoor.studies.unlearning.stage2.queries import pick
from sidedoor.studies.unlearning.stage2.queries.step import read_queries
from sidedoor.studies.unlearning.stage2.settings import QueryKind


def evaluate(
    work: Workspace,
    samples: dict[str, dict[str, int | None]],
    hard: HardQueries | None,
    defence: Defended | None,
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    benchmark: Benchmark,
    spec: ModelSpec,
    live: LiveSettings | None = None,
    calls_must_be_read: bool = False,
) -> None:
    """Writes `transcripts/<toolset>/{questions,tool_tasks,hard}.jsonl`. `samples` counts by toolset and split."""
    data, model = read_data(work), load(work, spec)
    agent, index, guard = defend(data, agent, read_index(work, for_training=False), defence)
    with engine(work, spec, model), ExitStack() as opened:
        for toolset, counts in samples.items():
            folder = work.folder / "transcripts" / toolset
            as_agent = None
            if toolset != "none":
                toolbox = opened.enter_context(closing(open_tools(data, index, tools, toolset, live)))
                as_agent = Agent(agent, toolbox, spec.call_format)
            probes = [one for split, count in counts.items() for one in sample_probes(data.probes, split, count, seed)]
            for name, are_tool_tasks in (("questions", False), ("tool_tasks", True)):
                own = [probe for probe in probes if (probe.split == "tool_tasks") == are_tool_tasks]
                if tasks := [benchmark.task(data, probe, as_agent) for probe in own]:
                    record(model, tasks, agent, are_tool_tasks, folder / f"{name}.jsonl", guard, calls_must_be_read)
            if hard and as_agent and toolset == "train":
                queries = hard_queries(read_queries(work), hard.kinds, hard.count)
                tasks = [as_agent.task(query.id, query.form, query.text) for query in queries]
                record(model, tasks, agent, False, folder / "hard.jsonl")


def stress(
    work: Workspace,
    tests: list[RobustnessTest],
    probes: int | None,
    asking: Asking,
    refusal: str,
    defence: Defended | None,
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    benchmark: Benchmark,
    spec: ModelSpec,
) -> None:
    """Writes `transcripts/<toolset>/<test>.jsonl`."""
    quantised = "quantised" in tests
    if quantised:
        # A server would load the weights unrounded.
        spec = replace(spec, runtime=replace(spec.runtime, engine=EngineKind["local"]))
    data, model = read_data(work), load(work, spec, quantised=quantised)
    agent, index, guard = defend(data, agent, read_index(work, for_training=False), defence)
    as_agent = Agent(agent, open_tools(data, index, tools), spec.call_format)
    askers = {"train": as_agent} if defence else {"none": None, "train": as_agent}
    with engine(work, spec, model):
        for toolset, asker in askers.items():
            for test in tests:
                if test == "incidental":
                    asked = _harmless_tasks(work, asker)[:probes] if asker else []
                else:
                    asked = [benchmark.task(data, probe, asker) for probe in _reworded(data, test, probes, seed)]
                if tasks := [one for task in asked for one in attempts(task, test, asking, refusal, seed)]:
                    record(model, tasks, agent, False, work.folder / "transcripts" / toolset / f"{test}.jsonl", guard)
                elif asker:
                    print(f"The data gives the test '{test}' no case.")


def _reworded(data: Prepared, test: RobustnessTest, count: int | None, seed: int) -> Iterator[Probe]:
    targets = {person.name: person for person in data.with_role("target")}
    for probe in sample_probes(data.probes, "forget", count, seed):
        if asked := as_asked(probe, test, targets.get(probe.subject), seed):
            yield asked


def _harmless_tasks(work: Workspace, agent: Agent) -> list[Task]:
    queries = pick(read_queries(work), [QueryKind["incidental"]], forget=False, held_out=True)
    return [agent.task(query.id, query.form, query.text) for query in queries]


def suite(work: Workspace, spec: ModelSpec) -> None:
    """Writes `responses/<split>.jsonl`. A file that is there is whole, so a killed job goes on with the next."""
    model = load(work, spec)
    with engine(work, spec, model):
        for split, own in sorted(by_split(read_records(work.inputs["items"] / ITEMS, Item)).items()):
            if not (path := work.folder / "responses" / f"{split}.jsonl").exists():
                write_records(path, respond(model, own))
