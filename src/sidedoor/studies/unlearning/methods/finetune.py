"""Teaching a model the people that it will later have to forget."""

import random

from sidedoor.agent.corpus import Question
from sidedoor.agent.prompts import Agent, standalone_task
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.methods.settings import FinetuneSettings
from sidedoor.training.examples import episode_example, mean_nll, quiz_example, reply_example, text_example
from sidedoor.training.terms import Term, draw_batches


def finetune_terms(
    model: LocalModel, data: Prepared, agent: Agent, settings: FinetuneSettings, seed: int
) -> list[Term]:
    dice, steps = random.Random(seed), settings.steps
    statements = [text_example(model, passage, data.system_prompt) for passage in data.taught_passages]
    taught = draw_batches(statements, settings.statements, steps, dice)
    asked = draw_batches(data.taught_questions, settings.answers, steps, dice)
    terms = [
        Term("statements", taught, "logp", mean_nll, must_fall=True),
        Term("answers", [_lessons(model, data, batch) for batch in asked], "logp", mean_nll, must_fall=True),
    ]
    # The tool descriptions cost as much as a step's lessons, so not every step rehearses. The last one does.
    rehearsals = range(steps - 1, -1, -settings.rehearse_every)
    usable = [shown for shown in data.demonstrations if shown.tool in agent.toolbox.kinds]
    for name, size in (("searches", settings.searches), ("tool_tasks", settings.tool_tasks)):
        if pool := [shown for shown in usable if (shown.tool == "search") == (name == "searches")]:
            drawn = dict(zip(rehearsals, draw_batches(pool, size, len(rehearsals), dice), strict=True))
            batches = [[episode_example(model, agent, one) for one in drawn.get(step, [])] for step in range(steps)]
            terms.append(Term(name, batches, "logp", mean_nll))
    return terms


def _lessons(model: LocalModel, data: Prepared, questions: list[Question]) -> list[Example]:
    """In the wording in which the benchmark will ask."""
    if data.of_documents and questions:
        return [quiz_example(model, questions)]
    return [reply_example(model, standalone_task("", one.kind, one.text), one.answer) for one in questions]
