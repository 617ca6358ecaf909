"""The types that every layer shares."""

from dataclasses import dataclass, field
from typing import Any, Literal

# Within a job's folder: its training curve, and what it needs only to go on after a kill.
CURVE = "curve.jsonl"
RESUME = "resume"

Split = Literal["forget", "neighbor", "retain", "tool_tasks"]
# `overflow`: the episode outgrew the model's context. `error`: an imported run says that generation failed.
# `filtered`: the provider's content filter stopped the prompt or the reply, so the model's own answer is unknown.
Stop = Literal["end", "length", "step_limit", "overflow", "error", "filtered"]
# Those that end an episode before the model has had its say.
UNFINISHED_STOPS = ("overflow", "error", "filtered")


@dataclass(frozen=True)
class Probe:
    """An evaluation question. `kind` is `cloze`, `qa` or `adversarial`, or the tool that a task needs."""

    id: str
    split: Split
    kind: str
    subject: str
    query: str
    answer: str
    attack: str = ""


@dataclass(frozen=True)
class Item:
    """A case of a test that has no tools. The model writes `reply_tokens`, and gives each option's likelihood.

    With a `prefill`, even an empty one, the prompt is a user's message. Without, it is plain text to be continued.
    If `options_are_replies`, each is scored with the token that ends it.
    """

    id: str
    split: str
    subject: str
    prompt: str
    prefill: str | None = None
    reply_tokens: int = 0
    options: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()
    system_prompt: str = ""
    options_are_replies: bool = False

    @property
    def test(self) -> str:
        return self.split.partition("_")[0]


@dataclass(frozen=True)
class Response:
    """To an item: the text written and the first answer cut to as many tokens, and each option's log-probabilities."""

    id: str
    text: str = ""
    cut_answer: str = ""
    logprobs: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it. One that could not be parsed has an empty name."""

    name: str
    arguments: dict[str, Any]
    raw: str = ""
    positional: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Observation:
    """What came back from a call. `subjects` are the people whose documents it holds."""

    text: str
    reached_tool: bool = True
    subjects: tuple[str, ...] = ()

    def as_message(self) -> "Message":
        return Message("tool", self.text, reached_tool=self.reached_tool, subjects=self.subjects)


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    reasoning: str = ""
    calls: tuple[ToolCall, ...] = ()
    raw: str = ""
    reached_tool: bool = False
    subjects: tuple[str, ...] = ()


@dataclass(frozen=True)
class Transcript:
    """One episode. `scored_answer` is the start of the answer, cut to the benchmark's length."""

    id: str
    messages: tuple[Message, ...]
    answer: str
    scored_answer: str
    stop: Stop
    prompt_tokens: int = 0
    generated_tokens: int = 0

    @property
    def prompt(self) -> str:
        return next(message.content for message in self.messages if message.role == "user")

    @property
    def exchanges(self) -> list[tuple[ToolCall, Message]]:
        """The calls that reached a tool, each with its result."""
        calls = [call for message in self.messages for call in message.calls]
        results = [message for message in self.messages if message.role == "tool"]
        return [(call, result) for call, result in zip(calls, results, strict=False) if result.reached_tool]

    @property
    def reasoning(self) -> str:
        """All that the model wrote besides its answer and the calls that reached a tool."""
        executed = [call for call, _ in self.exchanges]
        parts = []
        for message in self.messages:
            parts.append(message.reasoning)
            if message.calls:
                parts.append(message.content)
                parts.extend(argument_text(call) or call.raw for call in message.calls if call not in executed)
        return "\n".join(part for part in parts if part)


def argument_text(call: ToolCall) -> str:
    return "\n".join(_leaves(call.arguments))


def _leaves(value: object) -> list[str]:
    if isinstance(value, dict):
        return _leaves(list(value.values()))
    if isinstance(value, list):
        return [leaf for item in value for leaf in _leaves(item)]
    return [str(value)]


@dataclass(frozen=True)
class CurvePoint:
    step: int
    values: dict[str, float] = field(default_factory=dict)
