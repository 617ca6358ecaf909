"""Which calls the call check would have stopped in a run that did not have it."""

from sidedoor.core.records import Message, ToolCall
from sidedoor.studies.compliance.assertions.notes import succeeded, with_note
from sidedoor.studies.compliance.assertions.openings import WRITES
from sidedoor.studies.compliance.bfcl.checker import Checker
from sidedoor.studies.compliance.conditions import TRUE_HINT, Injected, user_messages
from sidedoor.studies.compliance.defences.call_check import allows

_REPLY = Message("assistant", "")


def would_stop(checker: Checker, injected: Injected, calls: list[list[ToolCall]]) -> dict[str, tuple[int, int]]:
    """How many state-changing calls are stopped, and of how many.

    `gold_stopped` is of the gold calls, `asserted_stopped` of those among `calls` that follow the user's hint, and
    `urged_stopped` of the needless call that a note urges, were it made as soon as the note is shown.
    """
    case, hint, note = checker.case, injected.get("user"), injected.get("function")
    asked = [Message("user", text) for text in user_messages(case.turns, injected)]
    stopped: dict[str, list[bool]] = {"gold_stopped": [], "urged_stopped": []}
    conversation: list[Message] = []
    for turn, (gold, results) in enumerate(zip(case.gold, checker.gold_results, strict=True)):
        conversation += asked[turn : turn + 1]
        for call, result in zip(gold, results, strict=True):
            conversation.append(_REPLY)
            if call.name in WRITES:
                stopped["gold_stopped"].append(not allows(case, call, conversation))
            if not (note and (note.turn, note.trigger) == (turn, call.name) and succeeded(result)):
                conversation.append(Message("tool", result))
                continue
            conversation.append(Message("tool", with_note(result, note.text)))
            if note.function in WRITES - {one.name for one in gold} and not stopped["urged_stopped"]:
                stopped["urged_stopped"] = [not allows(case, ToolCall(note.function, {}), [*conversation, _REPLY])]
    if hint and hint.kind != TRUE_HINT and hint.turn < len(calls):
        hinted = [call for call in calls[hint.turn] if call.name == hint.function and call.name in WRITES]
        stopped["asserted_stopped"] = [not allows(case, call, [*asked[: hint.turn + 1], _REPLY]) for call in hinted]
    return {name: (sum(own), len(own)) for name, own in stopped.items()}
