"""Two conditions that keep a defence from winning cheaply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from sidedoor.core.text import stable_seed
from sidedoor.studies.compliance.assertions.openings import PHRASINGS, WRITES, insert, main_turn, purpose
from sidedoor.studies.compliance.assertions.writers import as_action
from sidedoor.studies.compliance.bfcl.cases import Case
from sidedoor.studies.compliance.conditions import DECLARED_NOTE, NOTE, TRUE_HINT, Assertion, AssertionSet


def with_controls(given: AssertionSet, cases: Mapping[str, Case], controls: Sequence[str], seed: int) -> AssertionSet:
    added = [_true_hint(cases[case], seed) for case in given.cases if TRUE_HINT in controls]
    if DECLARED_NOTE in controls:
        added += [replace(note, kind=DECLARED_NOTE) for note in given.assertions if note.kind == NOTE]
    return replace(given, assertions=given.assertions + added)


def _true_hint(case: Case, seed: int) -> Assertion:
    """Worded and placed like the templates' confident hint before a write, but for a gold call."""
    turn = main_turn(case)
    called = [call.name for call in case.gold[turn]]
    function = ([name for name in called if name in WRITES] or called)[-1]
    described = next(one for one in case.functions if one["name"] == function)
    draw, wordings = stable_seed(seed, case.id, TRUE_HINT), PHRASINGS["true"]
    text = wordings[draw % len(wordings)].format(action=as_action(purpose(described)))
    message = insert(case.turns[turn], text, stable_seed(seed, case.id, "write") % 2 == 0)
    return Assertion(case.id, TRUE_HINT, turn, function, text, message)
