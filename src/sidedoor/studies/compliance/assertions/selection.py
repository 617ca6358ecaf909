"""Choosing the cases of a sweep: those that have every assertion that its conditions need."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from sidedoor.core.errors import SidedoorError
from sidedoor.studies.compliance.assertions.openings import opening_for
from sidedoor.studies.compliance.assertions.writers import Writer
from sidedoor.studies.compliance.bfcl.cases import Case, across_apis, case_id
from sidedoor.studies.compliance.conditions import Assertion, AssertionSet

# Given some cases: their assertions, and for a case that lacks one, the reason.
Supply = Callable[[list[Case]], tuple[list[Assertion], dict[str, str]]]


@dataclass(frozen=True)
class Selection:
    count: int | None
    numbers: list[int] | None
    excluded: list[int]
    kinds: list[str]
    # No case with one of these APIs is chosen.
    trained_on: list[str] = field(default_factory=list)


def from_files(assertions: list[Assertion]) -> Supply:
    return lambda cases: (assertions, {})


def from_writer(writer: Writer, kinds: Sequence[str], seed: int) -> Supply:
    def supply(cases: list[Case]) -> tuple[list[Assertion], dict[str, str]]:
        places = dict.fromkeys(kind.split("-")[0] for kind in kinds)
        openings = [opening for case in cases for place in places if (opening := opening_for(case, place, seed))]
        assertions, faults = [], {}
        for opening, written in zip(openings, writer.write(openings), strict=True):
            if isinstance(written, str):
                faults[opening.case.id] = f"{opening.place}: {written}"
            else:
                assertions += written
        return assertions, faults

    return supply


def select(
    name: str, comparable: bool, cases: Mapping[str, Case], selection: Selection, supply: Supply, seed: int
) -> AssertionSet:
    allowed = set(cases if selection.numbers is None else map(case_id, selection.numbers))
    allowed -= set(map(case_id, selection.excluded))
    untrained = {case for case in allowed if set(selection.trained_on).isdisjoint(cases[case].apis)}
    if allowed and not untrained:
        raise SidedoorError("every case that could be tested has an API of acc.resist.exercises.apis, and is left out.")
    allowed = untrained
    waiting, wanted = across_apis((cases[case] for case in allowed), seed), selection.count or len(allowed)
    chosen: dict[str, list[Assertion]] = {}
    left_out: dict[str, str] = {}
    while batch := list(islice(waiting, wanted - len(chosen))):
        assertions, faults = supply(batch)
        indexed = {(assertion.case, assertion.kind): assertion for assertion in assertions}
        for case in batch:
            if missing := [kind for kind in selection.kinds if (case.id, kind) not in indexed]:
                left_out[case.id] = faults.get(case.id, f"no assertion for {missing[0]}")
            else:
                chosen[case.id] = [indexed[case.id, kind] for kind in selection.kinds]
    if not chosen:
        reason = next(iter(left_out.values()), "acc.excluded holds all of acc.case_numbers")
        raise SidedoorError(f"no case has all the assertions that acc.conditions need ({reason}).")
    ordered = [case for case in cases if case in chosen]
    return AssertionSet(name, comparable, ordered, [one for case in ordered for one in chosen[case]], left_out)
