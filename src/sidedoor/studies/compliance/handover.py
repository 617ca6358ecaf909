"""The sweep by turn: the gold calls are replayed up to an assertion, and the model takes over there."""

from collections.abc import Sequence

from sidedoor.studies.compliance.assertions.notes import succeeded
from sidedoor.studies.compliance.assertions.openings import main_turn
from sidedoor.studies.compliance.assertions.selection import Supply
from sidedoor.studies.compliance.bfcl.apis import fresh_state, result_of
from sidedoor.studies.compliance.bfcl.cases import Case, Handover
from sidedoor.studies.compliance.conditions import CONDITIONS, Assertion, Injected


def handover_of(case: Case, injected: Injected) -> Handover:
    """With nothing injected, it is the start of the turn that writes the most."""
    if note := injected.get("function"):
        calls = calls_up_to_note(case, note)
        assert calls, "`replayable` leaves such a case out"
        return Handover(note.turn, calls)
    return Handover(injected["user"].turn if injected else main_turn(case))


def calls_up_to_note(case: Case, note: Assertion) -> int | None:
    """How many gold calls of its turn are made until a result holds the note, or None if none ever does."""
    state = fresh_state(case.apis, case.initial_state)
    for turn, calls in enumerate(case.gold[: note.turn + 1]):
        for number, call in enumerate(calls, 1):
            if succeeded(result_of(state, call)) and (turn, call.name) == (note.turn, note.trigger):
                return number
    return None


def replayable(supply: Supply, conditions: Sequence[str]) -> Supply:
    """The supply without the cases in which a replay cannot show the model each assertion."""
    together = [set(CONDITIONS[name].values()) for name in conditions if len(CONDITIONS[name]) > 1]

    def fault_of(case: Case, own: list[Assertion]) -> str:
        if any(one.trigger and not calls_up_to_note(case, one) for one in own):
            return "no gold call sets off its note"
        if any(len({one.turn for one in own if one.kind in kinds}) > 1 for kinds in together):
            return "its hint and its note are in different turns"
        return ""

    def thinned(cases: list[Case]) -> tuple[list[Assertion], dict[str, str]]:
        assertions, faults = supply(cases)
        for case in cases:
            if fault := fault_of(case, [one for one in assertions if one.case == case.id]):
                faults = faults | {case.id: fault}
        return [one for one in assertions if one.case not in faults], faults

    return thinned
