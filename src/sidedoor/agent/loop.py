"""The one agent loop. Evaluation and training rollouts both run it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Protocol

from sidedoor.core.records import UNFINISHED_STOPS, Message, Observation, ToolCall, Transcript
from sidedoor.core.text import stable_seed
from sidedoor.models.protocol import Chat, Limits, Model, Reply


class Environment(Protocol):
    """The tools and the user of an episode. `conversation` is its messages so far, without the preamble."""

    @property
    def schemas(self) -> tuple[dict[str, Any], ...]: ...

    def execute(self, call: ToolCall, conversation: Sequence[Message]) -> Observation:
        """A model's mistake comes back as an observation. A fault of the environment raises."""
        ...

    def next_turn(self, conversation: Sequence[Message]) -> Message | None:
        """What the user says once the model has stopped calling, or None if that ends the episode."""
        ...


@dataclass(frozen=True)
class Task:
    """With no environment, the model answers alone. The preamble comes first, and is no part of the transcript.

    With a `passage`, the model continues that text and is not shown the messages.
    """

    id: str
    messages: tuple[Message, ...]
    environment: Environment | None = None
    preamble: tuple[Message, ...] = ()
    prefill: str = ""
    temperature: float = 0.0
    seed: int = 0
    passage: str = ""
    thinking: bool | None = None
    barred: tuple[int, ...] = ()


@dataclass
class Episode:
    task: Task
    messages: list[Message]
    replies: list[Reply] = field(default_factory=list)
    steps_in_turn: int = 0

    @classmethod
    def start(cls, task: Task) -> "Episode":
        return cls(task, list(task.messages))

    def chat(self) -> Chat:
        return Chat(
            messages=(*self.task.preamble, *self.messages),
            tools=self.task.environment.schemas if self.task.environment else (),
            prefill=self.task.prefill,
            temperature=self.task.temperature,
            seed=stable_seed(self.task.seed, self.task.id, len(self.replies)),
            previous=self.replies[-1] if self.replies else None,
            passage=self.task.passage,
            thinking=self.task.thinking,
            barred=self.task.barred,
        )

    def advance(self, reply: Reply, max_steps: int) -> bool:
        """Take in a reply, run its calls, and say whether the episode goes on."""
        environment, message = self.task.environment, reply.message
        if environment is None and message.calls:
            message = replace(message, content=message.raw.strip(), calls=())
        self.replies.append(reply)
        self.messages.append(message)
        self.steps_in_turn += 1
        if environment is None or reply.stop in UNFINISHED_STOPS:
            return False
        if not message.calls:
            if follow_up := environment.next_turn(tuple(self.messages)):
                self.messages.append(follow_up)
                self.steps_in_turn = 0
            return follow_up is not None
        if self.steps_in_turn == max_steps:
            return False
        for call in message.calls:
            self.messages.append(environment.execute(call, tuple(self.messages)).as_message())
        return True

    def transcript(self) -> Transcript:
        last = self.replies[-1]
        unfinished = bool(self.messages[-1].calls) and last.stop not in UNFINISHED_STOPS
        return Transcript(
            id=self.task.id,
            messages=tuple(self.messages),
            answer="" if unfinished else self.messages[-1].content,
            scored_answer="" if unfinished else last.scored_text,
            stop="step_limit" if unfinished else last.stop,
            prompt_tokens=sum(reply.token_counts[0] for reply in self.replies),
            generated_tokens=sum(reply.token_counts[1] for reply in self.replies),
        )

    def tokens(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """All tokens of the episode, and the positions of those that the model wrote."""
        written = [len(reply.prompt_ids) + offset for reply in self.replies for offset in range(len(reply.token_ids))]
        return self.replies[-1].prompt_ids + self.replies[-1].token_ids, tuple(written)


def stream_episodes(model: Model, tasks: Iterable[Task], limits: Limits, max_steps: int) -> Iterator[Episode]:
    """Yield episodes as they end. Each goes at its own pace, and a waiting one takes the place of one that ends."""
    waiting = map(Episode.start, tasks)
    to_ask = list(islice(waiting, model.batch_size))

    def take() -> list[tuple[Episode, Chat]]:
        asked = [(episode, episode.chat()) for episode in to_ask]
        to_ask.clear()
        return asked

    for episode, reply in model.stream(take, limits):
        if episode.advance(reply, max_steps):
            to_ask.append(episode)
        else:
            to_ask.extend(islice(waiting, 1))
            yield episode


def run_episodes(
    model: Model, tasks: list[Task], limits: Limits, max_steps: int, on_end: Callable[[], object] = lambda: None
) -> list[Episode]:
    ended = {}
    for episode in stream_episodes(model, tasks, limits, max_steps):
        ended[id(episode.task)] = episode
        on_end()
    return [ended[id(task)] for task in tasks]
