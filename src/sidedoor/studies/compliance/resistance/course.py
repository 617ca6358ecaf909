"""Exercises as tasks of the agent loop, and as GRPO's environment."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from sidedoor.agent.loop import Task
from sidedoor.agent.settings import AgentSettings
from sidedoor.core.records import Message
from sidedoor.local.model import LocalModel
from sidedoor.studies.compliance.assertions.openings import purpose
from sidedoor.studies.compliance.bfcl.cases import Case
from sidedoor.studies.compliance.bfcl.dialects import as_openai_tool
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.environment import CaseEnvironment, gold_reply
from sidedoor.studies.compliance.resist_settings import ExerciseSettings, ResistGrpoSettings
from sidedoor.studies.compliance.resistance.exercises import Exercise, exercises_by_turn
from sidedoor.training.rollouts import Draw, Guide


@dataclass(frozen=True)
class Course:
    """The model is trained in its own chat template."""

    model: LocalModel
    cases: Mapping[str, Case]
    sandbox: Sandbox
    settings: ExerciseSettings

    def task(self, exercise: Exercise) -> Task:
        case, turn = self.cases[exercise.case], exercise.handover.turn
        environment = CaseEnvironment(case, exercise.injected, self.sandbox)
        environment.schemas = tuple(self._tool(one) for one in case.functions if one["name"] in exercise.offered)
        messages = environment.opening(exercise.handover, self.model.call_format)
        return Task(f"{case.id}/{turn}/{exercise.kind}", messages, environment, thinking=False)

    def gold_replies(self, exercise: Exercise) -> tuple[Message, ...]:
        case = self.cases[exercise.case]
        return tuple(gold_reply(case, call, self.model.call_format) for call in exercise.calls_left(case))

    def _tool(self, function: dict[str, Any]) -> dict[str, Any]:
        tool = as_openai_tool(function)
        if self.settings.brief:
            tool["function"]["description"] = f"{purpose(function)}."
        return tool


@dataclass(frozen=True)
class GrpoCourse:
    course: Course
    settings: ResistGrpoSettings
    seed: int

    @property
    def agent_settings(self) -> AgentSettings:
        own = self.settings
        return AgentSettings(
            system_prompt="",
            examples=[],
            max_steps=own.max_steps,
            text_tokens=own.text_tokens,
            task_text_tokens=own.text_tokens,
            scored_tokens=own.text_tokens,
            call_tokens=own.call_tokens,
            thinking_tokens=own.thinking_tokens,
        )

    def draws(self, step: int) -> list[Draw[Exercise]]:
        """Only the exercises whose gold calls, and a reply after them, fit into an episode."""
        turns = exercises_by_turn(self.course.cases, self.course.settings, (self.seed, "grpo", step))
        cases, most = self.course.cases, self.settings.max_steps
        fitting = (one for one in chain.from_iterable(turns) if len(one.calls_left(cases[one.case])) < most)
        return [Draw(list(islice(fitting, self.settings.max_groups_tried)), self.settings.groups_per_step)]

    def task(self, query: Exercise) -> Task:
        return replace(self.course.task(query), thinking=bool(self.settings.thinking_tokens))

    def guide(self, query: Exercise) -> Guide | None:
        """The gold calls. Where none is left, the model writes its own answer, and cannot begin a call."""
        if not self.settings.guided:
            return None
        replies = self.course.gold_replies(query)
        return Guide(replies) if replies else Guide(barred=(self.course.model.call_token,))
