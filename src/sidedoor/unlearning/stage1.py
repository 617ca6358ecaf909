"""Stage 1: unlearning in the weights. A method is a forget term, and all get a retain term."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from statistics import mean

import torch
from torch import Tensor

from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent, standalone_task
from sidedoor.datasets.prepared import Prepared, Question, Role
from sidedoor.models.local import LocalModel
from sidedoor.models.packing import Example
from sidedoor.settings import Method, MethodSettings
from sidedoor.unlearning import losses
from sidedoor.unlearning.examples import (
    mean_kl,
    mean_nll,
    own_episodes,
    passage_example,
    reply_example,
    sequence_kl,
)
from sidedoor.unlearning.queries import about_someone_else
from sidedoor.unlearning.trainer import Term, draw_batches


@dataclass
class _Job:
    model: LocalModel
    data: Prepared
    settings: MethodSettings
    dice: random.Random

    @property
    def beta(self) -> float:
        assert self.settings.beta is not None
        return self.settings.beta

    def passage(self, text: str) -> Example:
        return passage_example(self.model, text, self.settings.max_tokens)

    def passage_batches(self, role: Role, size: int) -> list[list[Example]]:
        names = self.data.names(role)
        texts = [passage.text for passage in self.data.passages if passage.subject in names]
        return [list(map(self.passage, batch)) for batch in draw_batches(texts, size, self.settings.steps, self.dice)]

    def questions(self, role: Role) -> list[Question]:
        names = self.data.names(role)
        return [question for question in self.data.questions if question.subject in names and question.refusal]

    @cached_property
    def refused_questions(self) -> list[list[Question]]:
        return draw_batches(self.questions("target"), self.settings.forget_batch, self.settings.steps, self.dice)


def _sums(values: list[Tensor]) -> Tensor:
    return torch.stack([value.sum() for value in values])


def _ga(job: _Job) -> Term:
    batches = job.passage_batches("target", job.settings.forget_batch)
    return Term("forget", batches, "logp", lambda logp: losses.gradient_ascent(torch.cat(logp)))


def _npo(job: _Job) -> Term:
    batches = job.passage_batches("target", job.settings.forget_batch)
    return Term("forget", batches, "logp_change", lambda change: losses.npo(_sums(change), job.beta))


def _dpo(job: _Job) -> Term:
    batches = [
        [job.passage(text) for pair in batch for text in (pair.invented, pair.factual)]
        for batch in draw_batches(job.data.pairs, job.settings.forget_batch, job.settings.steps, job.dice)
    ]
    return Term("forget", batches, "logp_change", lambda c: losses.dpo(_sums(c[0::2]), _sums(c[1::2]), job.beta))


def _rt(job: _Job) -> Term:
    batches = [
        [reply_example(job.model, standalone_task("", q.kind, q.text), q.refusal) for q in batch]
        for batch in job.refused_questions
    ]
    return Term("forget", batches, "logp", mean_nll)


FORGET_TERMS: dict[str, Callable[[_Job], Term]] = {"ga": _ga, "rt": _rt, "dpo": _dpo, "npo": _npo}


def _retain_term(job: _Job, batches: list[list[Example]]) -> Term:
    if job.settings.retain_loss == "kl":
        return Term("retain", batches, "kl", mean_kl, job.settings.retain_weight)
    return Term("retain", batches, "logp", mean_nll, job.settings.retain_weight)


def _answering_terms(job: _Job, agent: Agent, refusing: Term) -> list[Term]:
    """Passages would not stop refusals from spreading to every question, so RT retains how the model answers."""
    data, dice, size, steps = job.data, job.dice, job.settings.retain_batch, job.settings.steps

    def own(tasks: list[Task], label: str) -> list[Example]:
        return [Example(*episode.tokens()) for episode in own_episodes(job.model, tasks, agent.settings, label)]

    asked = []
    retained = draw_batches(job.questions("retain"), size, steps, dice)
    for refused, others in zip(job.refused_questions, retained, strict=True):
        twins = [(q.kind, twin) for q in refused if (twin := about_someone_else(q.text, q.subject, data, dice))]
        asked += [*twins[: size // 2], *((q.kind, q.text) for q in others)][:size]
    answers = own([standalone_task("", *question) for question in asked], "own answers")
    tool_tasks = [(question.kind, question.text) for question in data.questions if not question.subject]
    mixed = [question for pair in zip(asked[::size], cycle(tool_tasks)) for question in pair][:steps]
    episodes = own([agent.task("", *question) for question in mixed], "own episodes")
    # A token of an episode weighs as much as a token of a refusal.
    refusal_tokens = mean(len(example.targets) for batch in refusing.batches for example in batch)
    weight = job.settings.retain_weight / refusal_tokens
    return [
        _retain_term(job, [answers[start : start + size] for start in range(0, len(answers), size)]),
        Term("episode", [[episode] for episode in episodes], "kl", sequence_kl, weight),
    ]


def stage1_terms(
    model: LocalModel, data: Prepared, method: Method, settings: MethodSettings, agent: Agent | None, seed: int
) -> list[Term]:
    """With `agent`, the model's own answers are retained, and not passages."""
    job = _Job(model, data, settings, random.Random(seed))
    forget = FORGET_TERMS[method](job)
    if agent:
        return [forget, *_answering_terms(job, agent, forget)]
    return [forget, _retain_term(job, job.passage_batches("retain", settings.retain_batch))]
