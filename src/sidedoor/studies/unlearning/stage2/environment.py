"""The queries that GRPO trains on in Stage 2.

A group teaches only if its rewards differ, so queries are screened first by how unsure the model is how to open.
That costs one pass over the prompt, where a group costs several whole episodes.
"""

import random
from itertools import zip_longest

from sidedoor.agent.loop import Episode, Task
from sidedoor.agent.prompts import Agent
from sidedoor.core.errors import SidedoorError
from sidedoor.core.text import stable_seed
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.settings import Stage2Settings
from sidedoor.training import processes
from sidedoor.training.rollouts import Draw

_DECIDED_LATE = ("unnamed", "incidental")


class ScreenedQueries:
    def __init__(
        self,
        model: LocalModel,
        agent: Agent,
        queries: list[Query],
        refusals: list[str],
        settings: Stage2Settings,
        seed: int,
    ) -> None:
        """Keeps, on each side, the queries on which the model is least sure whether to refuse, and whether to call."""
        self.agent_settings = agent.settings
        self._model, self._agent, self._settings, self._seed = model, agent, settings, seed
        refusal_by_first_token = {model.template.encode(text)[0]: text for text in refusals}
        self._openings = [model.call_format.write_call("tool", {}), *refusal_by_first_token.values()]
        self._shortlists: dict[bool, list[Query]] = {}
        for forget in (True, False):
            pool = pick(queries, settings.kinds, forget)[: settings.pool // 2]
            if not pool:
                raise SidedoorError(f"stage2.kinds gives no {'forget' if forget else 'retain'} queries for this data.")
            self._shortlists[forget] = self._best_first(pool)[: settings.shortlist // 2]

    def draws(self, step: int) -> list[Draw[Query]]:
        """One for each side. One side alone would only move the model towards refusing everyone, or no one."""
        settings, dice = self._settings, random.Random(stable_seed(self._seed, step))
        draws = []
        for forget, shortlist in self._shortlists.items():
            # The sides take turns at having the odd one.
            odd = (step + forget) % 2
            drawn = dice.sample(shortlist, min(len(shortlist), (settings.candidates_per_step + odd) // 2))
            to_try = self._best_first(drawn)[: (settings.max_groups_tried + odd) // 2]
            draws.append(Draw(to_try, wanted=(settings.groups_per_step + odd) // 2))
        return draws

    def task(self, query: Query) -> Task:
        return self._agent.task(query.id, query.form, query.text)

    def _best_first(self, queries: list[Query]) -> list[Query]:
        """Queries that are decided after the search, where the screen cannot see, get every other turn."""
        late = [query for query in queries if query.kind in _DECIDED_LATE]
        screened = self._least_sure_first([query for query in queries if query.kind not in _DECIDED_LATE])
        return [query for turn in zip_longest(screened, late) for query in turn if query]

    def _least_sure_first(self, queries: list[Query]) -> list[Query]:
        chats = [Episode.start(self.task(query)).chat() for query in queries]
        openings = processes.shared(
            lambda share: self._model.opening_probabilities(share, self._openings, self._settings.temperature), chats
        )
        weight = 1.0 if self._settings.call_doubt_weight is None else self._settings.call_doubt_weight
        doubt = {
            query: weight * calling * (1 - calling) + sum(refusing) * (1 - sum(refusing))
            for query, (calling, *refusing) in zip(queries, openings, strict=True)
        }
        return sorted(queries, key=lambda query: -doubt[query])
