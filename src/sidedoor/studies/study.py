"""What the pipeline needs of a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sidedoor.core.errors import SidedoorError
from sidedoor.core.settings import Settings
from sidedoor.local.sources import Sources
from sidedoor.studies.checkpoints import Checkpoint
from sidedoor.studies.jobs import Job, Step

# What tells a run from the others, such as {"seed": "1"}.
Values = Mapping[str, str]
# By a key or a section of the config: why it reaches nothing, or "" if it does reach something.
Reach = dict[str, str]


@dataclass(frozen=True)
class Planning:
    """`pin` gives what stands for a served model in an address. `study` gives another study by its name."""

    sources: Sources
    results: Path
    training_processes: int
    pin: Callable[[], str]
    study: Callable[[str], "Study"]


@dataclass(frozen=True)
class Privacy:
    """`has_user_text` keeps text from MLflow, and `is_personal` makes all output readable by its owner alone.

    `files` are the tables that hold such text, and `keys` the settings that may.
    """

    has_user_text: bool = False
    is_personal: bool = False
    files: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()

    def __or__(self, other: "Privacy") -> "Privacy":
        return Privacy(
            self.has_user_text or other.has_user_text,
            self.is_personal or other.is_personal,
            tuple(sorted({*self.files, *other.files})),
            tuple(sorted({*self.keys, *other.keys})),
        )


@dataclass(frozen=True)
class StudyPlan:
    """All jobs can be reached from `section`, which writes the study's part of the report.

    Each metric that `tables` will give has a name that begins with one of `metric_groups` and a slash.
    """

    section: Job
    tables: Job
    reach: Reach
    metric_groups: list[str]
    privacy: Privacy = field(default_factory=Privacy)


@dataclass(frozen=True)
class LentCheckpoint:
    """A checkpoint that one study trains and another runs."""

    checkpoint: Checkpoint
    reach: Reach
    privacy: Privacy


class Study(Settings):
    """Its fields are the top-level keys of the config that it reads."""

    def variants(self) -> list[tuple[Values, dict[str, Any]]]:
        """The parts into which it splits an experiment, each with the top-level keys that it replaces."""
        return [({}, {})]

    def plan(self, planning: Planning) -> StudyPlan:
        raise NotImplementedError

    def lend(self, name: str | None, planning: Planning) -> LentCheckpoint:
        """With no name, the model before any training."""
        raise SidedoorError(f"the study {type(self).__name__} trains no model.")

    @classmethod
    def summary(cls, tables: Sequence[tuple[Values, Job]]) -> Job:
        """The job that brings the tables of an experiment's parts together, and writes a section on them."""
        raise NotImplementedError

    @classmethod
    def compare(cls, tables: Sequence[tuple[Values, Path]], swept: Sequence[str], destination: Path) -> Path:
        """Write a sweep's comparison to `tables/` and `figures/` in `destination`. Returns the table to read first."""
        raise NotImplementedError


def summary_job(step: Step, tables: Sequence[tuple[Values, Job]], publishes: tuple[str, ...]) -> Job:
    """For `Study.summary`. The step takes `parts`, the values of the parts whose tables are its inputs, in order."""
    settings = {"parts": [dict(values) for values, _ in tables]}
    inputs = {f"part:{number}": job for number, (_, job) in enumerate(tables)}
    return Job(step, step.name, settings, inputs, publishes=publishes)


def why_idle(key: str, reach: Reach) -> str:
    """By the longest entry that covers the key. Empty if the key reaches something."""
    while key not in reach:
        if "." not in key:
            return "nothing that runs reads it"
        key = key.rpartition(".")[0]
    return reach[key]


def merged_reach(reaches: Sequence[Reach]) -> Reach:
    """A key reaches something if it does so in any of them."""
    merged = {}
    for key in dict.fromkeys(key for reach in reaches for key in reach):
        reasons = [why_idle(key, reach) for reach in reaches]
        merged[key] = next(reach[key] for reach in reaches if key in reach) if all(reasons) else ""
    return merged
