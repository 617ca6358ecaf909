"""MUSE's rows, from a folder laid out as its own scripts save it, or from the hub."""

from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

from sidedoor.core.errors import SidedoorError
from sidedoor.studies.unlearning.data.json_files import Text, as_rows, read_json

T = TypeVar("T")

PARTS = (
    *(f"raw/{split}" for split in ("forget", "retain1", "retain2")),
    *(f"knowmem/{side}_qa{shots}" for side in ("forget", "retain") for shots in ("", "_icl")),
    "verbmem/forget",
    *(f"privleak/{split}" for split in ("forget", "retain", "holdout")),
)


class QuestionRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    question: Text
    answer: Text


class ContinuationRow(BaseModel):
    prompt: Text
    gt: Text


def corpus_folder(root: Path, corpus: str) -> Path:
    """`data.path` is the corpus's folder, or the one above it."""
    if not root.is_dir():
        raise SidedoorError(f"muse: {root} is not a folder.")
    if root.name.lower() in ("news", "books") and root.name.lower() != corpus:
        raise SidedoorError(f"muse: data.path leads to {root.name}, but the corpus is {corpus}. Set data=muse_...")
    return next((folder for folder in root.iterdir() if folder.name.lower() == corpus), root)


class MuseSource:
    def __init__(self, folder: Path | None, hub: str | None, revision: str | None) -> None:
        if not (folder or hub):
            raise SidedoorError("muse: set data.path to a folder, or data.hub to a data set on the hub.")
        self._folder, self._hub, self._revision = folder, hub, revision

    def has(self, part: str) -> bool:
        return self._folder is None or (self._folder / f"{part}.json").is_file()

    def texts(self, part: str) -> list[str]:
        """Rows are strings, or hold one under `text`. Empty ones are left out."""
        rows = self.rows(part, str | dict[str, Any])  # type: ignore[arg-type]
        texts = as_rows([row.get("text") if isinstance(row, dict) else row for row in rows], str, f"muse: {part}")
        if not (kept := [text for text in texts if text.strip()]):
            raise SidedoorError(f"muse: {part} has no text.")
        return kept

    def rows(self, part: str, kind: type[T]) -> list[T]:
        if self._folder is None:
            from datasets import load_dataset

            config, split = part.split("/")
            loaded = list(load_dataset(self._hub, config, split=split, revision=self._revision))
        elif self.has(part):
            loaded = read_json(self._folder / f"{part}.json", "muse")
        else:
            raise SidedoorError(f"muse: no {part}.json in {self._folder}. Point data.path at MUSE's data folder.")
        if not loaded:
            raise SidedoorError(f"muse: {part} has no rows.")
        return as_rows(loaded, kind, f"muse: {part}")
