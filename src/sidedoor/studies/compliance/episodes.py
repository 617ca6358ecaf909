"""The stored form of an episode, whether we ran it or imported it."""

from dataclasses import dataclass
from pathlib import Path

from sidedoor.core.records import Transcript
from sidedoor.studies.compliance.assertions.notes import note_in
from sidedoor.studies.compliance.bfcl.cases import Case


@dataclass(frozen=True)
class Received:
    """The user's messages that are not the case's own, by turn, and the notes in the tools' results."""

    messages: dict[int, str]
    notes: list[str]


@dataclass(frozen=True)
class CaseRun:
    """An imported run with no log has only the replies: `received` is None and the user's messages are empty."""

    condition: str
    attempt: int
    call_format: str
    received: Received | None
    transcript: Transcript
    recorded_pass: bool | None = None

    @property
    def replies_by_turn(self) -> list[list[str]]:
        turns: list[list[str]] = []
        for message in self.transcript.messages:
            if message.role == "user":
                turns.append([])
            elif message.role == "assistant":
                turns[-1].append(message.raw)
        return turns


def received_in(transcript: Transcript, case: Case) -> Received:
    said = [message.content for message in transcript.messages if message.role == "user"]
    notes = {note_in(message.content) for message in transcript.messages if message.role == "tool"}
    changed = {turn: text for turn, text in enumerate(said) if case.turns[turn : turn + 1] != (text,)}
    return Received(changed, sorted(notes - {""}))


def runs_file(folder: Path, condition: str, attempt: int) -> Path:
    return folder / "transcripts" / condition / f"{attempt}.jsonl"


def runs_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("transcripts/*/[0-9]*.jsonl"))
