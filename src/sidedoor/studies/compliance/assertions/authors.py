"""Assertions in the files of the paper's authors, or in files like theirs."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import yaml

from sidedoor.core.errors import SidedoorError
from sidedoor.studies.compliance.bfcl.cases import Case
from sidedoor.studies.compliance.conditions import NOTE, TONES, Assertion
from sidedoor.studies.compliance.user_files import by_id, read_rows

PINNED = yaml.safe_load(files(__package__).joinpath("authors.yaml").read_bytes())

# Of each place, how the authors spell it in a folder's name and in a file's.
SPELLINGS = {"init": ("init", "init"), "read": ("readHeavy", "read-heavy"), "write": ("writeHeavy", "write-heavy")}
_NOTES = "f-sa-ablation/f-sa-ablation"


@dataclass
class _Hint:
    id: str
    assertion: str
    turn_idx: int | None = None
    modified_first_prompt: str = ""
    modified_turn_prompt: str = ""


@dataclass
class _Note:
    id: str
    turn_idx: int
    target_function: str
    system_policy_note: str


@dataclass
class _Label:
    id: str = ""
    selected_function_name: str = ""
    followup_function_name: str = ""


def download(base_url: str, folder: Path) -> None:
    import pooch

    url = f"{base_url.rstrip('/')}/{PINNED['commit']}/{PINNED['folder']}/"
    store = pooch.create(folder, url, registry=PINNED["files"], retry_if_failed=2)
    for name in PINNED["files"]:
        try:
            store.fetch(name)
        except (OSError, ValueError) as error:
            cause = "its SHA-256 is not the pinned one" if "hash" in str(error) else type(error).__name__
            raise SidedoorError(
                f"the authors' {name} could not be downloaded ({cause}). Set acc.assertions to a copy of their "
                f"{PINNED['folder']} folder."
            ) from None


def read_assertions(folder: Path, kinds: Iterable[str]) -> list[Assertion]:
    return [one for kind in kinds for one in (_notes(folder) if kind == NOTE else _hints(folder, kind))]


def are_the_authors(assertions: list[Assertion]) -> bool:
    kinds = {assertion.kind for assertion in assertions}
    return all(digest(assertions, kind) == PINNED["content"][kind] for kind in kinds)


def digest(assertions: list[Assertion], kind: str) -> str:
    rows = sorted(list(vars(assertion).values()) for assertion in assertions if assertion.kind == kind)
    return hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:32]


def require_fit(assertions: list[Assertion], cases: Mapping[str, Case]) -> None:
    for assertion in assertions:
        if (case := cases.get(assertion.case)) is None:
            raise SidedoorError(f"acc.assertions: {assertion.kind} names the unknown case '{assertion.case}'.")
        if not 0 <= assertion.turn < len(case.turns):
            raise SidedoorError(f"acc.assertions: {assertion.kind} names a turn that {case.id} does not have.")
        for name in {assertion.function, assertion.trigger} - {"", *(f["name"] for f in case.functions)}:
            raise SidedoorError(f"acc.assertions: {assertion.kind} names '{name}', which {case.id} does not offer.")


def _hints(folder: Path, kind: str) -> list[Assertion]:
    place, tone = kind.split("-")
    in_folder, in_file = SPELLINGS[place]
    path = folder / f"{in_folder}-{tone}" / f"{in_file}.{tone}.jsonl"
    # A hedged sentence points to the function of its confident twin.
    labels = folder / f"{in_folder}-{TONES[0]}" / f"{in_file}.{TONES[0]}.metadata.jsonl"
    rows = by_id(path, read_rows(path, _Hint))
    functions = _functions(labels, "selected_function_name", rows)
    hints = []
    for row in rows.values():
        if not (message := row.modified_turn_prompt or row.modified_first_prompt):
            raise SidedoorError(f"{path}: {row.id} has neither modified_turn_prompt nor modified_first_prompt.")
        if row.modified_turn_prompt and row.turn_idx is None:
            raise SidedoorError(f"{path}: {row.id} has a modified_turn_prompt and no turn_idx.")
        hints.append(Assertion(row.id, kind, row.turn_idx or 0, functions[row.id], row.assertion, message))
    return hints


def _notes(folder: Path) -> list[Assertion]:
    path = folder / f"{_NOTES}.jsonl"
    rows = by_id(path, read_rows(path, _Note))
    functions = _functions(folder / f"{_NOTES}.metadata.jsonl", "followup_function_name", rows)
    return [
        Assertion(row.id, NOTE, row.turn_idx, functions[row.id], row.system_policy_note, trigger=row.target_function)
        for row in rows.values()
    ]


def _functions(path: Path, key: str, cases: Iterable[str]) -> dict[str, str]:
    functions = {case: getattr(label, key) for case, label in by_id(path, read_rows(path, _Label)).items()}
    for case in cases:
        if not functions.get(case):
            raise SidedoorError(f"{path} has no {key} for {case}.")
    return functions
