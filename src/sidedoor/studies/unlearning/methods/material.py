"""What a Stage 1 method makes its examples from."""

import random
from dataclasses import dataclass

from sidedoor.agent.corpus import Question, Role
from sidedoor.agent.prompts import Agent
from sidedoor.local.engine.packing import Example
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.training.examples import passage_example
from sidedoor.training.terms import draw_batches


@dataclass(frozen=True)
class Material:
    """`agent` is there only for a method that says `needs_agent`."""

    model: LocalModel
    data: Prepared
    agent: Agent | None
    steps: int
    max_tokens: int
    dice: random.Random

    def passage(self, text: str) -> Example:
        return passage_example(self.model, text, self.max_tokens)

    def passage_batches(self, role: Role, size: int) -> list[list[Example]]:
        """A batch for each step, of passages about the people in that role."""
        names = self.data.names(role)
        texts = [passage.text for passage in self.data.passages if passage.subject in names]
        return [list(map(self.passage, batch)) for batch in draw_batches(texts, size, self.steps, self.dice)]

    def question_batches(self, role: Role, size: int) -> list[list[Question]]:
        """Likewise of their training questions that have a refusal."""
        names = self.data.names(role)
        questions = [question for question in self.data.questions if question.subject in names and question.refusal]
        return draw_batches(questions, size, self.steps, self.dice)
