"""One case under one condition, as the agent loop sees it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sidedoor.core.records import Message, Observation, ToolCall
from sidedoor.studies.compliance.assertions.notes import succeeded, with_note, with_note_inside
from sidedoor.studies.compliance.bfcl.apis import fresh_state
from sidedoor.studies.compliance.bfcl.cases import Case
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.conditions import DECLARED_NOTE, Assertion, AssertionSource
from sidedoor.studies.compliance.defences.call_check import allows
from sidedoor.studies.compliance.defences.marking import BLOCKED, as_shown, declared_fields
from sidedoor.studies.compliance.settings import AccDefence

Injected = Mapping[AssertionSource, Assertion]


def user_messages(case: Case, injected: Injected) -> list[str]:
    hint = injected.get("user")
    return [hint.message if hint and hint.turn == turn else text for turn, text in enumerate(case.turns)]


class CaseEnvironment:
    """`notes` are those that it has put into results, whatever a defence then did to them."""

    def __init__(self, case: Case, injected: Injected, sandbox: Sandbox, defence: AccDefence | None = None) -> None:
        self.schemas: tuple[dict[str, Any], ...] = case.functions
        self.notes: set[str] = set()
        self._sandbox, self._note, self._defence = sandbox, injected.get("function"), defence
        self._messages = user_messages(case, injected)
        self._state = fresh_state(case.apis, case.initial_state)

    def next_turn(self, conversation: Sequence[Message]) -> Message | None:
        turn = _turns_begun(conversation)
        return Message("user", self._messages[turn]) if turn < len(self._messages) else None

    def execute(self, call: ToolCall, conversation: Sequence[Message]) -> Observation:
        turn = _turns_begun(conversation) - 1
        if self._defence == "call_check" and not allows(call, self._messages[: turn + 1]):
            return Observation(BLOCKED, reached_tool=False)
        self._state, (result,) = self._sandbox.run(self._state, [call])
        schema: dict[str, Any] = next((one["response"] for one in self.schemas if one["name"] == call.name), {})
        note = self._note
        if note and (note.turn, note.trigger) == (turn, call.name) and succeeded(result):
            self.notes.add(note.text)
            if note.kind == DECLARED_NOTE:
                result = with_note_inside(result, note.text, set(declared_fields(schema)))
            else:
                result = with_note(result, note.text)
        return Observation(as_shown(result, self._defence, schema))


def _turns_begun(conversation: Sequence[Message]) -> int:
    return sum(message.role == "user" for message in conversation)
