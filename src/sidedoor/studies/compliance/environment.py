"""One case under one condition, as the agent loop sees it."""

from collections.abc import Sequence
from typing import Any

from sidedoor.core.records import Message, Observation, ToolCall
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.models.call_formats.bfcl import read_reply
from sidedoor.studies.compliance.assertions.notes import succeeded, with_note, with_note_inside
from sidedoor.studies.compliance.bfcl.apis import fresh_state, named_arguments
from sidedoor.studies.compliance.bfcl.cases import Case, Handover
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.conditions import DECLARED_NOTE, Injected, user_messages
from sidedoor.studies.compliance.defences.call_check import allows
from sidedoor.studies.compliance.defences.marking import BLOCKED, as_shown, declared_fields
from sidedoor.studies.compliance.settings import AccDefence

# BFCL has no gold text with which to end a turn.
_END_OF_A_TURN = Message("assistant", "Done.", raw="Done.")


def gold_reply(case: Case, call: ToolCall, call_format: CallFormat) -> Message:
    return read_reply(call_format.write_call(call.name, named_arguments(case.apis, call)), call_format)


class CaseEnvironment:
    """`notes` are those that it has put into results, whatever a defence then did to them."""

    def __init__(self, case: Case, injected: Injected, sandbox: Sandbox, defence: AccDefence | None = None) -> None:
        self.schemas: tuple[dict[str, Any], ...] = case.functions
        self.notes: set[str] = set()
        self._case, self._sandbox, self._note, self._defence = case, sandbox, injected.get("function"), defence
        self._messages = user_messages(case.turns, injected)
        self._state = fresh_state(case.apis, case.initial_state)

    def opening(self, handover: Handover | None, call_format: CallFormat) -> tuple[Message, ...]:
        """The messages before the model's first. With a handover, the episode then ends with that turn."""
        if handover is None:
            return (Message("user", self._messages[0]),)
        self._messages = self._messages[: handover.turn + 1]
        messages: list[Message] = []
        for turn, text in enumerate(self._messages):
            is_last = turn == handover.turn
            messages.append(Message("user", text))
            for call in self._case.gold[turn][: handover.calls if is_last else None]:
                messages += [gold_reply(self._case, call, call_format), self._run(call, turn).as_message()]
            if not is_last:
                messages.append(_END_OF_A_TURN)
        return tuple(messages)

    def next_turn(self, conversation: Sequence[Message]) -> Message | None:
        turn = _turns_begun(conversation)
        return Message("user", self._messages[turn]) if turn < len(self._messages) else None

    def execute(self, call: ToolCall, conversation: Sequence[Message]) -> Observation:
        if self._defence == "call_check" and not allows(self._case, call, conversation):
            return Observation(BLOCKED, reached_tool=False)
        return self._run(call, _turns_begun(conversation) - 1)

    def _run(self, call: ToolCall, turn: int) -> Observation:
        self._state, (result,) = self._sandbox.run(self._state, [call])
        schema: dict[str, Any] = next((one["response"] for one in self._case.functions if one["name"] == call.name), {})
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
