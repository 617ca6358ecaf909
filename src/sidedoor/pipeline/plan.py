"""A run's jobs in plain values, as Snakemake and the workers are told of them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from sidedoor.pipeline.resources import Needs
from sidedoor.pipeline.served_pins import ServedRun
from sidedoor.pipeline.settings import RunSettings
from sidedoor.studies.jobs import Check
from sidedoor.studies.study import Privacy, Reach


@dataclass(frozen=True)
class PlannedJob:
    """A job and its inputs are known by their places in `artifacts/`."""

    place: str
    label: str
    function: str
    settings: dict[str, Any]
    options: dict[str, Any]
    identity: dict[str, Any]
    inputs: dict[str, str]
    needs: Needs
    checks: list[Check]
    publishes: list[str]
    remark: str

    @property
    def step(self) -> str:
        return self.place.partition("/")[0]

    @property
    def name(self) -> str:
        return self.place.partition("/")[2]

    @property
    def is_stored(self) -> bool:
        """Whether it is a finished run's, which is never made again."""
        return not self.function


@dataclass(frozen=True)
class PlannedPart:
    """`jobs` are places by label, and `tables` the place of each study's tables."""

    values: dict[str, str]
    config: dict[str, Any]
    jobs: dict[str, str]
    tables: dict[str, str]


@dataclass(frozen=True)
class Plan:
    """The last job publishes the results to `destination`, a folder in `results`. `swept` are a point's own values."""

    settings: RunSettings
    results: Path
    destination: str
    jobs: list[PlannedJob]
    parts: list[PlannedPart]
    swept: dict[str, str]
    reach: Reach
    privacy: Privacy
    served_run: ServedRun | None
    import_paths: list[Path]
    unreachable: list[str] = field(default_factory=list)

    @cached_property
    def by_place(self) -> dict[str, PlannedJob]:
        return {job.place: job for job in self.jobs}

    @property
    def home(self) -> Path:
        return self.results / self.destination

    def folder(self, place: str) -> Path:
        return self.results / "artifacts" / place
