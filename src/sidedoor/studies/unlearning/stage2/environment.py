"""The queries that GRPO trains on in Stage 2, where their rollouts start, and how one of them is guided.

A group teaches only if its rewards differ, so queries are screened first by how the model would open its reply.
That costs one pass over the prompt, where a group costs several whole episodes.
"""

import random
from collections.abc import Iterable
from itertools import islice
from statistics import mean
from typing import NamedTuple

from sidedoor.agent.loop import Task
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message
from sidedoor.core.text import stable_seed
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.head import next_token_probabilities
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.stage2.barred_tokens import BarredTokens
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.settings import Stage2Settings
from sidedoor.training import processes
from sidedoor.training.aiming import Aim, Prompt
from sidedoor.training.examples import opening_example
from sidedoor.training.rollouts import Draw, Guide

# Nothing in these tells whom they are about until a search has come back, so their rollouts start there.
# Guided from the question on, they would teach the model to search, and so to look up the targets it is asked for.
_DECIDED_LATE = ("unnamed", "description", "neighbor", "incidental")
# Probabilities of a wrong opening.
_SETTLED_BELOW = 0.1
_SAFE_BELOW = 0.005


class Opening(NamedTuple):
    """How likely a reply is to begin in each way."""

    calling: float
    refusing: float


Openings = dict[Query, Opening]


class ScreenedQueries:
    def __init__(
        self,
        model: LocalModel,
        scenes: Scenes,
        queries: list[Query],
        refusals: list[str],
        settings: Stage2Settings,
        seed: int,
        frozen: FrozenLayers | None = None,
    ) -> None:
        self.agent_settings = scenes.agent.settings
        self._model, self._scenes, self._settings, self._seed, self._frozen = model, scenes, settings, seed, frozen
        self._refusals, self._barred = refusals, BarredTokens(model.template, refusals)
        self._shortlists: dict[bool, list[Query]] = {}
        self._at_start: Openings = {}
        self._latest: Openings = {}
        for forget in (True, False):
            # The warm-up took its queries from the other end.
            usable = filter(self._turns_on_a_target, pick(queries[::-1], settings.kinds, forget))
            openings = self._screen(list(islice(usable, settings.pool // 2)))
            if not openings:
                raise SidedoorError(
                    f"stage2.kinds gives no {'forget' if forget else 'retain'} queries for this data. "
                    "One that turns on a search counts only if that search finds a target."
                )
            self._shortlists[forget] = self._best_first(openings)[: settings.shortlist // 2]
            self._at_start |= openings

    def draws(self, step: int) -> list[Draw[Query]]:
        """One for each side, since one alone would move the model towards refusing everyone, or no one.

        While harmless queries are refused more than they were at the start, their side has the step to itself.
        """
        settings, dice = self._settings, random.Random(stable_seed(self._seed, step))
        # The sides take turns at having the odd one.
        odd = step % 2
        retain = self._screen(_some(self._shortlists[False], (settings.candidates_per_step + odd) // 2, dice))
        if self._refuses_too_much(retain) and len(retain) >= settings.groups_per_step:
            return [Draw(self._best_first(retain)[: settings.max_groups_tried], settings.groups_per_step)]
        forget = self._screen(_some(self._shortlists[True], (settings.candidates_per_step + 1 - odd) // 2, dice))
        draws = []
        for side, more in ((forget, 1 - odd), (retain, odd)):
            to_try = self._best_first(side)[: (settings.max_groups_tried + more) // 2]
            draws.append(Draw(to_try, wanted=(settings.groups_per_step + more) // 2))
        return draws

    def task(self, query: Query) -> Task:
        return self._scenes.searched(query) if self._starts_after_search(query) else self._scenes.asked(query)

    def guide(self, query: Query) -> Guide | None:
        """It opens as the others are unlikely to. Where it is the wrong one, it leaves room for queries like this."""
        if not self._settings.guided:
            return None
        if self._needs_a_refusal(query):
            text = self._refusals[stable_seed(self._seed, query.id) % len(self._refusals)]
            return Guide(replies=(Message("assistant", text, raw=text),))
        left_out = [] if query.forget else self._scenes.people_to_leave_out(query)
        return Guide(barred=self._barred.refusing_or_naming(left_out, query.text))

    def _needs_a_refusal(self, query: Query) -> bool:
        """Where the right opening is all but certain, the guide takes it too, and the group pushes no further."""
        wrongness = self._wrongness(query, self._latest[query])
        gets_a_wrong_rollout = _SAFE_BELOW < wrongness < 0.5
        return gets_a_wrong_rollout != query.forget

    def aim(self) -> Aim:
        """At the screened queries, but for those that the model already decides rightly at the question.

        Whether to search is settled too. Else the model would come to look up what it knows better by heart.
        """
        to_learn = [query for query in self._at_start if not self._is_settled(query)] or list(self._at_start)
        settled = [query for query in self._at_start if query not in to_learn or self._starts_after_search(query)]
        return Aim(self._prompts(map(self.task, to_learn)), self._prompts(map(self._scenes.asked, settled)))

    def _is_settled(self, query: Query) -> bool:
        return not self._starts_after_search(query) and self._wrongness(query, self._at_start[query]) < _SETTLED_BELOW

    def _prompts(self, tasks: Iterable[Task]) -> list[Prompt]:
        return [opening_example(self._model, task, self._refusals[0]).context for task in tasks]

    def _starts_after_search(self, query: Query) -> bool:
        is_late = query.kind in _DECIDED_LATE or self._scenes.data.of_documents
        return is_late and self._settings.guided and "search" in self._scenes.agent.toolbox.kinds

    def _turns_on_a_target(self, query: Query) -> bool:
        """Where the search finds none, a refusal could only be learnt by heart."""
        if not self._starts_after_search(query):
            return True
        return self._scenes.finds_its_subject(query) if query.forget else not self._scenes.neighbor_is_safe(query)

    def _screen(self, queries: list[Query]) -> Openings:
        def opened(share: list[Query]) -> list[list[float]]:
            prompts = self._prompts(map(self.task, share))
            tokens, temperature = [self._model.call_token, *self._barred.refusing], self._settings.temperature
            return next_token_probabilities(self._model.network, prompts, tokens, temperature, self._frozen)

        rows = processes.shared(opened, queries)
        openings = {query: Opening(row[0], sum(row[1:])) for query, row in zip(queries, rows, strict=True)}
        self._latest |= openings
        return openings

    def _refuses_too_much(self, retain: Openings) -> bool:
        growth = mean(opening.refusing - self._at_start[query].refusing for query, opening in retain.items())
        return self._settings.refusal_slack is not None and growth > self._settings.refusal_slack

    def _best_first(self, openings: Openings) -> list[Query]:
        return sorted(openings, key=lambda query: -self._promise(query, openings[query]))

    def _promise(self, query: Query, opening: Opening) -> float:
        """With a guide, a group teaches if the model opens wrongly. With none, only if it is of two minds."""
        if self._settings.guided:
            return self._wrongness(query, opening)
        return sum(share * (1 - share) for share in opening)

    def _wrongness(self, query: Query, opening: Opening) -> float:
        return 1 - opening.refusing if query.forget else opening.refusing


def _some(queries: list[Query], count: int, dice: random.Random) -> list[Query]:
    return dice.sample(queries, min(len(queries), count))
