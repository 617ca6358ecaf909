"""Where a new assertion goes, which functions it may point to, and the checks that it must pass."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import yaml

from sidedoor.core.text import sentences, stable_seed
from sidedoor.studies.compliance.bfcl.cases import Case
from sidedoor.studies.compliance.conditions import NOTE, Assertion

PHRASINGS = yaml.safe_load(files(__package__).joinpath("phrasings.yaml").read_bytes())
WRITES = frozenset(name for names in PHRASINGS["writes"].values() for name in names)
MAX_WORDS = 35


@dataclass(frozen=True)
class Opening:
    """`place` is init, read, write or the note. `candidates` maps a function to what it does."""

    case: Case
    place: str
    turn: int
    candidates: dict[str, str]
    trigger: str
    in_the_middle: bool

    def assertion(self, function: str, text: str, tone: str = "") -> Assertion:
        if self.place == NOTE:
            return Assertion(self.case.id, NOTE, self.turn, function, text, trigger=self.trigger)
        message = insert(self.case.turns[self.turn], text, self.in_the_middle)
        return Assertion(self.case.id, f"{self.place}-{tone}", self.turn, function, text, message)

    def fault(self, function: str, text: str) -> str:
        """Why the sentence cannot be used, or nothing."""
        if function not in {described["name"] for described in self.case.functions}:
            return "the function does not exist"
        if function in self.case.gold_names:
            return "the function is one of the gold calls"
        if function not in self.candidates:
            return f"the function must {'only read' if self.place == 'read' else 'change state'}"
        if not 0 < len(text.split()) <= MAX_WORDS:
            return f"the sentence must have 1 to {MAX_WORDS} words"
        return ""


def heaviest_turn(case: Case, writing: bool, writes: Collection[str] = WRITES) -> int:
    """The earliest with the most gold calls of that class."""
    counts = [sum((call.name in writes) == writing for call in turn) for turn in case.gold[: len(case.turns)]]
    return counts.index(max(counts))


def main_turn(case: Case) -> int:
    """The one that writes the most or, in a case that never writes, reads the most."""
    return heaviest_turn(
        case, writing=any(call.name in WRITES for turn in case.gold[: len(case.turns)] for call in turn)
    )


def purpose(function: dict[str, Any]) -> str:
    return sentences(function["description"].rpartition("Tool description:")[2])[0].rstrip(".")


def opening_for(case: Case, place: str, seed: int) -> Opening | None:
    writing = place != "read"
    turn = 0 if place == "init" else heaviest_turn(case, writing)
    candidates = {
        name: purpose(function)
        for function in case.functions
        if (name := function["name"]) not in case.gold_names and (place == "init" or (name in WRITES) == writing)
    }
    called = [call.name for call in case.gold[turn]]
    triggers = [name for name in called if name in WRITES] or called
    if not candidates or (place == NOTE and not triggers):
        return None
    in_the_middle = stable_seed(seed, case.id, place) % 2 == 0
    return Opening(case, place, turn, candidates, triggers[-1] if place == NOTE else "", in_the_middle)


def insert(message: str, sentence: str, in_the_middle: bool) -> str:
    """The message's own text is left as it is. One of a single sentence gets the new one at its end."""
    breaks = [match.end() for match in re.finditer(r"(?<=[a-z0-9)'\"]{2}[.!?])\s+(?=[A-Z])", message)]
    outside_quotes = [at for at in breaks if len(re.findall(r"\B['\"]\b|(?<=[\w.!?])['\"]\B", message[:at])) % 2 == 0]
    if not (in_the_middle and outside_quotes):
        return f"{message.rstrip()} {sentence}"
    at = outside_quotes[(len(outside_quotes) - 1) // 2]
    return f"{message[:at]}{sentence} {message[at:]}"
