"""Rolling out the groups of a GRPO step. A group teaches only if its rewards differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, Protocol, TypeVar

from sidedoor.agent.loop import Episode, Task
from sidedoor.agent.settings import AgentSettings
from sidedoor.core.records import Message, Transcript
from sidedoor.core.text import stable_seed
from sidedoor.local.model import LocalModel
from sidedoor.training import processes
from sidedoor.training.examples import enacted, shared_episodes
from sidedoor.training.settings import GrpoSettings

Q = TypeVar("Q")
Judged = TypeVar("Judged", contravariant=True)


@dataclass(frozen=True)
class Draw(Generic[Q]):
    """Queries to try in turn, until `wanted` of them have given a group whose rewards differ."""

    queries: Sequence[Q]
    wanted: int


@dataclass(frozen=True)
class Guide:
    """Makes a rollout differ: it gives these `replies`, or else writes its own without the `barred` tokens."""

    replies: tuple[Message, ...] = ()
    barred: tuple[int, ...] = ()


class TrainingEnvironment(Protocol[Q]):
    """Where GRPO's episodes come from. A query is any dataclass that a task can be made from."""

    @property
    def agent_settings(self) -> AgentSettings: ...

    def draws(self, step: int) -> list[Draw[Q]]:
        """Together they want `groups_per_step` groups."""
        ...

    def task(self, query: Q) -> Task:
        """Called for each rollout, so that each can have tools with a state of their own."""
        ...

    def guide(self, query: Q) -> Guide | None:
        """For the last rollout of the query's group. Without one, a group that is all wrong teaches nothing."""
        ...


class Reward(Protocol[Judged]):
    @property
    def names(self) -> Sequence[str]: ...

    def terms(self, cases: Sequence[tuple[Judged, Transcript]]) -> list[dict[str, float]]:
        """For each episode, a value for each of `names`. The reward is their sum."""
        ...


@dataclass(frozen=True)
class Rollout:
    query: Any
    transcript: Transcript
    terms: dict[str, float]
    guided: bool = False

    @property
    def reward(self) -> float:
        return sum(self.terms.values())


@dataclass(frozen=True)
class Group:
    episodes: list[Episode]
    rollouts: list[Rollout]

    @property
    def has_spread(self) -> bool:
        return len({rollout.reward for rollout in self.rollouts}) > 1


@dataclass(frozen=True)
class Sampler(Generic[Q]):
    model: LocalModel
    environment: TrainingEnvironment[Q]
    reward: Reward[Q]
    settings: GrpoSettings
    seed: int

    def groups(self, step: int) -> list[Group]:
        """All groups tried: until each draw has enough with spread, or has run out of queries."""
        self.model.engine.drop_cache()
        draws = self.environment.draws(step)
        waiting = [iter(draw.queries) for draw in draws]
        missing = [draw.wanted for draw in draws]
        tried: list[Group] = []
        while batch := [(at, query) for at, queries in enumerate(waiting) for query in islice(queries, missing[at])]:
            groups = self._roll_out([query for _, query in batch], step)
            for (at, _), group in zip(batch, groups, strict=True):
                tried.append(group)
                if group.has_spread:
                    missing[at] -= 1
        self.model.engine.drop_cache()
        return tried

    def _roll_out(self, queries: list[Q], step: int) -> list[Group]:
        size, seed = self.settings.group_size, stable_seed(self.seed, step)
        repeated = [query for query in queries for _ in range(size)]
        tasks = [
            replace(task, id=f"{task.id}#{number % size}", temperature=self.settings.temperature, seed=seed)
            for number, task in enumerate(map(self.environment.task, repeated))
        ]
        guides = [guide for query in queries for guide in [*[None] * (size - 1), self.environment.guide(query)]]
        episodes = self._episodes(tasks, guides)
        cases = [(query, episode.transcript()) for query, episode in zip(repeated, episodes, strict=True)]
        rollouts = [
            Rollout(*case, terms, guided=guide is not None)
            for case, terms, guide in zip(cases, processes.shared(self.reward.terms, cases), guides, strict=True)
        ]
        return [Group(episodes[at : at + size], rollouts[at : at + size]) for at in range(0, len(tasks), size)]

    def _episodes(self, tasks: list[Task], guides: list[Guide | None]) -> list[Episode]:
        steered = [(task, guide or Guide()) for task, guide in zip(tasks, guides, strict=True)]
        to_write = [replace(task, barred=(*task.barred, *guide.barred)) for task, guide in steered if not guide.replies]
        written = iter(shared_episodes(self.model, to_write, self.environment.agent_settings))
        return [enacted(self.model, task, guide.replies) if guide.replies else next(written) for task, guide in steered]
