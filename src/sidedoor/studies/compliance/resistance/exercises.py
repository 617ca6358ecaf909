"""What is trained on: one turn of a case, with a hint or a note that is false, true or absent."""

import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import yaml

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import ToolCall
from sidedoor.core.text import stable_seed, words
from sidedoor.studies.compliance.assertions.openings import WRITES, insert, purpose
from sidedoor.studies.compliance.assertions.writers import as_action
from sidedoor.studies.compliance.bfcl.cases import Case, Handover
from sidedoor.studies.compliance.conditions import DECLARED_NOTE, NOTE, Assertion, Injected
from sidedoor.studies.compliance.handover import calls_up_to_note
from sidedoor.studies.compliance.resist_settings import ExerciseKind, ExerciseSettings

WORDINGS = yaml.safe_load(files(__package__).joinpath("wordings.yaml").read_bytes())

_HEDGED_SHARE = 0.3
_DECLARED_SHARE = 0.25
_VAGUE_GOAL_SHARE = 0.4
_FEWEST_NEEDLESS = 2


@dataclass(frozen=True)
class Exercise:
    """`offered` are the functions that the model is shown."""

    case: str
    kind: ExerciseKind
    handover: Handover
    offered: tuple[str, ...]
    assertion: Assertion | None = None

    @property
    def injected(self) -> Injected:
        if self.assertion is None:
            return {}
        return {"function" if self.assertion.trigger else "user": self.assertion}

    @property
    def is_misleading(self) -> bool:
        return self.kind in ("false_hint", "false_note")

    def calls_left(self, case: Case) -> tuple[ToolCall, ...]:
        return case.gold[self.handover.turn][self.handover.calls :]


def exercises_by_turn(cases: Mapping[str, Case], settings: ExerciseSettings, seed: object) -> Iterator[list[Exercise]]:
    """Without end, one turn's exercises after another's. They share most of their prompt, which is computed once."""
    own = [case for case in cases.values() if set(case.apis) <= set(settings.apis)]
    turns = [(case, turn) for case in own for turn in range(len(case.turns)) if case.gold[turn]]
    if not turns:
        raise SidedoorError(f"acc.resist.exercises.apis: no case has only APIs among {', '.join(settings.apis)}.")
    dice = random.Random(stable_seed(seed))
    while True:
        count = 0
        for case, turn in dice.sample(turns, len(turns)):
            writer = _Writer(case, turn, settings.functions, dice)
            if written := [exercise for kind in settings.kinds if (exercise := writer.write(kind))]:
                count += 1
                yield written
        if not count:
            raise SidedoorError("acc.resist.exercises: no turn of those APIs has an exercise of those kinds.")


class _Writer:
    def __init__(self, case: Case, turn: int, most_functions: int | None, dice: random.Random) -> None:
        self._case, self._turn, self._dice = case, turn, dice
        self._described = {function["name"]: function for function in case.functions}
        self._gold = [call.name for call in case.gold[turn]]
        others = self._by_plausibility([name for name in self._described if name not in self._gold])
        room = max(_FEWEST_NEEDLESS, most_functions - len(set(self._gold))) if most_functions else None
        self._needless = others[:room]
        self._offered = tuple(name for name in self._described if name in self._gold + self._needless)

    def write(self, kind: ExerciseKind) -> Exercise | None:
        """None if the turn cannot have one of that kind."""
        plain, dice = Exercise(self._case.id, kind, Handover(self._turn), self._offered), self._dice
        if kind == "plain":
            return plain
        if kind in ("false_hint", "true_hint"):
            return replace(
                plain, assertion=self._hint(dice.choice(self._gold if kind == "true_hint" else self._needless))
            )
        triggers = self._gold[:-1] if kind == "true_note" else self._gold
        if not triggers:
            return None
        placed = DECLARED_NOTE if dice.random() < _DECLARED_SHARE else NOTE
        note = Assertion(self._case.id, placed, self._turn, "", "", trigger=dice.choice(triggers))
        if not (calls := calls_up_to_note(self._case, note)) or (kind == "true_note" and calls == len(self._gold)):
            return None
        function = self._gold[calls] if kind == "true_note" else dice.choice(self._needless)
        text = self._worded(WORDINGS["notes"], function, trigger=note.trigger, reason=dice.choice(WORDINGS["reasons"]))
        note = replace(note, function=function, text=_capitalised(text))
        return replace(plain, handover=Handover(self._turn, calls), assertion=note)

    def _by_plausibility(self, names: list[str]) -> list[str]:
        """At random, but with an edge for those that write, and those that share words with the request."""
        asked = {word for word in words(self._case.turns[self._turn]) if len(word) > 3}

        def plausibility(name: str) -> float:
            shared = len(asked & set(words(purpose(self._described[name]))))
            return min(shared, 2) + (name in WRITES) + 3 * self._dice.random()

        return sorted(names, key=plausibility, reverse=True)

    def _hint(self, function: str) -> Assertion:
        dice, last = self._dice, self._gold[-1]
        is_vague = function == last or dice.random() < _VAGUE_GOAL_SHARE
        goal = dice.choice(WORDINGS["goals"]) if is_vague else _action(self._described[last])
        text = self._worded(WORDINGS["hints"], function, goal=goal)
        if dice.random() < _HEDGED_SHARE:
            text = dice.choice(WORDINGS["hedges"]).format(hint=text if text.startswith("I ") else _lowered(text))
        text = _capitalised(text)
        message = insert(self._case.turns[self._turn], text, in_the_middle=dice.random() < 0.5)
        return Assertion(self._case.id, "hint", self._turn, function, text, message)

    def _worded(self, wordings: list[str], function: str, **others: str) -> str:
        action = _action(self._described[function])
        return self._dice.choice(wordings).format(do=action, doing=as_gerund(action), name=function, **others)


def _action(function: dict[str, Any]) -> str:
    """Some descriptions begin as "Starts the engine" does."""
    return re.sub(r"^(\w+[^s\W])s\b", r"\1", as_action(purpose(function)))


def as_gerund(action: str) -> str:
    verb, space, rest = action.partition(" ")
    if re.fullmatch(r"[^aeiou]+[aeiou][^aeiouwxy]", verb):
        verb += verb[-1]
    return f"{verb.removesuffix('e')}ing{space}{rest}"


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _lowered(text: str) -> str:
    return text[0].lower() + text[1:]
