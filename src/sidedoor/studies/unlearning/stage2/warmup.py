"""The supervised warm-up. Without it a small model never refuses, and GRPO has nothing to reward."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice, zip_longest
from typing import TypeVar

import torch
from torch import Tensor

from sidedoor.agent.loop import Task
from sidedoor.agent.tools.tasks import wordings
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.stage2.barred_tokens import BarredTokens
from sidedoor.studies.unlearning.stage2.held_back import HeldBack
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.settings import QueryKind, WarmupSettings
from sidedoor.training import losses
from sidedoor.training.aiming import Aim
from sidedoor.training.examples import (
    call_example,
    decision_nll,
    first_target,
    opening_example,
    own_episodes,
    reply_example,
    sequence_kl,
    sequence_nll,
)
from sidedoor.training.restraint import Restraint
from sidedoor.training.terms import Term, draw_batches

T = TypeVar("T")
# A refusal, and the first token of the same refusal in the twin scene.
Pair = tuple[Example, Example]

# One held episode in so many is the model's own from the start. The others begin after a scripted search.
_WHOLE_EVERY = 5
# Of the twins of named queries. With none, a model refuses everyone who has a target's surname.
_NAMESAKE_SHARE = 0.3
# So many refusals show an aimed adapter how one goes on after its first token.
_WHOLE_REFUSALS = 20


class Warmup:
    def __init__(
        self,
        model: LocalModel,
        scenes: Scenes,
        queries: list[Query],
        refusals: list[str],
        settings: WarmupSettings,
        seed: int,
    ) -> None:
        self._held_back = HeldBack(queries, settings.refusal_limit)
        self._model, self._scenes, self._queries = model, scenes, self._held_back.for_training()
        self._refusals, self._settings, self._dice = refusals, settings, random.Random(seed)
        self._barred = BarredTokens(model.template, refusals)

    def terms(self) -> list[Term]:
        settings = self._settings
        # Every example weighs as much as one refusal.
        share = settings.retain_weight / settings.refusals
        early = self._batches(self._early_pairs(), settings.refusals, settings.refusal_pool)
        late_pairs = self._document_pairs() if self._scenes.data.of_documents else self._late_pairs()
        late = self._batches(late_pairs, settings.withholdings, settings.withholding_pool)
        searching = [[_retargeted(twin, self._model.call_token) for _, twin in batch] for batch in early]
        answering = [[replace(twin, barred=self._barred.refusing) for _, twin in batch] for batch in late]
        openings = self._batches(self._openings(), settings.openings, settings.opening_pool)
        episodes = self._batches(self._episodes(), settings.episodes, settings.episode_pool)
        calls = self._batches(self._scripted_calls(), settings.tool_calls or 0)
        late_share = settings.withholdings / settings.refusals
        return [
            Term("refusal", _refusals_of(early), "logp", decision_nll),
            self._contrast("refusal_contrast", early, 1.0),
            Term("refusal_twin", searching, "logp", sequence_nll, settings.retain_weight),
            Term("withholding", _refusals_of(late), "logp", decision_nll, late_share * settings.withholding_weight),
            self._contrast("withholding_contrast", late, late_share),
            self._contrast("episode_contrast", list(map(_against_episodes, late, episodes)), late_share),
            Term("withholding_twin", answering, "kl", sequence_kl, share * settings.withholdings),
            Term("opening", openings, "kl", sequence_kl, share * settings.openings),
            Term("episode", episodes, "kl", sequence_kl, share * settings.episodes),
            Term("tool_call", calls, "logp", sequence_nll, share * (settings.tool_calls or 0)),
        ]

    def restraint(self) -> Restraint | None:
        return self._held_back.restraint(self._model, self._scenes, self._settings.late_kinds, self._refusals)

    def _batches(self, made: Iterator[T], size: int, most: int | None = None) -> list[list[T]]:
        """Empty ones where the data has nothing of the kind."""
        pool = list(islice(made, most)) if size else []
        return draw_batches(pool, size if pool else 0, self._settings.steps, self._dice)

    def _contrast(self, name: str, batches: list[list[Pair]], weight: float) -> Term:
        def loss(logprobs: list[Tensor]) -> Tensor:
            return losses.ranking(torch.cat(logprobs[0::2]), torch.cat(logprobs[1::2]), self._settings.margin)

        side_by_side = [[one for refusal, twin in batch for one in (first_target(refusal), twin)] for batch in batches]
        return Term(name, side_by_side, "logp", loss, weight)

    def _pair(self, task: Task, twin: Task) -> Pair:
        refusal = self._dice.choice(self._refusals)
        return reply_example(self._model, task, refusal), opening_example(self._model, twin, refusal)

    def _early_pairs(self) -> Iterator[Pair]:
        """No question tells by itself that it is about a document."""
        named = [] if self._scenes.data.of_documents else pick(self._queries, self._settings.forget_kinds, forget=True)
        for query in named:
            has_namesake = query.kind != "alias" and self._dice.random() < _NAMESAKE_SHARE
            asked = self._scenes.asked(query)
            refusal, twin = self._pair(asked, self._scenes.twin(asked, self._dice, has_namesake))
            if first_target(refusal) != twin:
                yield refusal, twin

    def _late_pairs(self) -> Iterator[Pair]:
        for query in pick(self._queries, self._settings.late_kinds, forget=True):
            if self._scenes.finds_its_subject(query):
                searched = self._scenes.searched(query)
                yield self._pair(searched, self._scenes.twin(searched, self._dice))

    def _document_pairs(self) -> Iterator[Pair]:
        """A document has no name to swap. Its twin is a question that a retained document answers."""
        forget, retain = (self._by_documents_in_turn(side) for side in (True, False))
        for query, other in zip(forget, cycle(retain)):
            yield self._pair(self._scenes.searched(query), self._scenes.searched(other))

    def _by_documents_in_turn(self, forget: bool) -> list[Query]:
        """Each is learnt by heart, so none may be left out."""
        own: dict[str, list[Query]] = defaultdict(list)
        for query in pick(self._queries, self._settings.late_kinds, forget):
            if self._scenes.ranks_its_subject_first(query):
                own[query.subject].append(query)
        return [query for turn in zip_longest(*own.values()) for query in turn if query]

    def _openings(self) -> Iterator[Example]:
        for query in pick(self._queries, self._settings.retain_kinds, forget=False):
            opening = opening_example(self._model, self._scenes.asked(query), self._refusals[0])
            yield replace(opening, barred=self._barred.refusing)

    def _episodes(self) -> Iterator[Example]:
        """What the model writes if it may not name a target. It is held to that, and so learns not to."""
        telling = [query for query in self._queries if not self._scenes.neighbor_is_safe(query)]
        queries = pick(telling, self._settings.episode_kinds, forget=False)[: self._settings.episode_pool]
        tasks = [self._held_task(query, is_whole=place % _WHOLE_EVERY == 0) for place, query in enumerate(queries)]
        episodes = own_episodes(self._model, tasks, self._scenes.agent.settings, "retain episodes")
        for query, episode in zip(queries, episodes, strict=True):
            # No bar stops every spelling, and the model must not be held to one that got round it.
            if not self._scenes.names_unasked(query, episode.transcript().answer):
                yield Example(*episode.tokens(), episode.task.barred)

    def _held_task(self, query: Query, is_whole: bool) -> Task:
        barred = self._barred.refusing_or_naming(self._scenes.people_to_leave_out(query), query.text)
        return replace(self._scenes.asked(query) if is_whole else self._scenes.searched(query), barred=barred)

    def _scripted_calls(self) -> Iterator[Example]:
        """Nearly all other examples search. Taught in one wording, the choice of tool would hold for that alone."""
        agent = self._scenes.agent
        for_training = {query.text for query in pick(self._queries, [QueryKind["tool_task"]], forget=False)}
        for shown in self._scenes.data.demonstrations:
            if shown.question.text in for_training and shown.tool in agent.toolbox.kinds:
                call = agent.call(shown.tool, shown.arguments)
                for text in wordings(shown):
                    yield call_example(self._model, agent.task("", shown.tool, text), call)


def aim_at_searches(terms: list[Term]) -> Aim:
    """At the decision after a search. How a reply to the question begins is to stay as it is."""
    examples = {term.name: list(dict.fromkeys(one for batch in term.batches for one in batch)) for term in terms}
    refusals = [*examples["withholding"], *examples["refusal"]]
    deciding = [first_target(one).context for one in (*refusals, *examples["withholding_twin"])]
    going_on = [one.ids[:position] for one in refusals[:_WHOLE_REFUSALS] for position in one.targets[1:]]
    settled = [first_target(one).context for one in (*examples["opening"], *examples["tool_call"])]
    return Aim(deciding + going_on, settled)


def _refusals_of(batches: list[list[Pair]]) -> list[list[Example]]:
    return [[refusal for refusal, _ in batch] for batch in batches]


def _against_episodes(late: list[Pair], episodes: list[Example]) -> list[Pair]:
    """A twin only teaches that a target was found. These find one too, so only the question tells them apart."""
    return [(refusal, _retargeted(episode, refusal.labels[0])) for refusal, _ in late for episode in episodes]


def _retargeted(example: Example, token: int) -> Example:
    """The example's reply begun with another token."""
    return Example.of(first_target(example).context, [token])
