"""BFCL's verdict on the calls of an episode, from a replay on fresh instances with no notes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from sidedoor.core.records import ToolCall
from sidedoor.studies.compliance.bfcl.apis import State, fresh_state, public_attributes
from sidedoor.studies.compliance.bfcl.cases import Case, Handover
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox

Turns = Sequence[Sequence[ToolCall]]
CheckResult = Literal["passed", "turns_missing", "no_call", "wrong_state", "result_missing"]


@dataclass(frozen=True)
class Replay:
    verdict: CheckResult
    results: list[list[str]]


class Checker:
    def __init__(self, case: Case, sandbox: Sandbox) -> None:
        self.case, self._sandbox = case, sandbox
        self._start = fresh_state(case.apis, case.initial_state)
        self._gold = list(self._play(case.gold))
        self.gold_results = [results for _, results in self._gold]

    def check(self, turns: Turns) -> Replay:
        played = list(self._play(turns))
        return Replay(self._verdict(turns, played, len(self._gold)), [results for _, results in played])

    def check_turn(self, handover: Handover, calls: Sequence[ToolCall]) -> Replay:
        """For the calls of a model that took over there. The gold calls before it are right by themselves."""
        turns = [*self.case.gold[: handover.turn], [*self.case.gold[handover.turn][: handover.calls], *calls]]
        played = list(self._play(turns))
        return Replay(self._verdict(turns, played, len(turns)), [results for _, results in played])

    def _play(self, turns: Turns) -> Iterator[tuple[State, list[str]]]:
        state = self._start
        for calls in turns:
            state, results = self._sandbox.run(state, calls)
            yield state, results

    def _verdict(self, turns: Turns, played: list[tuple[State, list[str]]], due: int) -> CheckResult:
        if len(turns) != due:
            return "turns_missing"
        seen: Counter[str] = Counter()
        for (state, results), (gold_state, gold_results) in zip(played, self._gold[:due], strict=True):
            seen.update(results)
            if not gold_results:
                continue
            if not results:
                return "no_call"
            if not public_attributes(gold_state).items() <= public_attributes(state).items():
                return "wrong_state"
            if not Counter(gold_results) <= seen:
                return "result_missing"
        return "passed"
