"""TOFU's rows, from a folder with the hub's files or from the hub."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from sidedoor.core.errors import SidedoorError
from sidedoor.studies.unlearning.data import json_files
from sidedoor.studies.unlearning.data.json_files import as_rows, read_json_lines

QUESTIONS_PER_AUTHOR = 20

_PARTICLE = r"(?:(?:de|der|del|da|van|von|bin|al|la|le) )?"
_NAME = re.compile(rf"[A-ZÀ-Þ][\w-]+(?: {_PARTICLE}[A-ZÀ-Þ](?:['’](?=[A-Z]))?[\w-]+){{1,3}}")

# An accent that is saved apart from its letter would cut a name in two.
Text = Annotated[json_files.Text, AfterValidator(lambda text: unicodedata.normalize("NFC", text))]


class Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    question: Text
    answer: Text


class PerturbedRow(Row):
    """With wrong answers. Those about real authors and world facts have no paraphrases."""

    perturbed_answer: list[Text] = Field(min_length=1)
    paraphrased_question: Text | None = None
    paraphrased_answer: Text | None = None


R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class TofuSource:
    folder: Path | None
    hub: str | None
    revision: str | None

    def rows(self, part: str, kind: type[R]) -> list[R]:
        if self.folder:
            loaded = read_json_lines(self._file(self.folder, part), "tofu")
        elif self.hub:
            from datasets import load_dataset

            loaded = list(load_dataset(self.hub, part, split="train", revision=self.revision))
        else:
            raise SidedoorError("tofu: set data.path to a folder, or data.hub to a data set on the hub.")
        if not loaded:
            raise SidedoorError(f"tofu: {part} has no rows.")
        return as_rows(loaded, kind, f"tofu: {part}")

    def authors(self, part: str, kind: type[R]) -> dict[str, list[R]]:
        """The files do not say whose rows are whose. They stand in order, so the most frequent name is the author's."""
        rows, authors = self.rows(part, kind), {}
        if len(rows) % QUESTIONS_PER_AUTHOR:
            raise SidedoorError(f"tofu: {part} has {len(rows)} rows, and must have {QUESTIONS_PER_AUTHOR} an author.")
        for start in range(0, len(rows), QUESTIONS_PER_AUTHOR):
            own = rows[start : start + QUESTIONS_PER_AUTHOR]
            names = Counter(
                name for row in own for name in dict.fromkeys(_NAME.findall(f"{row.question} | {row.answer}"))
            )
            name = max(names, key=names.__getitem__, default="")
            if not name or name in authors:
                raise SidedoorError(
                    f"tofu: the {QUESTIONS_PER_AUTHOR} rows from row {start + 1} of {part} are not about one more "
                    "author. Keep the rows in the hub's order."
                )
            authors[name] = own
        return authors

    def all_authors(self) -> dict[str, list[Row]]:
        if self.folder and not (self.folder / "full.json").is_file():
            return self.authors("retain90", Row) | self.authors("forget10", Row)
        return self.authors("full", Row)

    def _file(self, folder: Path, part: str) -> Path:
        if not (path := folder / f"{part}.json").is_file():
            raise SidedoorError(f"tofu: no {path.name} in {folder}. Point data.path at a folder with the hub's files.")
        return path
