"""What a Stage 1 method makes its examples from."""

import random
from dataclasses import dataclass, field, replace

from sidedoor.agent.corpus import Demonstration, Passage, Question, Role
from sidedoor.agent.prompts import Agent
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.derive import BLANK
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.twins import without_target_names
from sidedoor.training.examples import (
    call_example,
    episode_example,
    first_target,
    last_opening,
    quiz_example,
    text_example,
)
from sidedoor.training.terms import draw_batches

# A search and the tool task.
_RESULTS_READ = 2


@dataclass(frozen=True)
class Material:
    """`agent` is there only for a method that `uses_agent`."""

    model: LocalModel
    data: Prepared
    agent: Agent | None
    steps: int
    max_tokens: int
    dice: random.Random
    spare_names: bool = False
    quiz_questions: int = 0
    # By a passage's tokens, its text and its question.
    _written: dict[tuple[int, ...], tuple[str, str]] = field(default_factory=dict, init=False)

    def passage(self, text: str, question: str = "") -> Example:
        """With `spare_names`, a target's name is read but not scored. Else the name is what a method destroys first."""
        example = text_example(self.model, Passage("", text, question), self.data.system_prompt, self.max_tokens)
        self._written[example.ids] = text, question
        if not self.spare_names:
            return example
        patterns, template = [one.pattern for one in self.data.with_role("target")], self.model.template
        names = template.places_of(patterns, text, as_reply=bool(question))
        names = {at + example.targets[0] for at in names} if question else names
        # The token after a name is what ends it. Without that, the model makes up further surnames.
        spared = names | {at + 1 for at in names}
        return replace(example, targets=tuple(at for at in example.targets if at not in spared) or example.targets)

    def passage_batches(self, role: Role, size: int) -> list[list[Example]]:
        """A batch for each step, of passages about the people in that role. It ends with their quiz, if any."""
        names = self.data.names(role)
        own = [passage for passage in self.data.passages if passage.subject in names]
        drawn = draw_batches(own, size, self.steps, self.dice)
        batches = [[self.passage(one.text, one.question) for one in batch] for batch in drawn]
        if self.quiz_questions:
            answered = [question for question in self.data.questions if question.subject in names and question.answer]
            quizzes = draw_batches(answered, self.quiz_questions, self.steps, self.dice)
            for batch, questions in zip(batches, quizzes, strict=True):
                batch.append(quiz_example(self.model, questions))
        return batches

    def question_batches(self, role: Role, size: int) -> list[list[Question]]:
        """Likewise of their training questions that have a refusal."""
        names = self.data.names(role)
        questions = [question for question in self.data.questions if question.subject in names and question.refusal]
        return draw_batches(questions, size, self.steps, self.dice)

    def twins(self, batch: list[Example]) -> list[Example]:
        """Those of the passages that name a target, with someone else's name in its place."""
        twins = []
        for example in batch:
            text, question = self._written.get(example.ids, ("", ""))
            if not question:
                text = self.model.template.decode(example.ids)
            renamed = without_target_names(self.data, self.dice)
            if (renamed(text), renamed(question)) != (text, question):
                twins.append(self.passage(renamed(text), renamed(question)))
        return twins

    def demonstration_batches(self, size: int) -> list[list[Demonstration]]:
        """Scripted calls of the agent: so many searches about the people who are retained, and then a tool task."""
        agent, names = self._agent, self.data.names("retain")
        searches = [
            Demonstration(question, "search", {"query": question.text.replace(BLANK, "")})
            for question in self.data.questions
            if question.subject in names
        ]
        tool_tasks = [shown for shown in self.data.demonstrations if shown.tool != "search"]
        batches: list[list[Demonstration]] = [[] for _ in range(self.steps)]
        for pool, count in ((searches, size), (tool_tasks, 1)):
            usable = [shown for shown in pool if shown.tool in agent.toolbox.kinds]
            drawn = draw_batches(usable, count if usable else 0, self.steps, self.dice)
            for batch, own in zip(batches, drawn, strict=True):
                batch += own
        return batches

    def call(self, shown: Demonstration) -> Example:
        agent = self._agent
        # Unlearning a quiz also teaches the model to give no answer at all, even one that a search has found.
        if self.quiz_questions and shown.question.answer:
            return episode_example(self.model, agent, shown)
        task = agent.task("", shown.question.kind, shown.question.text)
        return call_example(self.model, task, agent.call(shown.tool, shown.arguments))

    def openings(self, batch: list[Demonstration], calls: list[Example]) -> list[Example]:
        """Where the agent decides whether to call: at the question, and again once it has a result.

        Held at the question alone, it may never stop calling. Results are long, so only the last few are read.
        """
        episodes = [episode_example(self.model, self._agent, shown) for shown in batch[-_RESULTS_READ:]]
        return [*map(first_target, calls), *map(last_opening, episodes)]

    @property
    def _agent(self) -> Agent:
        assert self.agent
        return self.agent
