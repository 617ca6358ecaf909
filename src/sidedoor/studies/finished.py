"""A finished run, read from what it stored. Nothing is planned again, so a run of any release opens."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.storage import read_record
from sidedoor.local.sources import ModelSource, Sources
from sidedoor.studies.artifacts import MANIFEST, Manifest, manifest_in, remade_inputs
from sidedoor.studies.jobs import Job, Step

CONFIG = "config.yaml"
JOB_TABLE = "tables/jobs.csv"
# A stored config with no `format` has format 1, which names the benchmark under `data.source`.
CONFIG_FORMAT = 2


@dataclass(frozen=True)
class FinishedRun:
    """`jobs` are the folders of its artifacts, by their labels, such as `evaluate npo/stage2`.

    `location` opens it again: its folder, or the artifact that published it, with `#<part>` for one of its parts.
    """

    location: str
    results: Path
    config: dict[str, Any]
    jobs: dict[str, Path]

    @classmethod
    def open(cls, given: str | Path) -> "FinishedRun":
        """From the folder of an experiment, of one of its parts, or of a point of a sweep."""
        artifact = Path(str(given).partition("#")[0])
        if artifact.parent.name == "publish" and (artifact / MANIFEST).exists():
            return next(run for run in _published_by(artifact) if run.location == str(given))
        folder = Path(given).expanduser().resolve()
        if not ((folder / CONFIG).is_file() and (folder / JOB_TABLE).is_file()):
            for inner in ("parts", "points"):
                if found := sorted(folder.glob(f"{inner}/*/{CONFIG}")):
                    raise SidedoorError(f"{given} holds several runs. Choose one, such as {found[0].parent}.")
            raise SidedoorError(f"{given} is no finished run: it lacks {CONFIG} or {JOB_TABLE}.")
        results = next((one for one in folder.parents if (one / "artifacts").is_dir()), None)
        if results is None:
            raise SidedoorError(f"no folder above {given} has artifacts/. Keep a run inside its results folder.")
        jobs = {label: results / artifact for label, artifact in listed_jobs(folder / JOB_TABLE).items()}
        if all(job.parent.name == "report" or job.parent.name.endswith("summary") for job in jobs.values()):
            raise SidedoorError(f"{given} sums up several runs. Choose one of those in {folder / 'parts'}.")
        return cls(str(folder), results, _read_config((folder / CONFIG).read_text(encoding="utf-8"), given), jobs)

    def labels_of(self, step: str) -> list[str]:
        """What follows the step's name in the label of each of its jobs."""
        return [label.partition(" ")[2] for label, folder in self.jobs.items() if folder.parent.name == step]

    def folder(self, label: str) -> Path:
        if label not in self.jobs:
            raise unknown("job of this run", label, self.jobs)
        return self.require(self.jobs[label])

    def manifest(self, label: str) -> Manifest:
        return read_record(self.folder(label) / MANIFEST, Manifest)

    def inputs(self, label: str) -> dict[str, Path]:
        return {name: self.results / "artifacts" / place for name, place in self.manifest(label).inputs.items()}

    def update_folders(self, label: str) -> list[Path]:
        """The trainings behind the checkpoint that a job ran, in order."""
        folders = [folder for key, folder in self.inputs(label).items() if key.startswith("update:")]
        for folder in map(self.require, folders):
            if not any(folder.glob("*/*.safetensors")):
                raise SidedoorError(
                    f"the weights in {folder} have been deleted, and {label} needs them. Repeat the run."
                )
        return folders

    def base_model(self, label: str, location: str, sources: Sources) -> ModelSource | None:
        """The one under the checkpoint that a job ran, as it was then, or None if the run built its own."""
        content = self.manifest(label).settings["model"]["content"]
        if content is None:
            return None
        is_commit = len(content) == 40
        source = sources.model(location, content if is_commit else None)
        if source.content != content:
            raise SidedoorError(f"the model in {location} is not the one that this run started from. Set model.name.")
        return source

    def require(self, folder: Path) -> Path:
        manifest = manifest_in(folder)
        needed = manifest.files if manifest else [MANIFEST]
        for name in needed:
            if not (folder / name).exists():
                raise SidedoorError(f"{folder / name} has been deleted. Repeat the run to make it again.")
        return folder

    def require_unchanged(self) -> None:
        """Another run, or a forced rule, may have made a shared job again."""
        for folder in self.jobs.values():
            if (manifest := manifest_in(folder)) and (remade := remade_inputs(folder, manifest)):
                raise SidedoorError(
                    f"{remade[0]} was made again after this run had used it. Repeat the run to bring it up to date."
                )

    def as_job(self, folder: Path) -> Job:
        manifest = read_record(self.require(folder) / MANIFEST, Manifest)
        return Job(Step(manifest.step, "", 0), manifest.label, stored=folder)


def listed_jobs(table: Path) -> dict[str, str]:
    with table.open(encoding="utf-8", newline="") as rows:
        return {row["job"]: row["artifact"] for row in csv.DictReader(rows)}


def runs_named(results: Path, name: str) -> Iterator[FinishedRun]:
    """Each run that was ever published under that name, and each part of one. The latest come first."""
    manifests = sorted(results.glob(f"artifacts/publish/*/{MANIFEST}"), key=lambda path: -path.stat().st_mtime)
    for path in manifests:
        if read_record(path, Manifest).settings["name"] == name:
            yield from _published_by(path.parent)


def _published_by(artifact: Path) -> Iterator[FinishedRun]:
    manifest, results = read_record(artifact / MANIFEST, Manifest), artifact.parents[2]
    for part, config in (manifest.settings.get("parts") or {"": manifest.settings["config"]}).items():
        prefix, location = (f"{part}/job:", f"{artifact}#{part}") if part else ("job:", str(artifact))
        jobs = {
            label.removeprefix(prefix): results / "artifacts" / place
            for label, place in manifest.inputs.items()
            if label.startswith(prefix)
        }
        yield FinishedRun(location, results, _read_config(config, artifact), jobs)


def _read_config(text: str, place: object) -> dict[str, Any]:
    config: dict[str, Any] = {"format": 1, **yaml.safe_load(text)}
    if config["format"] > CONFIG_FORMAT:
        raise SidedoorError(f"{place} has format {config['format']}, which is newer than ours. Upgrade sidedoor.")
    return config
