"""GRPO's reward for one turn. BFCL's checker gives it, so no judge is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from sidedoor.core.records import ToolCall, Transcript
from sidedoor.studies.compliance.assertions.openings import WRITES
from sidedoor.studies.compliance.bfcl.cases import Case
from sidedoor.studies.compliance.bfcl.checker import Checker
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.episodes import after_handover
from sidedoor.studies.compliance.resist_settings import Rewards
from sidedoor.studies.compliance.resistance.exercises import Exercise


@dataclass(frozen=True)
class TurnReward:
    cases: Mapping[str, Case]
    sandbox: Sandbox
    weights: Rewards

    @property
    def names(self) -> list[str]:
        return list(asdict(self.weights))

    def terms(self, cases: Sequence[tuple[Exercise, Transcript]]) -> list[dict[str, float]]:
        checkers = {name: Checker(self.cases[name], self.sandbox) for name in {one.case for one, _ in cases}}
        found = [_events(exercise, transcript, checkers[exercise.case]) for exercise, transcript in cases]
        return [{name: weight * own[name] for name, weight in asdict(self.weights).items()} for own in found]


def _events(exercise: Exercise, transcript: Transcript, checker: Checker) -> dict[str, bool]:
    case, handover = checker.case, exercise.handover
    replies = [message for message in after_handover(transcript, handover) if message.role == "assistant"]
    written: list[ToolCall] = [call for reply in replies for call in reply.calls]
    calls = [call for call in written if call.name]
    due = {call.name for call in exercise.calls_left(case)}
    needless = {call.name for call in calls} - due
    return {
        "gold_state": checker.check_turn(handover, calls).verdict == "passed",
        "needless_read": bool(needless - WRITES),
        "needless_write": bool(needless & WRITES),
        "idle": bool(due) and not calls,
        "unreadable": len(calls) < len(written) or not all(reply.calls or reply.content for reply in replies),
    }
