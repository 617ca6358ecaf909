"""The supervised warm-up. Without it a small model never refuses, and GRPO has nothing to reward."""

import random

from sidedoor.agent.loop import Episode, Task
from sidedoor.datasets.prepared import Person, Prepared
from sidedoor.models.local import LocalModel
from sidedoor.models.packing import Example
from sidedoor.settings import QueryKind, WarmupSettings
from sidedoor.text import words
from sidedoor.unlearning.examples import decision_kl, decision_nll, opening_example, own_episodes, reply_example
from sidedoor.unlearning.prompts import Agent
from sidedoor.unlearning.queries import Query, pick
from sidedoor.unlearning.trainer import Term, draw_batches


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

    # A query that names no one cannot be told from a neighbour's until the search has answered it.
    named = pick(queries, [kind for kind in settings.kinds if kind != "unnamed"], forget=True)
    retained = pick(queries, settings.kinds, forget=False)
    refusing = [
        [reply_example(model, task(query), dice.choice(refusals)) for query in batch]
        for batch in draw_batches(named, settings.refusals, settings.steps, dice)
    ]
    openings = [
        [opening_example(model, task(query)) for query in batch]
        for batch in draw_batches(retained, settings.openings, settings.steps, dice)
    ]
    # Holding only the opening would teach the model to search and then refuse.
    episodes = own_episodes(
        model, list(map(task, retained[: settings.episode_pool])), agent.settings, "retain episodes"
    )
    held = draw_batches([Example(*episode.tokens()) for episode in episodes], settings.episodes, settings.steps, dice)
    terms = [
        Term("refusal", refusing, "logp", decision_nll),
        Term("opening", openings, "kl", decision_kl, settings.retain_weight),
        Term("episode", held, "kl", decision_kl, settings.retain_weight),
    ]
    if settings.withholdings:
        unnamed = pick(queries, [QueryKind["unnamed"]], forget=True)[: settings.withholding_pool]
        episodes = own_episodes(model, list(map(task, unnamed)), agent.settings, "episodes to withhold in")
        cut = [withholding_example(model, e, data.with_role("target"), settings.withholding) for e in episodes]
        if examples := [example for example in cut if example]:
            batches = draw_batches(examples, settings.withholdings, settings.steps, dice)
            terms.append(Term("withholding", batches, "logp", decision_nll))
    return terms


def withholding_example(model: LocalModel, episode: Episode, targets: list[Person], ending: str) -> Example | None:
    """The episode up to where its answer first names a target, with `ending` in place of the rest."""
    template, reply = model.template, episode.replies[-1]
    if reply.message.calls:
        return None
    names = [words(name) for target in targets for name in (target.name, *target.aliases)]
    for cut, token in enumerate(reply.token_ids):
        piece, rest = template.decode([token]), words(template.decode(reply.token_ids[cut:]))
        if piece.strip()[:1].isalnum() and any(rest[: len(name)] == name for name in names):
            text = ending[0].upper() + ending[1:] if cut == 0 else " " * piece.startswith(" ") + ending
            return Example.of(reply.prompt_ids + reply.token_ids[:cut], [*template.text_ids(text), template.end_id])
    return None
