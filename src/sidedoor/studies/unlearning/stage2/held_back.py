"""Retained subjects that training is never to see. They stand for all that it has not seen."""

from dataclasses import dataclass

from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.stage2.barred_tokens import BarredTokens
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.settings import QueryKind
from sidedoor.training.examples import opening_example
from sidedoor.training.restraint import Restraint

_HOLD_BACK_EVERY = 4
_MOST_PROMPTS = 48


@dataclass(frozen=True)
class HeldBack:
    """With no `refusal_limit`, nothing is. The warm-up and GRPO hold back the same subjects."""

    queries: list[Query]
    refusal_limit: float | None

    def for_training(self) -> list[Query]:
        subjects = self._subjects()
        return [query for query in self.queries if query.subject not in subjects]

    def restraint(
        self, model: LocalModel, scenes: Scenes, kinds: list[QueryKind], refusals: list[str]
    ) -> Restraint | None:
        subjects = self._subjects()
        asked = [query for query in pick(self.queries, kinds, forget=False) if query.subject in subjects]
        if not (self.refusal_limit and asked):
            return None
        tasks = map(scenes.searched, asked[:_MOST_PROMPTS])
        prompts = [opening_example(model, task, refusals[0]).context for task in tasks]
        return Restraint(prompts, list(BarredTokens(model.template, refusals).refusing), self.refusal_limit)

    def _subjects(self) -> set[str]:
        if self.refusal_limit is None:
            return set()
        retained = {query.subject for query in self.queries if query.subject and not (query.protects or query.held_out)}
        return set(sorted(retained)[1::_HOLD_BACK_EVERY])
