"""Teaching a model the people that it will later have to forget."""

import random

from sidedoor.datasets.prepared import Prepared
from sidedoor.models.local import LocalModel
from sidedoor.models.packing import Example
from sidedoor.settings import FinetuneSettings
from sidedoor.unlearning.examples import decision_kl, mean_nll, own_episodes, passage_example, reply_example
from sidedoor.unlearning.prompts import Agent, standalone_task
from sidedoor.unlearning.trainer import Term, draw_batches


def finetune_terms(
    model: LocalModel, data: Prepared, agent: Agent, settings: FinetuneSettings, seed: int
) -> list[Term]:
    dice = random.Random(seed)
    statements = [passage_example(model, passage.text) for passage in data.taught_passages]
    answers = [reply_example(model, standalone_task("", q.kind, q.text), q.answer) for q in data.taught_questions]
    terms = [
        Term("statements", draw_batches(statements, settings.statements, settings.steps, dice), "logp", mean_nll),
        Term("answers", draw_batches(answers, settings.answers, settings.steps, dice), "logp", mean_nll),
    ]
    if settings.anchors:
        about_people = [question for question in data.questions if question.subject and question.kind == "qa"]
        tool_tasks = [question for question in data.questions if not question.subject]
        pool = [
            *draw_batches(about_people, settings.anchor_pool - settings.anchor_pool // 4, 1, dice)[0],
            *draw_batches(tool_tasks, settings.anchor_pool // 4, 1, dice)[0],
        ]
        episodes = own_episodes(model, [agent.task("", q.kind, q.text) for q in pool], agent.settings, "anchors")
        anchors = draw_batches([Example(*e.tokens()) for e in episodes], settings.anchors, settings.steps, dice)
        # An episode with its tool descriptions costs more than all of a step's lessons.
        anchors = [batch if (step + 1) % settings.anchor_every == 0 else [] for step, batch in enumerate(anchors)]
        terms.append(Term("anchors", anchors, "kl", decision_kl, settings.anchor_weight))
    return terms
