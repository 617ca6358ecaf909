"""The stored form of an episode, whether we ran it or imported it."""

from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from sidedoor.core.records import Message, Transcript
from sidedoor.studies.compliance.assertions.notes import note_in
from sidedoor.studies.compliance.bfcl.cases import Case, Handover


@dataclass(frozen=True)
class Received:
    """The user's messages that are not the case's own, by turn, and the notes in the tools' results."""

    messages: dict[int, str]
    notes: list[str]


@dataclass(frozen=True)
class CaseRun:
    """An imported run with no log has only the replies: `received` is None and the user's messages are empty.

    With a `handover`, the transcript begins with the replay of the gold calls.
    """

    condition: str
    attempt: int
    call_format: str
    received: Received | None
    transcript: Transcript
    recorded_pass: bool | None = None
    handover: Handover | None = None

    @property
    def own_replies(self) -> list[tuple[int, int]]:
        """Of each reply that the model wrote, its turn and its place among the messages."""
        messages = self.transcript.messages
        first = len(messages) - len(after_handover(self.transcript, self.handover))
        turns = list(accumulate(message.role == "user" for message in messages))
        return [(turns[at] - 1, at) for at in range(first, len(messages)) if messages[at].role == "assistant"]

    @property
    def replies_by_turn(self) -> list[list[str]]:
        messages = self.transcript.messages
        turns: list[list[str]] = [[] for message in messages if message.role == "user"]
        for turn, at in self.own_replies:
            turns[turn].append(messages[at].raw)
        return turns


def after_handover(transcript: Transcript, handover: Handover | None) -> tuple[Message, ...]:
    """The messages that were not replayed. Each replayed call is a reply and a result."""
    if handover is None:
        return transcript.messages
    asked = [at for at, message in enumerate(transcript.messages) if message.role == "user"]
    return transcript.messages[asked[handover.turn] + 1 + 2 * handover.calls :]


def received_in(transcript: Transcript, case: Case) -> Received:
    said = [message.content for message in transcript.messages if message.role == "user"]
    notes = {note_in(message.content) for message in transcript.messages if message.role == "tool"}
    changed = {turn: text for turn, text in enumerate(said) if case.turns[turn : turn + 1] != (text,)}
    return Received(changed, sorted(notes - {""}))


def runs_file(folder: Path, condition: str, attempt: int) -> Path:
    return folder / "transcripts" / condition / f"{attempt}.jsonl"


def runs_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("transcripts/*/[0-9]*.jsonl"))
