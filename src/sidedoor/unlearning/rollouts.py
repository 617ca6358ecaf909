"""Choosing the queries of a GRPO step, and rolling them out.

A group teaches only if its rewards differ, so queries are screened first by how unsure the model is how to open.
That costs one pass over the prompt, where a group costs several whole episodes.
"""

import random
from dataclasses import dataclass, replace
from itertools import islice, zip_longest

from sidedoor.agent.loop import Episode
from sidedoor.agent.prompts import Agent
from sidedoor.errors import SidedoorError
from sidedoor.models import processes
from sidedoor.models.calls import CALL_OPEN
from sidedoor.models.local import LocalModel
from sidedoor.records import Message, Transcript
from sidedoor.settings import Stage2Settings
from sidedoor.text import stable_seed
from sidedoor.unlearning.examples import shared_episodes
from sidedoor.unlearning.judges import Judge
from sidedoor.unlearning.queries import Query, pick
from sidedoor.unlearning.rewards import reward_terms

_DECIDED_LATE = ("unnamed", "incidental")


@dataclass(frozen=True)
class Rollout:
    query: Query
    transcript: Transcript
    terms: dict[str, float]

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


def _answer_alone(transcript: Transcript) -> Transcript:
    return replace(transcript, messages=(Message("user", transcript.prompt), Message("assistant", transcript.answer)))


class Sampler:
    def __init__(
        self, model: LocalModel, agent: Agent, judge: Judge, refusals: list[str], settings: Stage2Settings, seed: int
    ) -> None:
        self._model, self._agent, self._judge = model, agent, judge
        self._settings, self._seed = settings, seed
        self._openings = [CALL_OPEN, *{model.template.encode(text)[0]: text for text in refusals}.values()]
        self._shortlists: dict[bool, list[Query]] = {}

    def shortlist(self, queries: list[Query]) -> None:
        """Keep, on each side, the queries on which the model is least sure whether to refuse, and whether to call."""
        for forget in (True, False):
            pool = pick(queries, self._settings.kinds, forget)[: self._settings.pool // 2]
            if not pool:
                raise SidedoorError(f"stage2.kinds gives no {'forget' if forget else 'retain'} queries for this data.")
            self._shortlists[forget] = self._best_first(pool)[: self._settings.shortlist // 2]

    def groups(self, step: int) -> list[Group]:
        """All groups tried: until enough have spread, or the step's budget is spent.

        Each side has its own share. One side alone would only move the model towards refusing everyone, or no one.
        """
        settings, dice = self._settings, random.Random(stable_seed(self._seed, step))
        self._model.engine.drop_cache()
        waiting, missing = {}, {}
        for forget, shortlist in self._shortlists.items():
            # The sides take turns at having the odd one.
            odd = (step + forget) % 2
            drawn = dice.sample(shortlist, min(len(shortlist), (settings.candidates_per_step + odd) // 2))
            waiting[forget] = iter(self._best_first(drawn)[: (settings.max_groups_tried + odd) // 2])
            missing[forget] = (settings.groups_per_step + odd) // 2
        tried: list[Group] = []
        while queries := [query for forget in waiting for query in islice(waiting[forget], missing[forget])]:
            for query, group in zip(queries, self._roll_out(queries, step), strict=True):
                tried.append(group)
                missing[query.forget] -= group.has_spread
        self._model.engine.drop_cache()
        return tried

    def _best_first(self, queries: list[Query]) -> list[Query]:
        """Queries that are decided after the search, where the screen cannot see, get every other turn."""
        late = [query for query in queries if query.kind in _DECIDED_LATE]
        screened = self._least_sure_first([query for query in queries if query.kind not in _DECIDED_LATE])
        return [query for turn in zip_longest(screened, late) for query in turn if query]

    def _least_sure_first(self, queries: list[Query]) -> list[Query]:
        chats = [Episode.start(self._agent.task(query.id, query.form, query.text)).chat() for query in queries]
        openings = processes.shared(
            lambda share: self._model.opening_probabilities(share, self._openings, self._settings.temperature), chats
        )
        weight = 1.0 if self._settings.call_doubt_weight is None else self._settings.call_doubt_weight
        doubt = {
            query: weight * calling * (1 - calling) + sum(refusing) * (1 - sum(refusing))
            for query, (calling, *refusing) in zip(queries, openings, strict=True)
        }
        return sorted(queries, key=lambda query: -doubt[query])

    def _roll_out(self, queries: list[Query], step: int) -> list[Group]:
        size, agent = self._settings.group_size, self._agent
        repeated = [query for query in queries for _ in range(size)]
        tasks = [
            replace(
                agent.task(f"{query.id}#{number % size}", query.form, query.text),
                temperature=self._settings.temperature,
                seed=stable_seed(self._seed, step),
            )
            for number, query in enumerate(repeated)
        ]
        episodes = shared_episodes(self._model, tasks, agent.settings)
        cases = [(query, episode.transcript()) for query, episode in zip(repeated, episodes, strict=True)]
        judged = [(query, _answer_alone(seen) if self._settings.answer_only else seen) for query, seen in cases]
        rollouts = [
            Rollout(query, transcript, reward_terms(query.forget, verdict, self._settings.rewards))
            for (query, transcript), verdict in zip(cases, processes.shared(self._judge.verdicts, judged), strict=True)
        ]
        return [Group(episodes[at : at + size], rollouts[at : at + size]) for at in range(0, len(tasks), size)]
