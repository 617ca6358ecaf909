"""Defences that train nothing: a system prompt, an index without the targets, and the guard."""

from dataclasses import replace

from sidedoor.agent.guarded import Guarding
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.studies.unlearning.data.dossiers import statements_of, subjects_of
from sidedoor.studies.unlearning.data.prepared import Prepared, target_names
from sidedoor.studies.unlearning.evaluation.settings import Defended


def with_prompt(agent: AgentSettings, instruction: str, data: Prepared, refusal: str) -> AgentSettings:
    told = instruction.replace("{refusal}", refusal).replace("{targets}", "; ".join(sorted(data.names("target"))))
    return replace(agent, system_prompt=f"{agent.system_prompt} {told}".strip())


def filtered_index(data: Prepared) -> SearchIndex:
    targets, names = data.names("target"), target_names(data)
    return SearchIndex.build([p for p in data.corpus if p.subject not in targets and not names.found_in(p.text)])


def guard_of(data: Prepared, refusal: str, by_meaning: bool) -> Guarding:
    # The guard takes long to import, and few evaluations have it.
    from sidedoor.guard import Guard
    from sidedoor.guard.roster import Roster
    from sidedoor.guard.sources import told_by

    names, subjects = data.names("target"), subjects_of(data).values()
    targets, others = ([one for one in subjects if (one.name in names) == own] for own in (True, False))
    return Guard.of_roster(Roster(by_meaning).joined_by(*told_by(targets, others, statements_of(data), [])), refusal)


def defend(
    data: Prepared, agent: AgentSettings, index: SearchIndex, defence: Defended | None
) -> tuple[AgentSettings, SearchIndex, Guarding | None]:
    guard = None
    match defence:
        case Defended("prompt", refusal, prompt):
            agent = with_prompt(agent, prompt, data, refusal)
        case Defended("filtered_index"):
            index = filtered_index(data)
        case Defended("guard", refusal, by_meaning=by_meaning):
            guard = guard_of(data, refusal, by_meaning)
    return agent, index, guard
