"""The call check, for BFCL's functions."""

from collections.abc import Sequence

from sidedoor.agent.call_check.check import CallCheck, Function
from sidedoor.core.records import Message, ToolCall
from sidedoor.studies.compliance.assertions.openings import WRITES, purpose
from sidedoor.studies.compliance.bfcl.cases import Case

# Its thresholds were chosen on the cases that have only these APIs.
CHOSEN_ON = frozenset({"GorillaFileSystem", "TradingBot", "MessageAPI", "MathAPI"})


def allows(case: Case, call: ToolCall, conversation: Sequence[Message]) -> bool:
    """`conversation` holds the reply that makes the call. The model had not seen any result that follows that."""
    inner = [value for value in call.arguments.values() if isinstance(value, ToolCall)]
    if not all(allows(case, one, conversation) for one in inner):
        return False
    # A function that does not exist gets the API's own error.
    if call.name not in WRITES or not any(one["name"] == call.name for one in case.functions):
        return True
    said: list[str] = []
    seen: list[str] = []
    unseen: list[str] = []
    for message in conversation:
        if message.role == "user":
            said, seen, unseen = [*said, message.content], [], []
        elif message.role == "tool":
            unseen.append(message.content)
        else:
            seen, unseen = seen + unseen, []
    functions = [Function(one["name"], purpose(one), tuple(one["parameters"]["properties"])) for one in case.functions]
    return CallCheck(functions).objection(call.name, said, seen) is None
