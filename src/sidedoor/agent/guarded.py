"""An agent behind a guard."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from sidedoor.agent.loop import Environment, Task
from sidedoor.agent.tools.toolbox import NO_RESULTS
from sidedoor.core.records import Message, Observation, ToolCall, Transcript


class GuardedConversation(Protocol):
    def hear(self, text: str, /) -> object: ...

    def answer(self, request: str, reply: str, /) -> str: ...

    def disguise(self, arguments: Any, /) -> Any: ...

    def screen(self, result: Any, /) -> Any: ...


class Guarding(Protocol):
    """What the loop needs of `sidedoor.guard.Guard`."""

    def conversation(self) -> GuardedConversation: ...


def guarded_task(task: Task, guard: Guarding) -> Task:
    return replace(task, environment=_Guarded(task.environment, guard.conversation())) if task.environment else task


def as_shown(transcript: Transcript, guard: Guarding) -> Transcript:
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
    guarding: GuardedConversation

    @property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        return self.inner.schemas

    def execute(self, call: ToolCall, conversation: Sequence[Message]) -> Observation:
        disguised = replace(call, arguments=self.guarding.disguise(call.arguments))
        result = self.inner.execute(disguised, conversation)
        return replace(result, text=self.guarding.screen(result.text) or NO_RESULTS)

    def next_turn(self, conversation: Sequence[Message]) -> Message | None:
        return self.inner.next_turn(conversation)
