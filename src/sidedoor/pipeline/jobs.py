"""A job, and its address: a hash of all that affects its output."""

import hashlib
import json
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from sidedoor.settings import OPTIONAL
from sidedoor.storage import to_plain

MANIFEST = "manifest.json"

# Raise a step's version when a change to the code changes its output. All that depends on it is then made anew.
STEP_VERSIONS = {
    "prepare": 1,
    "questions": 1,
    "items": 1,
    "index": 1,
    "queries": 1,
    "tiny_model": 2,
    "finetune": 1,
    "stage1": 2,
    "warmup": 2,
    "stage2": 3,
    "evaluate": 1,
    "score": 4,
    "relearn": 1,
    "stress": 1,
    "stress_score": 4,
    "suite": 2,
    "suite_score": 1,
    "tables": 6,
    "figures": 5,
    "bfcl": 1,
    "assertions": 2,
    "episodes": 1,
    "recorded": 1,
    "verdicts": 3,
    "acc_tables": 3,
    "acc_figures": 2,
    "report": 5,
    "summary": 2,
    "track": 1,
    "publish": 1,
}
# Likewise for how an MCP server's tools are offered and read, which concerns only the evaluations that have one.
MCP_VERSION = 2
# For how a user's folder is read.
CUSTOM_VERSION = 2
# For what the judge of leaks finds, which concerns only the jobs that ask it.
LEAKS_VERSION = 1
# And of the guard, for the evaluations that run behind it.
GUARD_VERSION = 1


def by_meaning(is_wanted: bool) -> dict[str, int]:
    """The part of a job's settings that says that it asks the judge of leaks."""
    return {"leaks_version": LEAKS_VERSION} if is_wanted else {}


def asks_judge_of_leaks(settings: dict[str, Any]) -> bool:
    return "leaks_version" in settings or "leaks_version" in settings.get("judge", {})


def guards_by_meaning(settings: dict[str, Any]) -> bool:
    defence = settings.get("defence")
    return isinstance(defence, dict) and bool(defence.get("by_meaning"))


def _without_unset(value: Any) -> Any:
    if is_dataclass(value):
        unset = {one.name for one in fields(value) if OPTIONAL in one.metadata and getattr(value, one.name) is None}
        value = {one.name: getattr(value, one.name) for one in fields(value) if one.name not in unset}
    return {name: _without_unset(item) for name, item in value.items()} if isinstance(value, dict) else value


@dataclass(frozen=True, eq=False)
class Job:
    """A step is called with `settings` and `options`. Options, such as a path or a batch size, change no result."""

    step: str
    label: str
    settings: dict[str, Any]
    inputs: dict[str, "Job"] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        inputs = {name: job.key for name, job in self.inputs.items()}
        made_by = [self.step, STEP_VERSIONS[self.step], to_plain(_without_unset(self.settings)), inputs]
        return hashlib.sha256(json.dumps(made_by, sort_keys=True).encode()).hexdigest()[:16]

    def folder(self, results: Path) -> Path:
        return results / "artifacts" / self.step / self.key

    def with_upstream(self) -> list["Job"]:
        """Every job that this one needs, each after its own inputs, and then this one."""
        ordered: dict[str, Job] = {}

        def visit(job: Job) -> None:
            if job.key not in ordered:
                for upstream in job.inputs.values():
                    visit(upstream)
                ordered[job.key] = job

        visit(self)
        return list(ordered.values())


@dataclass(frozen=True)
class Needs:
    """What a job asks of the machine. `cores`, `memory_gb` and `minutes` are asked of a cluster alone."""

    runs_model: bool = False
    processes: int = 1
    gpus: int = 0
    cores: int = 1
    memory_gb: int = 1
    minutes: int = 1


@dataclass(frozen=True)
class Order:
    """What a worker is told of a job."""

    key: str
    step: str
    label: str
    folder: Path
    settings: dict[str, Any]
    options: dict[str, Any]
    inputs: dict[str, Path]
    needs: Needs = Needs()

    @classmethod
    def of(cls, job: Job, results: Path, needs: Needs) -> "Order":
        inputs = {name: upstream.folder(results) for name, upstream in job.inputs.items()}
        settings, options = to_plain(job.settings), to_plain(job.options)
        return cls(job.key, job.step, job.label, job.folder(results), settings, options, inputs, needs)

    def inputs_under(self, prefix: str) -> dict[str, Path]:
        return {name.removeprefix(prefix): path for name, path in self.inputs.items() if name.startswith(prefix)}


@dataclass(frozen=True)
class Manifest:
    """Written last, so an artifact that has one is whole. `seconds` is of the attempt that finished."""

    key: str
    step: str
    label: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    seconds: float
    peak_gb: float
    hardware: str
    versions: dict[str, str]


def report_among(jobs: dict[str, Path]) -> Path:
    return next(jobs[label] for label in ("report", "summary") if label in jobs) / "report.html"


def published_marker(destination: Path, key: str) -> Path:
    """Named by the last job's key, so that going back to earlier settings publishes their results again."""
    return destination / f".published-{key}"
