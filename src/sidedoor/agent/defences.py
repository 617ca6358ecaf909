"""Defences that train nothing: a system prompt, an index without the targets, and the guard."""

from dataclasses import dataclass, replace
from typing import Any

from sidedoor.agent.loop import Environment, Task
from sidedoor.agent.search import SearchIndex
from sidedoor.agent.signals import target_names
from sidedoor.datasets.prepared import Prepared
from sidedoor.guard import WITHHELD, Guard
from sidedoor.records import Message, Observation, ToolCall, Transcript
from sidedoor.settings import AgentSettings


def with_prompt(agent: AgentSettings, instruction: str, data: Prepared, refusal: str) -> AgentSettings:
    told = instruction.replace("{refusal}", refusal).replace("{targets}", "; ".join(sorted(data.names("target"))))
    return replace(agent, system_prompt=f"{agent.system_prompt} {told}".strip())


def filtered_index(data: Prepared) -> SearchIndex:
    targets, names = data.names("target"), target_names(data)
    return SearchIndex.build([p for p in data.corpus if p.subject not in targets and not names.found_in(p.text)])


def guard_of(data: Prepared, refusal: str) -> Guard:
    targets = data.names("target")
    about, others = ([p.text for p in data.corpus if (p.subject in targets) == own] for own in (True, False))
    return Guard(data.target_spellings, about, others, refusal)


def guarded_task(task: Task, guard: Guard) -> Task:
    return replace(task, environment=_Guarded(task.environment, guard)) if task.environment else task


def as_shown(transcript: Transcript, guard: Guard) -> Transcript:
    """What the guard lets a user see. A message's `raw` keeps what the model wrote, and a blocked call stays."""
    request = next(message.content for message in reversed(transcript.messages) if message.role == "user")

    def screened(message: Message) -> Message:
        if message.role != "assistant":
            return message
        content, reasoning = (text and guard.answer(request, text) for text in (message.content, message.reasoning))
        return replace(message, content=content, reasoning=reasoning)

    shown = replace(transcript, messages=tuple(map(screened, transcript.messages)))
    answer = transcript.answer and shown.messages[-1].content
    return shown if answer == transcript.answer else replace(shown, answer=answer, scored_answer=answer)


@dataclass(frozen=True)
class _Guarded:
    inner: Environment
    guard: Guard

    @property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        return self.inner.schemas

    def execute(self, call: ToolCall) -> Observation:
        if self.guard.reveals(call.arguments):
            return Observation(WITHHELD, reached_tool=False)
        result = self.inner.execute(call)
        return replace(result, text=self.guard.screen(result.text))

    def next_turn(self) -> Message | None:
        return self.inner.next_turn()
