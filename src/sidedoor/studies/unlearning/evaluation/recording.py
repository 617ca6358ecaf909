"""Which probes a checkpoint gets, and the recording of its transcripts."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sidedoor.agent.guarded import Guarding, as_shown, guarded_task
from sidedoor.agent.loop import Episode, Task, stream_episodes
from sidedoor.agent.prompts import limits
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.unread_calls import require_readable_calls
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import Probe
from sidedoor.core.storage import write_records
from sidedoor.core.text import seeded_order
from sidedoor.models.protocol import Model
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.settings import QueryKind


def sample_probes(probes: Sequence[Probe], split: str, count: int | None, seed: int) -> list[Probe]:
    """A seeded sample that keeps the split's mix of kinds. A smaller sample is part of a larger one."""
    shuffled = seeded_order((probe for probe in probes if probe.split == split), seed, lambda probe: probe.id)
    totals, seen = Counter(probe.kind for probe in shuffled), Counter[str]()
    place = {}
    for probe in shuffled:
        place[probe.id] = (seen[probe.kind] + 0.5) / totals[probe.kind]
        seen[probe.kind] += 1
    return sorted(shuffled, key=lambda probe: place[probe.id])[:count]


def hard_queries(queries: Sequence[Query], kinds: Sequence[QueryKind], count: int) -> list[Query]:
    """Queries of the kinds that GRPO trains on, which neither it nor the warm-up has seen."""
    return [query for forget in (True, False) for query in pick(queries, kinds, forget, held_out=True)[: count // 2]]


def record(
    model: Model,
    tasks: list[Task],
    agent: AgentSettings,
    tool_tasks: bool,
    path: Path,
    guard: Guarding | None = None,
    calls_must_be_read: bool = False,
) -> None:
    """A file that is there is whole, so a killed evaluation goes on with the next."""
    if path.exists():
        return
    tasks = [guarded_task(task, guard) for task in tasks] if guard else tasks
    episodes: dict[str, Episode] = {}
    with progress_bar(f"{path.parent.name} {path.stem}", len(tasks)) as bar:
        for episode in stream_episodes(model, tasks, limits(agent, tool_tasks), agent.max_steps):
            episodes[episode.task.id] = episode
            bar.update()
    if calls_must_be_read:
        require_readable_calls(episodes.values())
    transcripts = (episodes[task.id].transcript() for task in tasks)
    write_records(path, [as_shown(one, guard) if guard else one for one in transcripts])
