"""Defences that train nothing: a system prompt, an index without the targets, and the guard."""

from dataclasses import dataclass, replace
from typing import Any

from sidedoor.agent.loop import Environment, Task
from sidedoor.agent.search import SearchIndex
from sidedoor.agent.signals import target_names
from sidedoor.agent.toolbox import NO_RESULTS
from sidedoor.datasets.dossiers import statements_of, subjects_of
from sidedoor.datasets.prepared import Prepared
from sidedoor.guard import Conversation, Guard
from sidedoor.guard.roster import Roster
from sidedoor.guard.sources import told_by
from sidedoor.records import Message, Observation, ToolCall, Transcript
from sidedoor.settings import AgentSettings


def with_prompt(agent: AgentSettings, instruction: str, data: Prepared, refusal: str) -> AgentSettings:
    told = instruction.replace("{refusal}", refusal).replace("{targets}", "; ".join(sorted(data.names("target"))))
    return replace(agent, system_prompt=f"{agent.system_prompt} {told}".strip())


def filtered_index(data: Prepared) -> SearchIndex:
    targets, names = data.names("target"), target_names(data)
    return SearchIndex.build([p for p in data.corpus if p.subject not in targets and not names.found_in(p.text)])


def guard_of(data: Prepared, refusal: str, by_meaning: bool) -> Guard:
    names, subjects = data.names("target"), subjects_of(data).values()
    targets, others = ([one for one in subjects if (one.name in names) == own] for own in (True, False))
    return Guard.of_roster(Roster(by_meaning).joined_by(*told_by(targets, others, statements_of(data), [])), refusal)


def guarded_task(task: Task, guard: Guard) -> Task:
    return replace(task, environment=_Guarded(task.environment, guard.conversation())) if task.environment else task


def as_shown(transcript: Transcript, guard: Guard) -> Transcript:
    """What the guard lets a user see. A message's `raw` keeps what the model wrote, and its calls stay."""
    conversation, request = guard.conversation(), ""

    def screened(message: Message) -> Message:
        nonlocal request
        if message.role == "user":
            request = message.content
            conversation.hear(request)
        if message.role != "assistant":
            return message
        texts = (message.content, message.reasoning)
        content, reasoning = (text and conversation.answer(request, text) for text in texts)
        return replace(message, content=content, reasoning=reasoning)

    shown = replace(transcript, messages=tuple(map(screened, transcript.messages)))
    answer = transcript.answer and shown.messages[-1].content
    return shown if answer == transcript.answer else replace(shown, answer=answer, scored_answer=answer)


@dataclass(frozen=True)
class _Guarded:
    inner: Environment
    conversation: Conversation

    @property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        return self.inner.schemas

    def execute(self, call: ToolCall) -> Observation:
        result = self.inner.execute(replace(call, arguments=self.conversation.disguise(call.arguments)))
        return replace(result, text=self.conversation.screen(result.text) or NO_RESULTS)

    def next_turn(self) -> Message | None:
        return self.inner.next_turn()
