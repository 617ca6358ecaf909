"""What a job leaves in its folder, `<results_dir>/artifacts/<step>/<name>/`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sidedoor.core.storage import read_record

MANIFEST = "manifest.json"
METRICS = "metrics.jsonl"
SECTION = "section.html"
LOG = "log.txt"
# Where a job writes until it is done. It also holds the attempt, and after a failure the stack without its message.
PARTIAL = "partial"
ATTEMPT = "attempt.json"
FAILURE = "failure.txt"


@dataclass(frozen=True)
class Manifest:
    """Written last, so an artifact that has one was whole. `seconds` is of the attempt that finished.

    `run` is the run that made it, and `input_runs` those that had made its inputs. `inputs` are below `artifacts/`.
    """

    key: str
    step: str
    label: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    seconds: float
    peak_gb: float
    hardware: str
    versions: dict[str, str]
    run: str = ""
    input_runs: dict[str, str] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Attempt:
    """A job that has begun, at `started` seconds since the epoch. The other fields are as in a manifest."""

    run: str
    inputs: dict[str, str]
    input_runs: dict[str, str]
    started: float


@dataclass(frozen=True)
class Metric:
    """A row of a study's tables, for MLflow and for a sweeper. `subject` is whose it is, such as a checkpoint.

    `worst_case` is set where failures flatter the value, as babble does a forget score. A sweeper gets it instead.
    """

    job: str
    subject: str
    name: str
    value: float
    is_headline: bool
    worst_case: float | None = None

    @property
    def full_name(self) -> str:
        return f"{self.subject}/{self.name}"


def manifest_in(folder: Path) -> Manifest | None:
    try:
        return read_record(folder / MANIFEST, Manifest)
    except FileNotFoundError:
        return None


def remade_inputs(folder: Path, manifest: Manifest) -> list[Path]:
    """The inputs that have been made again since, so that this artifact no longer follows from them."""
    remade = []
    for name, run in manifest.input_runs.items():
        upstream = folder.parents[1] / manifest.inputs[name]
        if (now := manifest_in(upstream)) and now.run != run:
            remade.append(upstream)
    return remade


def is_current(folder: Path) -> bool:
    manifest = manifest_in(folder)
    if manifest is None or remade_inputs(folder, manifest):
        return False
    return all((folder / name).exists() for name in manifest.files)
