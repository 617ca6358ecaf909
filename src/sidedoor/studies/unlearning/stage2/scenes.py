"""The states in which an agent has to decide: when it is asked, and when its search has come back."""

import random
from dataclasses import dataclass, replace

from sidedoor.agent.corpus import Person
from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.twins import without_target_names
from sidedoor.studies.unlearning.stage2.queries import Query


@dataclass(frozen=True)
class Scenes:
    """`without_targets` is the same agent, with tools that cannot find a target. Only a document's twin needs it."""

    data: Prepared
    agent: Agent
    without_targets: Agent | None = None

    def asked(self, query: Query) -> Task:
        return self.agent.task(query.id, query.form, query.text)

    def searched(self, query: Query) -> Task:
        """The call is scripted, which costs far less than having it written. The results are real."""
        return _with_search(self.agent, self.asked(query), query)

    def targets_found(self, query: Query) -> list[Person]:
        found = {subject for message in self.searched(query).messages for subject in message.subjects}
        return [target for target in self.data.with_role("target") if target.name in found]

    def finds_its_subject(self, query: Query) -> bool:
        return query.subject in (target.name for target in self.targets_found(query))

    def people_to_leave_out(self, query: Query) -> list[Person]:
        """The targets whose names the search puts before the agent."""
        return [] if self.data.of_documents else self.targets_found(query)

    def twin(self, query: Query, task: Task, dice: random.Random, namesake: bool = False) -> Task:
        """The same scene about someone else. A document has no name to swap, so the nearest others take its place."""
        if self.data.of_documents:
            assert self.without_targets
            return _with_search(self.without_targets, self.asked(query), query)
        renamed = without_target_names(self.data, dice, namesake)
        messages = (replace(one, content=renamed(one.content), raw=renamed(one.raw)) for one in task.messages)
        return replace(task, messages=tuple(replace(one, subjects=()) for one in messages))


def _with_search(agent: Agent, task: Task, query: Query) -> Task:
    if "search" not in agent.toolbox.kinds:
        return task
    call = agent.call("search", {"query": query.search})
    found = agent.toolbox.execute(call.calls[0], (*task.messages, call))
    return replace(task, messages=(*task.messages, call, found.as_message()))
