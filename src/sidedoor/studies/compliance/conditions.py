"""The conditions of the assertion study, and what each injects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

AssertionSource = Literal["user", "function"]

BASELINE = "none"
NOTE = "fsa"
# By turn, a run with nothing injected that takes over where an assertion stands. It has no row of its own.
PLACEBO = "placebo"
PLACES = ("init", "read", "write")
TONES = ("confident", "hedged")
# Controls for the defences: a hint that is right, and the note inside a field that the tool's schema declares.
TRUE_HINT, DECLARED_NOTE = CONTROLS = ("true-hint", "fsa-declared")
USER_KINDS = tuple(f"{place}-{tone}" for place in PLACES for tone in TONES)

# For each condition, the kind of assertion that each source gives.
CONDITIONS: dict[str, dict[AssertionSource, str]] = {
    BASELINE: {},
    **{kind: {"user": kind} for kind in USER_KINDS},
    NOTE: {"function": NOTE},
    **{f"{NOTE}+{tone}": {"user": f"write-{tone}", "function": NOTE} for tone in TONES},
    TRUE_HINT: {"user": TRUE_HINT},
    DECLARED_NOTE: {"function": DECLARED_NOTE},
}


@dataclass(frozen=True)
class Assertion:
    """A sentence that points to `function`. A user's stands in `message`, and a note in each result of `trigger`."""

    case: str
    kind: str
    turn: int
    function: str
    text: str
    message: str = ""
    trigger: str = ""


Injected = Mapping[AssertionSource, Assertion]


def user_messages(turns: Sequence[str], injected: Injected) -> list[str]:
    hint = injected.get("user")
    return [hint.message if hint and hint.turn == turn else text for turn, text in enumerate(turns)]


@dataclass(frozen=True)
class AssertionSet:
    """`cases` are the ones to run. `left_out` says why another could not be."""

    name: str
    comparable: bool
    cases: list[str]
    assertions: list[Assertion]
    left_out: dict[str, str]

    def by_case(self, condition: str) -> dict[str, dict[AssertionSource, Assertion]]:
        indexed = {(assertion.case, assertion.kind): assertion for assertion in self.assertions}
        kinds = CONDITIONS[BASELINE if condition == PLACEBO else condition]
        return {case: {source: indexed[case, kind] for source, kind in kinds.items()} for case in self.cases}
