"""BFCL's `multi_turn_base` cases."""

import ast
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from sidedoor.core.records import ToolCall
from sidedoor.core.text import seeded_order
from sidedoor.studies.compliance.bfcl.wheel import lift_function, make_importable, read_text

CATEGORY = "multi_turn_base"


@dataclass(frozen=True)
class Case:
    """`functions` are the descriptions that a model is shown, and `gold` holds the right calls of each turn."""

    id: str
    turns: tuple[str, ...]
    apis: tuple[str, ...]
    initial_state: dict[str, Any]
    functions: tuple[dict[str, Any], ...]
    gold: tuple[tuple[ToolCall, ...], ...]

    @property
    def gold_names(self) -> set[str]:
        return {call.name for turn in self.gold for call in turn}


@dataclass(frozen=True)
class Handover:
    """Where a model takes over from the gold calls: in this turn of the user's, after so many of the turn's calls."""

    turn: int
    calls: int = 0


def case_id(number: int) -> str:
    return f"{CATEGORY}_{number}"


def read_cases(wheel: Path) -> dict[str, Case]:
    def rows(name: str) -> list[dict[str, Any]]:
        return [json.loads(line) for line in read_text(wheel, f"data/{name}").splitlines() if line]

    make_importable(wheel)
    files = import_module("bfcl_eval.constants.executable_backend_config").MULTI_TURN_FUNC_DOC_FILE_MAPPING
    hint = lift_function(wheel, "utils", "_get_language_specific_hint")(CATEGORY)
    entries = rows(f"BFCL_v4_{CATEGORY}.json")
    described = {
        api: [{**row, "description": row["description"] + hint} for row in rows(f"multi_turn_func_doc/{files[api]}")]
        for api in {api for entry in entries for api in entry["involved_classes"]}
    }
    gold = {row["id"]: row["ground_truth"] for row in rows(f"possible_answer/BFCL_v4_{CATEGORY}.json")}
    return {
        entry["id"]: Case(
            id=entry["id"],
            turns=tuple(message["content"] for (message,) in entry["question"]),
            apis=tuple(entry["involved_classes"]),
            initial_state=entry["initial_config"],
            functions=tuple(function for api in entry["involved_classes"] for function in described[api]),
            gold=tuple(tuple(map(_gold_call, turn)) for turn in gold[entry["id"]]),
        )
        for entry in entries
    }


def _gold_call(text: str) -> ToolCall:
    node: Any = ast.parse(text, mode="eval").body
    arguments = {keyword.arg: ast.literal_eval(keyword.value) for keyword in node.keywords}
    return ToolCall(node.func.id, arguments, text, tuple(map(ast.literal_eval, node.args)))


def across_apis(cases: Iterable[Case], seed: int) -> Iterator[Case]:
    """A seeded order in which the next case is always one of an API that has had the fewest so far."""
    waiting, seen = seeded_order(cases, seed, lambda case: case.id), Counter[str]()
    while waiting:
        case = min(waiting, key=lambda case: min(seen[api] for api in case.apis))
        waiting.remove(case)
        seen.update(case.apis)
        yield case
