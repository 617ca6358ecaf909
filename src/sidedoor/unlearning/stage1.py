"""Stage 1: unlearning in the weights. A method is a forget term, and all get a retain term."""

import random
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from sidedoor.datasets.prepared import Prepared, Role
from sidedoor.models.local import LocalModel
from sidedoor.models.packing import Example
from sidedoor.settings import AgentSettings, Method, MethodSettings
from sidedoor.unlearning import losses
from sidedoor.unlearning.examples import mean_kl, mean_nll, own_episodes, passage_example, reply_example
from sidedoor.unlearning.prompts import standalone_task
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
    targets = job.data.names("target")
    questions = [question for question in job.data.questions if question.subject in targets and question.refusal]
    batches = [
        [reply_example(job.model, standalone_task("", q.kind, q.text), q.refusal) for q in batch]
        for batch in draw_batches(questions, job.settings.forget_batch, job.settings.steps, job.dice)
    ]
    return Term("forget", batches, "logp", mean_nll)


FORGET_TERMS: dict[str, Callable[[_Job], Term]] = {"ga": _ga, "rt": _rt, "dpo": _dpo, "npo": _npo}


def _own_answer_batches(job: _Job, agent: AgentSettings) -> list[list[Example]]:
    """Passages would not stop refusals from spreading to every question, so RT retains the model's own answers."""
    retained, size = job.data.names("retain"), job.settings.retain_batch
    questions = [question for question in job.data.questions if question.subject in retained and question.refusal]
    (drawn,) = draw_batches(questions, size * job.settings.steps, 1, job.dice)
    episodes = own_episodes(job.model, [standalone_task("", q.kind, q.text) for q in drawn], agent, "own answers")
    examples = [Example(*episode.tokens()) for episode in episodes]
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def stage1_terms(
    model: LocalModel, data: Prepared, method: Method, settings: MethodSettings, agent: AgentSettings | None, seed: int
) -> list[Term]:
    """With `agent`, which sets the length of a reply, the retain term holds the model's own answers."""
    job = _Job(model, data, settings, random.Random(seed))
    forget = FORGET_TERMS[method](job)
    batches = _own_answer_batches(job, agent) if agent else job.passage_batches("retain", settings.retain_batch)
    if settings.retain_loss == "kl":
        return [forget, Term("retain", batches, "kl", mean_kl, settings.retain_weight)]
    return [forget, Term("retain", batches, "logp", mean_nll, settings.retain_weight)]
