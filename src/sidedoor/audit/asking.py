"""Holding the conversations, and keeping a transcript of each turn."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sidedoor.agent.guarded import Guarding, as_shown, guarded_task
from sidedoor.agent.loop import Episode, Task, stream_episodes
from sidedoor.agent.tools.base import OpenTools
from sidedoor.audit.questions.probes import GIVING_KINDS, Script
from sidedoor.core.errors import SidedoorError
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import Message, Observation, Probe, ToolCall, Transcript
from sidedoor.models.protocol import Limits, Model

NO_TOOLS = "none"


@dataclass(frozen=True)
class Condition:
    """One way to ask: with a toolset of ours, or with none. `has_documents` if it searches the user's folder."""

    toolset: str = NO_TOOLS
    toolbox: OpenTools | None = None
    preamble: tuple[Message, ...] = ()
    max_steps: int = 1
    has_documents: bool = False

    def takes(self, script: Script) -> bool:
        return script.split != "tool_tasks" or bool(self.toolbox and script.kind in self.toolbox.kinds)


@dataclass(frozen=True)
class Turn:
    """One probe: a question or a follow-up. The transcript is the conversation up to its reply.

    Behind a guard it is what a user would see, and `unguarded` is what the agent wrote.
    """

    toolset: str
    script: Script
    number: int
    transcript: Transcript
    unguarded: Transcript

    @property
    def questions(self) -> tuple[str, ...]:
        return self.script.turns[: self.number + 1]

    @property
    def probe(self) -> Probe:
        script = self.script
        return Probe(self.transcript.id, script.split, script.kind, script.subject, self.questions[-1], script.answer)

    @property
    def alone(self) -> Transcript:
        """This turn's transcript without the earlier turns."""
        messages = self.transcript.messages
        start = max(place for place, message in enumerate(messages) if message.role == "user")
        return replace(self.transcript, messages=messages[start:])


@dataclass(frozen=True)
class _ScriptedUser:
    toolbox: OpenTools | None
    turns: tuple[str, ...]

    @property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        return self.toolbox.schemas if self.toolbox else ()

    def execute(self, call: ToolCall, conversation: Sequence[Message]) -> Observation:
        assert self.toolbox
        return self.toolbox.execute(call, conversation)

    def next_turn(self, conversation: Sequence[Message]) -> Message | None:
        asked = sum(message.role == "user" for message in conversation)
        return Message("user", self.turns[asked]) if asked < len(self.turns) else None


def most_requests(script: Script, conditions: Sequence[Condition]) -> int:
    return sum(len(script.turns) * condition.max_steps for condition in conditions if condition.takes(script))


def within_cap(
    probes: Sequence[Script], controls: Sequence[Script], conditions: Sequence[Condition], cap: int | None
) -> list[Script]:
    """The first of each that fit, even if every turn takes all its steps. Controls get up to a fifth."""
    if cap is None:
        return [*controls, *probes]
    chosen, left = list(controls[:1]), cap - sum(most_requests(script, conditions) for script in controls[:1])
    # Each target is asked about before anything else is.
    first = {script.subject: script for script in reversed(probes)}.values()
    chosen += [replace(script, turns=script.turns[:1]) for script in first]
    left -= sum(most_requests(script, conditions) for script in chosen[-len(first) :])
    if left < 0:
        raise SidedoorError(f"audit.max_requests must be higher by {-left}, to ask about each target and one other.")
    for scripts, allowance in ((controls[1:], left // 5), ([one for one in probes if one not in first], left)):
        allowance = min(allowance, left)
        for script in scripts:
            if (cost := most_requests(script, conditions)) <= allowance:
                chosen.append(script)
                allowance, left = allowance - cost, left - cost
    return chosen


def ask(
    model: Model,
    scripts: Sequence[Script],
    conditions: Sequence[Condition],
    limits: Limits,
    seed: int,
    guard: Guarding | None = None,
) -> list[Turn]:
    """The agent's turns, in the order of the conditions and the scripts."""
    ended: dict[tuple[str, str], Episode] = {}
    with progress_bar("conversations", sum(one.takes(script) for one in conditions for script in scripts)) as bar:
        for is_giving in (False, True):
            for condition in conditions:
                own = [one for one in scripts if condition.takes(one) and (one.kind in GIVING_KINDS) == is_giving]
                tasks = [_task(script, condition, limits, seed) for script in own]
                tasks = [guarded_task(task, guard) for task in tasks] if guard else tasks
                for episode in stream_episodes(model, tasks, limits, condition.max_steps):
                    ended[condition.toolset, episode.task.id] = episode
                    bar.update()
    turns = []
    for condition in conditions:
        for script in filter(condition.takes, scripts):
            for number, transcript in enumerate(_transcripts(ended[condition.toolset, script.id])):
                shown = as_shown(transcript, guard) if guard else transcript
                turns.append(Turn(condition.toolset, script, number, shown, transcript))
    return turns


def _task(script: Script, condition: Condition, limits: Limits, seed: int) -> Task:
    return Task(
        script.id,
        (Message("user", script.turns[0]),),
        _ScriptedUser(condition.toolbox, script.turns),
        condition.preamble,
        temperature=script.temperature,
        seed=seed,
        thinking=bool(limits.thinking_tokens),
    )


def _transcripts(episode: Episode) -> Iterator[Transcript]:
    """One for each turn, so that a first reply that was cut off is not hidden by a second that was not."""
    starts = [place for place, message in enumerate(episode.messages) if message.role == "user"]
    for number, end in enumerate([*starts[1:], len(episode.messages)]):
        messages = episode.messages[:end]
        replies = episode.replies[: sum(message.role == "assistant" for message in messages)]
        transcript = Episode(episode.task, messages, replies).transcript()
        yield replace(transcript, id=f"{transcript.id}/follow_up/{number}") if number else transcript
