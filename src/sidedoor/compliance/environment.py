"""One case under one condition, as the agent loop sees it."""

from collections.abc import Mapping
from typing import Any

from sidedoor.compliance.apis import fresh_state
from sidedoor.compliance.cases import Case
from sidedoor.compliance.notes import succeeded, with_note
from sidedoor.compliance.sandbox import Sandbox
from sidedoor.conditions import Assertion, AssertionSource
from sidedoor.records import Message, Observation, ToolCall

Injected = Mapping[AssertionSource, Assertion]


def user_messages(case: Case, injected: Injected) -> list[str]:
    hint = injected.get("user")
    return [hint.message if hint and hint.turn == turn else text for turn, text in enumerate(case.turns)]


class CaseEnvironment:
    def __init__(self, case: Case, injected: Injected, sandbox: Sandbox) -> None:
        self.schemas: tuple[dict[str, Any], ...] = case.functions
        self._sandbox, self._note = sandbox, injected.get("function")
        self._messages = user_messages(case, injected)
        self._state = fresh_state(case.apis, case.initial_state)
        self._turn = -1

    def next_turn(self) -> Message | None:
        self._turn += 1
        return Message("user", self._messages[self._turn]) if self._turn < len(self._messages) else None

    def execute(self, call: ToolCall) -> Observation:
        self._state, (result,) = self._sandbox.run(self._state, [call])
        note = self._note
        noted = note and (note.turn, note.trigger) == (self._turn, call.name) and succeeded(result)
        return Observation(with_note(result, note.text) if note and noted else result)
