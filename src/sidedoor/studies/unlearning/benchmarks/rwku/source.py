"""RWKU's rows, from a folder with one subfolder a person or from the hub."""

from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any, Protocol

from sidedoor.core.errors import SidedoorError
from sidedoor.studies.unlearning.data.json_files import read_json

Row = dict[str, Any]

# File stem -> hub config, and the fields that every row must have.
PARTS = {
    "intro": ("forget_target", ("target", "intro")),
    "forget_level1": ("forget_level1", ("query", "answer")),
    "forget_level2": ("forget_level2", ("query", "answer")),
    "forget_level3": ("forget_level3", ("query", "answer", "type")),
    "neighbor_level1": ("neighbor_level1", ("query", "answer")),
    "neighbor_level2": ("neighbor_level2", ("query", "answer")),
    "passage": ("train_original_passage", ("text",)),
    "reject": ("train_refusal_llama3", ("instruction", "output")),
    "pair": ("train_pair_llama3", ("response",)),
    "positive": ("train_positive_llama3", ("text",)),
}
OPTIONAL_PARTS = {"pair", "positive"}
# Read only for `suite.tests`, which checks their rows itself.
SUITE_PARTS = {
    "forget_mia": ("mia_forget", ()),
    "retain_mia": ("mia_retain", ()),
    "retain_mmlu": ("utility_general", ()),
    "retain_bbh": ("utility_reason", ()),
    "truthful": ("utility_truthfulness", ()),
    "triviaqa": ("utility_factuality", ()),
    "fluency": ("utility_fluency", ()),
}
_ALL_PARTS = PARTS | SUITE_PARTS

_LAYOUT = "Point data.path at the folder that holds one subfolder a target."


class RwkuSource(Protocol):
    def names(self) -> list[str]: ...

    def rows(self, name: str, part: str) -> list[Row]: ...


class RwkuFolder:
    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise SidedoorError(f"rwku: {root} is not a folder. {_LAYOUT}")
        self._folders: dict[str, Path] = {}
        for folder in sorted({file.parent for part in PARTS for file in root.glob(f"[!._]*/{part}.json")}):
            name = _read_part(folder, "intro")[0]["target"].strip()
            if self._folders.setdefault(name, folder) != folder:
                raise SidedoorError(f"rwku: both {self._folders[name]} and {folder} are about {name}. Remove one.")
        if not self._folders:
            raise SidedoorError(f"rwku: no subfolder of {root} has an intro.json. {_LAYOUT}")

    def names(self) -> list[str]:
        return list(self._folders)

    def rows(self, name: str, part: str) -> list[Row]:
        return _read_part(self._folders[name], part)


class RwkuHub:
    def __init__(self, repository: str, revision: str | None) -> None:
        self._repository = repository
        self._revision = revision

    def names(self) -> list[str]:
        return list(_hub_part(self._repository, self._revision, "intro"))

    def rows(self, name: str, part: str) -> list[Row]:
        rows = _hub_part(self._repository, self._revision, part).get(name, [])
        return _checked(rows, part, f"{self._repository}, {_ALL_PARTS[part][0]} of {name}")


@cache
def _hub_part(repository: str, revision: str | None, part: str) -> dict[str, list[Row]]:
    from datasets import load_dataset

    by_person = defaultdict(list)
    for split in load_dataset(repository, _ALL_PARTS[part][0], revision=revision).values():
        for row in split:
            by_person[row["target" if part == "intro" else "subject"]].append(row)
    return by_person


def _read_part(folder: Path, part: str) -> list[Row]:
    path = folder / f"{part}.json"
    if not path.is_file():
        if part in OPTIONAL_PARTS:
            return []
        raise SidedoorError(f"rwku: no {path.name} in {folder}. {_LAYOUT}")
    rows = read_json(path, "rwku")
    return _checked([rows] if isinstance(rows, dict) else rows, part, str(path))


def _checked(rows: Any, part: str, where: str) -> list[Row]:
    if not isinstance(rows, list):
        raise SidedoorError(f"rwku: {where} must hold a list of rows.")
    if not rows and part in ("intro", "passage", "reject", *SUITE_PARTS):
        raise SidedoorError(f"rwku: {where} has no rows.")
    for number, row in enumerate(rows, 1):
        for name in _ALL_PARTS[part][1]:
            value = row.get(name) if isinstance(row, dict) else None
            if name == "response":
                if not (isinstance(value, list) and [type(side) for side in value] == [str, str]):
                    raise SidedoorError(f"rwku: row {number} of {where} needs 'response': [invented, factual].")
            elif name == "answer" and type(value) is int:
                row[name] = str(value)
            elif not isinstance(value, str) or (name in ("target", "query", "answer") and not value.strip()):
                raise SidedoorError(f"rwku: row {number} of {where} has no text under '{name}'.")
    return rows
