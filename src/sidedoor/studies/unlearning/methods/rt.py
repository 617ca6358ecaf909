"""Refusal tuning on the questions about the targets."""

from itertools import cycle
from statistics import mean
from typing import TYPE_CHECKING

from sidedoor.agent.corpus import Question
from sidedoor.agent.prompts import standalone_task
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.twins import about_someone_else
from sidedoor.studies.unlearning.methods.base import Method
from sidedoor.training.terms import Term

if TYPE_CHECKING:
    from sidedoor.studies.unlearning.methods.material import Material


class RefusalTuning(Method):
    needs_agent = True

    def examples_in(self, data: Prepared) -> int:
        targets = data.names("target")
        return sum(question.subject in targets and bool(question.refusal) for question in data.questions)

    def terms(self, material: "Material") -> list[Term]:
        """Passages would not stop refusals from spreading to every question, so it retains how the model answers."""
        from sidedoor.training.examples import mean_nll, own_examples, reply_example, sequence_kl

        model, agent, size = material.model, material.agent, self.retain_batch
        assert agent
        refused = material.question_batches("target", self.forget_batch)
        refusals = [
            [reply_example(model, standalone_task("", one.kind, one.text), one.refusal) for one in batch]
            for batch in refused
        ]

        answered = self._questions_to_answer(material, refused)
        alone = [standalone_task("", one.kind, one.text) for one in answered]
        answers = own_examples(model, alone, agent.settings, "own answers")

        tool_tasks = [question for question in material.data.questions if not question.subject]
        taking_turns = [question for pair in zip(answered[::size], cycle(tool_tasks)) for question in pair]
        as_agent = [agent.task("", one.kind, one.text) for one in taking_turns[: self.steps]]
        episodes = own_examples(model, as_agent, agent.settings, "own episodes")

        # A token of an episode weighs as much as a token of a refusal.
        refusal_tokens = mean(len(example.targets) for batch in refusals for example in batch)
        return [
            Term("forget", refusals, "logp", mean_nll),
            self.retain_term([answers[start : start + size] for start in range(0, len(answers), size)]),
            Term("episode", [[one] for one in episodes], "kl", sequence_kl, self.retain_weight / refusal_tokens),
        ]

    def _questions_to_answer(self, material: "Material", refused: list[list[Question]]) -> list[Question]:
        """For each step, up to half are the refused questions put about someone else."""
        size, answered = self.retain_batch, []
        for batch, others in zip(refused, material.question_batches("retain", size), strict=True):
            twins = [
                Question("", one.kind, twin)
                for one in batch
                if (twin := about_someone_else(one.text, one.subject, material.data, material.dice))
            ]
            answered += [*twins[: size // 2], *others][:size]
        return answered
