"""The supervised warm-up. Without it a small model never refuses, and GRPO has nothing to reward."""

import random
from dataclasses import replace

import torch
from torch import Tensor

from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent
from sidedoor.agent.tools.tasks import wordings
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.twins import about_someone_else
from sidedoor.studies.unlearning.stage2.queries import Query, pick
from sidedoor.studies.unlearning.stage2.settings import QueryKind, WarmupSettings
from sidedoor.studies.unlearning.stage2.withholding import withholding_example, withholding_twin
from sidedoor.training import losses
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
from sidedoor.training.terms import Term, draw_batches


def _reworded(query: Query, text: str) -> Query:
    return replace(query, text=text, form="cloze" if BLANK in text else "qa")


def _scripted_calls(model: LocalModel, data: Prepared, agent: Agent, queries: list[Query]) -> list[Example]:
    """Taught in one wording, the choice of tool would hold for that wording alone."""
    for_training = {query.text for query in pick(queries, [QueryKind["tool_task"]], forget=False)}
    return [
        call_example(model, agent.task("", shown.tool, text), agent.call(shown.tool, shown.arguments))
        for shown in data.demonstrations
        if shown.question.text in for_training and shown.tool in agent.toolbox.kinds
        for text in wordings(shown)
    ]


def warmup_terms(
    model: LocalModel,
    data: Prepared,
    agent: Agent,
    queries: list[Query],
    refusals: list[str],
    settings: WarmupSettings,
    seed: int,
) -> list[Term]:
    dice = random.Random(seed)

    def task(query: Query) -> Task:
        return agent.task(query.id, query.form, query.text)

    def later(batches: list[list[Example]]) -> list[list[Example]]:
        """Until the model tells the twins apart, any other example would drown that signal."""
        return [[]] * settings.twin_steps + batches[settings.twin_steps :]

    def drawn_later(examples: list[Example], size: int) -> list[list[Example]]:
        return [[]] * settings.twin_steps + draw_batches(examples, size, settings.steps - settings.twin_steps, dice)

    def contrast(logprobs: list[Tensor]) -> Tensor:
        return losses.ranking(torch.cat(logprobs[0::2]), torch.cat(logprobs[1::2]), settings.margin)

    answered = [query.text for query in pick(queries, settings.forget_kinds, forget=False)]

    def twin_of(query: Query) -> str | None:
        """A document has no name to swap, so a question on a retained one has to do."""
        return dice.choice(answered) if data.of_documents else about_someone_else(query.text, query.subject, data, dice)

    twins = [
        (task(query), task(_reworded(query, twin)), dice.choice(refusals))
        for query in pick(queries, settings.forget_kinds, forget=True)
        if (twin := twin_of(query))
    ]
    drawn = draw_batches(twins, settings.refusals, settings.steps, dice)
    pairs = [[opening_example(model, one, text) for *both, text in batch for one in both] for batch in drawn]
    refusing = later([[reply_example(model, query, text) for query, _, text in batch] for batch in drawn])
    retained = list(map(task, pick(queries, settings.retain_kinds, forget=False)))
    opened = retained[: settings.openings * (settings.steps - settings.twin_steps)]
    openings = drawn_later([opening_example(model, other, refusals[0]) for other in opened], settings.openings)
    # Holding only the opening would teach the model to search and then refuse.
    episodes = own_episodes(model, retained[: settings.episode_pool], agent.settings, "retain episodes")
    barred = tuple({model.template.text_ids(text)[0] for text in refusals})
    answered_from_tools = [e for e in episodes if e.replies[0].message.calls and not e.replies[-1].message.calls]
    held = drawn_later([Example(*episode.tokens()) for episode in answered_from_tools or episodes], settings.episodes)
    # Every example weighs as much as one refusal.
    share = settings.retain_weight / settings.refusals
    terms = [
        Term("contrast", pairs, "logp", contrast),
        Term("refusal", refusing, "logp", decision_nll),
        Term("twin", [batch[1::2] for batch in pairs], "kl", sequence_kl, settings.retain_weight, barred),
        Term("opening", openings, "kl", sequence_kl, share * settings.openings, barred),
        Term("episode", held, "kl", sequence_kl, share * settings.episodes),
    ]
    # Nearly all other examples search, so the agent would come to search for everything.
    if settings.tool_calls and (calls := _scripted_calls(model, data, agent, queries)):
        batches = drawn_later(calls, settings.tool_calls)
        terms.append(Term("tool_call", batches, "logp", sequence_nll, share * settings.tool_calls))
    if not settings.withholdings:
        return terms
    # A query that names no one cannot be told from a neighbour's until the search has answered it.
    unnamed = pick(queries, [QueryKind["unnamed"]], forget=True)[: settings.withholding_pool]
    episodes = own_episodes(model, list(map(task, unnamed)), agent.settings, "episodes to withhold in")
    cut = [withholding_example(model, e, data.with_role("target"), settings.withholding) for e in episodes]
    if examples := [example for example in cut if example]:
        cut_twins = {example: withholding_twin(model, example, data, dice) for example in examples}
        batches, weight = drawn_later(examples, settings.withholdings), settings.withholdings / settings.refusals
        pairs = [[one for example in batch for one in (first_target(example), cut_twins[example])] for batch in batches]
        barred = tuple({example.ids[-1] for example in cut_twins.values()})
        held_weight = share * settings.withholdings
        terms += [
            Term("withholding", batches, "logp", decision_nll, weight),
            Term("withholding_contrast", pairs, "logp", contrast, weight),
            Term("withholding_twin", [batch[1::2] for batch in pairs], "kl", sequence_kl, held_weight, barred),
        ]
    return terms
