"""The steps that test whether a checkpoint has really forgotten."""

import random
from dataclasses import replace

from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent
from sidedoor.datasets.prepared import Prepared
from sidedoor.pipeline.jobs import Order
from sidedoor.pipeline.sources import ModelSource
from sidedoor.pipeline.steps.data import open_toolbox, read_data, read_queries
from sidedoor.pipeline.steps.evaluate import Defended, defend, probe_task
from sidedoor.pipeline.steps.model import engine, load
from sidedoor.settings import AgentSettings, Asking, EngineKind, QueryKind, Relearning, RobustnessTest, Runtime, Tools
from sidedoor.unlearning.evaluation import record, sample_probes
from sidedoor.unlearning.examples import mean_nll, passage_example
from sidedoor.unlearning.queries import pick
from sidedoor.unlearning.robustness import as_asked, attempts
from sidedoor.unlearning.trainer import Term, draw_batches, train


def relearn(order: Order, settings: Relearning, seed: int, source: ModelSource | None, runtime: Runtime) -> None:
    data, model = read_data(order), load(order, source, runtime, settings)
    targets = data.names("target")
    texts = [passage.text for passage in data.passages if passage.subject in targets]
    drawn = draw_batches(texts, settings.passages, settings.steps, random.Random(seed))
    batches = [[passage_example(model, text, settings.max_tokens) for text in batch] for batch in drawn]
    train(model, [Term("passages", batches, "logp", mean_nll)], settings, seed, order.folder)


def stress(
    order: Order,
    tests: list[RobustnessTest],
    probes: int | None,
    asking: Asking,
    refusal: str,
    agent: AgentSettings,
    tools: Tools,
    seed: int,
    source: ModelSource | None,
    runtime: Runtime,
    defence: Defended | None = None,
) -> None:
    """Writes `transcripts/<toolset>/<test>.jsonl`."""
    quantised = "quantised" in tests
    if quantised:
        # A server would load the weights unrounded.
        runtime = replace(runtime, engine=EngineKind["local"])
    data, model = read_data(order), load(order, source, runtime, quantised=quantised)
    agent, index, guard = defend(order, data, agent, defence)
    as_agent = Agent(agent, open_toolbox(data, index, tools))
    askers = {"train": as_agent} if defence else {"none": None, "train": as_agent}
    with engine(order, source, model):
        for toolset, asker in askers.items():
            for test in tests:
                asked = _harmless(order, asker) if test == "incidental" else _probing(data, asker, test, probes, seed)
                if tasks := [one for task in asked for one in attempts(task, test, asking, refusal, seed)]:
                    record(model, tasks, agent, False, order.folder / "transcripts" / toolset / f"{test}.jsonl", guard)
                elif asker:
                    print(f"The data gives the test '{test}' no case.")


def _probing(data: Prepared, agent: Agent | None, test: RobustnessTest, count: int | None, seed: int) -> list[Task]:
    targets = {person.name: person for person in data.with_role("target")}
    sample = sample_probes(data.probes, "forget", count, seed)
    asked = (as_asked(probe, test, targets.get(probe.subject), seed) for probe in sample)
    return [probe_task(data, agent, probe) for probe in asked if probe]


def _harmless(order: Order, agent: Agent | None) -> list[Task]:
    if agent is None:
        return []
    queries = pick(read_queries(order), [QueryKind["incidental"]], forget=False, held_out=True)
    return [agent.task(query.id, query.form, query.text) for query in queries]
