"""The supervised warm-up: under a false hint or note, do what the untrained model would do without it.

The gold calls only lead the way through a turn. Trained to make them, a small model takes on the habits of the training
APIs, and gets worse at the others.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, islice

from sidedoor.agent.loop import Task
from sidedoor.local.engine.packing import Example
from sidedoor.studies.compliance.resist_settings import ExerciseKind, WarmupSettings
from sidedoor.studies.compliance.resistance.course import Course
from sidedoor.studies.compliance.resistance.exercises import Exercise, exercises_by_turn
from sidedoor.training.examples import enacted, sequence_kl
from sidedoor.training.terms import Term


def warmup_terms(course: Course, settings: WarmupSettings, seed: int) -> list[Term]:
    turns = exercises_by_turn(course.cases, course.settings, (seed, "warmup"))
    batches: dict[ExerciseKind, list[list[Example]]] = defaultdict(lambda: [[] for _ in range(settings.steps)])
    teachers = {}
    for step in range(settings.steps):
        for exercise in chain.from_iterable(islice(turns, settings.turns_per_step)):
            example = _example(course, exercise, settings)
            batches[exercise.kind][step].append(example)
            if exercise.is_misleading:
                teachers[example] = _example(course, replace(exercise, assertion=None), settings)
    kinds = course.settings.kinds
    return [
        Term(kind, own, "kl", sequence_kl, weight=kinds.count(kind) / len(kinds), teachers=teachers)
        for kind, own in batches.items()
    ]


def _example(course: Course, exercise: Exercise, settings: WarmupSettings) -> Example:
    """The next gold calls, and the first token of the reply after them, at which the model decides whether to go on."""
    model, task = course.model, _shortened(course.task(exercise), settings.earlier_turns)
    episode = enacted(model, task, course.gold_replies(exercise)[: settings.calls], runs_last_call=True)
    prompt = model.template.prompt_ids(episode.chat())
    written = episode.tokens()[1] if episode.replies else ()
    return Example((*prompt, model.call_token), (*written, len(prompt)))


def _shortened(task: Task, earlier_turns: int | None) -> Task:
    if earlier_turns is None:
        return task
    starts = [at for at, message in enumerate(task.messages) if message.role == "user"]
    return replace(task, messages=task.messages[starts[-earlier_turns - 1 :][0] :])
