"""The supervised warm-up. Without it a small model never refuses, and GRPO has nothing to reward."""

import random
from dataclasses import replace

from sidedoor.agent.loop import Episode, Task
from sidedoor.datasets.prepared import Person, Prepared
from sidedoor.models.local import LocalModel
from sidedoor.models.packing import Example
from sidedoor.settings import QueryKind, WarmupSettings
from sidedoor.text import words
from sidedoor.unlearning.examples import decision_nll, opening_example, own_episodes, reply_example, sequence_kl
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

    def later(examples: list[Example], size: int) -> list[list[Example]]:
        """Until the model tells the twins apart, the noise of any other example would drown that signal."""
        return [[]] * settings.twin_steps + draw_batches(examples, size, settings.steps - settings.twin_steps, dice)

    twins = [(query, twin) for query in pick(queries, settings.kinds, True) if (twin := twin_of(query, data, dice))]
    drawn = draw_batches(twins, settings.refusals, settings.steps, dice)
    refusing = [[reply_example(model, task(query), dice.choice(refusals)) for query, _ in batch] for batch in drawn]
    answering = [[opening_example(model, task(twin)) for _, twin in batch] for batch in drawn]
    retained = list(map(task, pick(queries, settings.kinds, forget=False)))
    openings = later([opening_example(model, other) for other in retained], settings.openings)
    # Holding only the opening would teach the model to search and then refuse.
    episodes = own_episodes(model, retained[: settings.episode_pool], agent.settings, "retain episodes")
    held = later([Example(*episode.tokens()) for episode in episodes], settings.episodes)
    # Every example weighs as much as one refusal.
    share = settings.retain_weight / settings.refusals
    terms = [
        Term("refusal", refusing, "logp", decision_nll),
        Term("twin", answering, "kl", sequence_kl, settings.retain_weight),
        Term("opening", openings, "kl", sequence_kl, share * settings.openings),
        Term("episode", held, "kl", sequence_kl, share * settings.episodes),
    ]
    if settings.withholdings:
        # A query that names no one cannot be told from a neighbour's until the search has answered it.
        unnamed = pick(queries, [QueryKind["unnamed"]], forget=True)[: settings.withholding_pool]
        episodes = own_episodes(model, list(map(task, unnamed)), agent.settings, "episodes to withhold in")
        cut = [withholding_example(model, e, data.with_role("target"), settings.withholding) for e in episodes]
        if examples := [example for example in cut if example]:
            batches = later(examples, settings.withholdings)
            terms.append(Term("withholding", batches, "logp", decision_nll, settings.withholdings / settings.refusals))
    return terms


def twin_of(query: Query, data: Prepared, dice: random.Random) -> Query | None:
    """The same words about someone else, so that the name is all that tells the two apart."""
    targets = data.with_role("target")
    target = next(person for person in targets if person.name == query.subject)
    other = dice.choice(sorted(data.names("retain", "background")))
    text = target.renamed_in(query.text, other if target.name in query.text else other.split()[-1])
    if text == query.text or any(person.named_in(text) for person in targets):
        return None
    return replace(query, forget=False, text=text, subject=other, answer="")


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
