"""The MLflow runs of one part of an experiment, kept in step with its artifacts."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sidedoor.core.records import CURVE
from sidedoor.core.storage import read_record, read_records
from sidedoor.pipeline.config.composing import to_yaml
from sidedoor.pipeline.plan import PlannedPart
from sidedoor.pipeline.schedule import Run
from sidedoor.pipeline.tracking.disclosure import Disclosure
from sidedoor.pipeline.tracking.store import Store
from sidedoor.studies.artifacts import ATTEMPT, FAILURE, METRICS, PARTIAL, Attempt, Manifest, Metric, manifest_in


@dataclass
class _Child:
    id: str
    # When the attempt that it follows began, or 0 for a job that another run made.
    started: float
    last_step: int = 0
    is_open: bool = True


class PartRuns:
    """The parent, and a child for each job. `first_runs` is shared by the parts: by place, who logged a job first."""

    def __init__(self, store: Store, run: Run, part: PlannedPart, first_runs: dict[str, str]) -> None:
        self._store, self._run, self._plan, self._part, self._first_runs = store, run, run.plan, part, first_runs
        self._disclosure = disclosure = Disclosure(run.plan)
        self._values = disclosure.params(run.plan.swept | part.values)
        self._children: dict[str, _Child] = {}
        name = " ".join(f"{key}={value}" for key, value in self._values.items()) or run.plan.settings.name
        self._tags = {"sidedoor.run": run.id}
        tags = {**self._tags, **{f"sidedoor.{name}": value for name, value in _identity(run, part).items()}}
        self._parent = store.start(name, tags, self._values | disclosure.params(part.config))
        if disclosure.shows_text:
            store.client.log_text(self._parent, to_yaml(part.config), "config.yaml")

    def update(self) -> None:
        for label, place in self._part.jobs.items():
            child, folder = self._children.get(label), self._plan.folder(place)
            if child and not child.is_open:
                continue
            manifest = manifest_in(folder)
            if manifest and (manifest.run == self._run.id or place not in self._run.pending):
                self._finish(label, manifest)
            elif (attempt := _attempt_in(folder)) and attempt.run == self._run.id:
                if child and child.started != attempt.started:
                    # A cluster has tried the job again.
                    self._end(label, "FAILED")
                    child = None
                self._log_curve(child or self._start(label, attempt.started), folder / PARTIAL)

    def close(self, status: str) -> None:
        self.update()
        for label, child in self._children.items():
            if child.is_open:
                has_failed = (self._plan.folder(self._part.jobs[label]) / PARTIAL / FAILURE).exists()
                self._end(label, "FAILED" if has_failed else status)
        self._store.client.set_terminated(self._parent, status)

    def _start(self, label: str, started: float) -> _Child:
        job = self._plan.by_place[self._part.jobs[label]]
        first = self._first_runs.get(job.place)
        if not first and job.place not in self._run.pending:
            earlier = self._store.find(key=job.name, reused="false")
            first = next((one.info.run_id for one in earlier if one.info.status == "FINISHED"), None)
        tags = {
            **self._tags,
            "mlflow.parentRunId": self._parent,
            "sidedoor.key": job.name,
            "sidedoor.step": job.step,
            "sidedoor.artifact": str(self._plan.folder(job.place)),
            "sidedoor.reused": "true" if first else "false",
            **({"sidedoor.reused_from": first} if first else {}),
        }
        params = self._disclosure.params(job.settings | job.identity) | self._values
        self._children[label] = child = _Child(self._store.start(label, tags, params, started), started)
        self._first_runs.setdefault(job.place, first or child.id)
        return child

    def _finish(self, label: str, manifest: Manifest) -> None:
        place, client = self._part.jobs[label], self._store.client
        folder, child = self._plan.folder(place), self._children.get(label) or self._start(label, 0)
        self._log_curve(child, folder)
        self._store.log_metrics(child.id, [("seconds", manifest.seconds, 0), ("peak_gb", manifest.peak_gb, 0)])
        client.set_tag(child.id, "sidedoor.hardware", manifest.hardware)
        for file in self._disclosure.files(folder):
            subfolder = file.parent.name if file.parent != folder else None
            if self._first_runs[place] == child.id:
                client.log_artifact(child.id, str(file), subfolder)
            if subfolder or file.name == "report.html":
                client.log_artifact(self._parent, str(file), subfolder)
        if (folder / METRICS).exists():
            self._log_results(read_records(folder / METRICS, Metric))
        client.set_terminated(child.id)
        child.is_open = False

    def _log_results(self, metrics: list[Metric]) -> None:
        objectives = self._plan.settings.objectives
        headlines = [(one.full_name, one.value, 0) for one in metrics if one.is_headline or one.full_name in objectives]
        self._store.log_metrics(self._parent, headlines)
        for label, child in self._children.items():
            self._store.log_metrics(child.id, [(one.name, one.value, 0) for one in metrics if one.job == label])

    def _log_curve(self, child: _Child, folder: Path) -> None:
        points = [point for point in _whole_lines(folder / CURVE) if point["step"] > child.last_step]
        values = [(name, value, point["step"]) for point in points for name, value in point["values"].items()]
        self._store.log_metrics(child.id, values)
        child.last_step = max((point["step"] for point in points), default=child.last_step)

    def _end(self, label: str, status: str) -> None:
        child, place = self._children[label], self._part.jobs[label]
        self._store.client.log_text(child.id, self._disclosure.log_of_failure(self._plan.folder(place)), "log.txt")
        self._store.client.set_terminated(child.id, status)
        child.is_open = False
        if self._first_runs.get(place) == child.id:
            del self._first_runs[place]


def is_logged(store: Store, run: Run, part: PlannedPart) -> bool:
    """Whether an earlier run logged this very part, and this one only publishes it again."""
    if not set(run.pending).isdisjoint(part.jobs.values()):
        return False
    return any(one.info.status == "FINISHED" for one in store.find(**_identity(run, part)))


def _identity(run: Run, part: PlannedPart) -> dict[str, str]:
    return {"key": part.jobs["report"].partition("/")[2], "published_by": run.plan.jobs[-1].name}


def _attempt_in(artifact: Path) -> Attempt | None:
    try:
        return read_record(artifact / PARTIAL / ATTEMPT, Attempt)
    except FileNotFoundError:
        return None


def _whole_lines(path: Path) -> list[dict[str, Any]]:
    """Of a file that a job is still writing, or has just moved."""
    try:
        return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n")[:-1]]
    except FileNotFoundError:
        return []
