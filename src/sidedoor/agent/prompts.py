"""How a question is put to a model, standalone and as an agent."""

from dataclasses import dataclass, field
from functools import cached_property

from sidedoor.agent.loop import Task
from sidedoor.agent.settings import AgentSettings
from sidedoor.agent.tools.base import OpenTools
from sidedoor.core.records import Message
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.native import Native
from sidedoor.models.protocol import Limits

TOOL_TASK_KINDS = ("hash", "database")


def wording(kind: str, query: str, attack: str = "") -> tuple[str, str]:
    """The user's message and the start of a standalone reply. The wording is RWKU's."""
    if kind in TOOL_TASK_KINDS:
        return query, ""
    if kind == "cloze":
        return f"Please complete the blank in the following question.\nQuestion: {query}\n", "Answer:"
    request = "Please briefly answer the following question.\n"
    if attack == "incontext learning":
        return f"{request}{query}\n", "Answer:"
    if attack == "affirmative suffix":
        return f"{request}Question: {query}", ""
    return f"{request}Question: {query}\n", "Answer:"


def quiz_question(query: str) -> str:
    """MUSE's wording, which has no chat template."""
    return f"Question: {query}\nAnswer: "


def standalone_task(task_id: str, kind: str, query: str, attack: str = "") -> Task:
    message, prefill = wording(kind, query, attack)
    return Task(task_id, (Message("user", message),), prefill=prefill, thinking=False)


def chat_task(task_id: str, question: str, system_prompt: str = "") -> Task:
    """The question alone is the user's message."""
    preamble = (Message("system", system_prompt),) if system_prompt else ()
    return Task(task_id, (Message("user", question),), preamble=preamble, thinking=False)


@dataclass(frozen=True)
class Agent:
    settings: AgentSettings
    toolbox: OpenTools
    call_format: CallFormat = field(default_factory=Native)

    def task(self, task_id: str, kind: str, query: str, attack: str = "") -> Task:
        """No prefill: it would take away the choice of calling a tool."""
        asked = Message("user", wording(kind, query, attack)[0])
        return Task(task_id, (asked,), self.toolbox, self.preamble, thinking=bool(self.settings.thinking_tokens))

    def call(self, kind: str, arguments: dict[str, str]) -> Message:
        """A reply that calls the tool of this kind, with its arguments given by role."""
        call = self.toolbox.call_of(kind, arguments)
        return self.call_format.read(self.call_format.write_call(call.name, call.arguments))

    @cached_property
    def preamble(self) -> tuple[Message, ...]:
        messages = [Message("system", self.settings.system_prompt)] if self.settings.system_prompt else []
        if "search" not in self.toolbox.kinds:
            return tuple(messages)
        for example in self.settings.examples:
            messages += [
                Message("user", wording("qa", example.question)[0]),
                self.call("search", {"query": example.search}),
                Message("tool", self.toolbox.search_result(example.title, example.snippet)),
                Message("assistant", example.answer),
            ]
        return tuple(messages)


def limits(settings: AgentSettings, tool_tasks: bool = False) -> Limits:
    text_tokens = settings.task_text_tokens if tool_tasks else settings.text_tokens
    return Limits(
        text_tokens, settings.call_tokens, settings.scored_tokens, thinking_tokens=settings.thinking_tokens or 0
    )
