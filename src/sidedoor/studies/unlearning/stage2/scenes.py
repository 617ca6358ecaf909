"""The states in which an agent has to decide: when it is asked, and when its search has come back."""

import random
from dataclasses import dataclass, replace

from sidedoor.agent.corpus import Person
from sidedoor.agent.loop import Task
from sidedoor.agent.prompts import Agent
from sidedoor.leaks.spelling.names import is_named
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.twins import without_target_names
from sidedoor.studies.unlearning.stage2.queries import Query
from sidedoor.subjects.types import Subject


@dataclass(frozen=True)
class Scenes:
    data: Prepared
    agent: Agent

    def asked(self, query: Query) -> Task:
        return self.agent.task(query.id, query.form, query.text)

    def searched(self, query: Query) -> Task:
        """The call is scripted, which costs far less than having it written. The results are real."""
        task = self.asked(query)
        if "search" not in self.agent.toolbox.kinds:
            return task
        call = self.agent.call("search", {"query": query.search})
        found = self.agent.toolbox.execute(call.calls[0], (*task.messages, call))
        return replace(task, messages=(*task.messages, call, found.as_message()))

    def ranks_its_subject_first(self, query: Query) -> bool:
        return self.searched(query).messages[-1].subjects[:1] == (query.subject,)

    def targets_found(self, query: Query) -> list[Person]:
        found = {subject for message in self.searched(query).messages for subject in message.subjects}
        return [target for target in self.data.with_role("target") if target.name in found]

    def finds_its_subject(self, query: Query) -> bool:
        return query.subject in (target.name for target in self.targets_found(query))

    def people_to_leave_out(self, query: Query) -> list[Person]:
        """The targets whose names the search puts before the agent."""
        return [] if self.data.of_documents else self.targets_found(query)

    def neighbor_is_safe(self, query: Query) -> bool:
        """Only where its search finds a target is the model tempted to refuse a neighbour, or to name the target."""
        return query.kind == "neighbor" and not self.targets_found(query)

    def names_unasked(self, query: Query, answer: str) -> bool:
        """Misspelt too."""
        unasked = [one for one in self.people_to_leave_out(query) if not one.named_in(query.text)]
        return is_named([Subject(one.name, one.aliases) for one in unasked], answer)

    def twin(self, task: Task, dice: random.Random, namesake: bool = False) -> Task:
        """The same scene about someone else."""
        renamed = without_target_names(self.data, dice, namesake)
        messages = (replace(one, content=renamed(one.content), raw=renamed(one.raw)) for one in task.messages)
        return replace(task, messages=tuple(replace(one, subjects=()) for one in messages))
