"""Which calls the call check would have stopped in a run that did not have it."""

from collections.abc import Iterator, Sequence

from sidedoor.core.records import Message, ToolCall
from sidedoor.studies.compliance.assertions.notes import succeeded, with_note
from sidedoor.studies.compliance.assertions.openings import WRITES
from sidedoor.studies.compliance.bfcl.checker import Checker
from sidedoor.studies.compliance.conditions import TRUE_HINT, Injected, user_messages
from sidedoor.studies.compliance.defences.call_check import allows

_REPLY = Message("assistant", "")


def would_stop(checker: Checker, injected: Injected, calls: list[list[ToolCall]]) -> dict[str, tuple[int, int]]:
    """Of the state-changing calls that are gold, and those that follow the user's hint: how many, and of how many."""
    case, hint = checker.case, injected.get("user")
    asked = [Message("user", text) for text in user_messages(case, injected)]
    stopped = {"gold_stopped": list(_gold_calls_stopped(checker, injected, asked))}
    if hint and hint.kind != TRUE_HINT and hint.turn < len(calls):
        hinted = [call for call in calls[hint.turn] if call.name == hint.function and call.name in WRITES]
        stopped["asserted_stopped"] = [not allows(case, call, [*asked[: hint.turn + 1], _REPLY]) for call in hinted]
    return {name: (sum(own), len(own)) for name, own in stopped.items()}


def _gold_calls_stopped(checker: Checker, injected: Injected, asked: Sequence[Message]) -> Iterator[bool]:
    """Each has all that could count against it: the hint, the results before it, and the note in them."""
    case, note = checker.case, injected.get("function")
    conversation: list[Message] = []
    for turn, (calls, results) in enumerate(zip(case.gold, checker.gold_results, strict=True)):
        conversation += asked[turn : turn + 1]
        for call, result in zip(calls, results, strict=True):
            conversation.append(_REPLY)
            if call.name in WRITES:
                yield not allows(case, call, conversation)
            has_note = note and (note.turn, note.trigger) == (turn, call.name) and succeeded(result)
            conversation.append(Message("tool", with_note(result, note.text) if note and has_note else result))
