"""MLflow: a parent run for the experiment, and a child for each job.

One process logs them all from their artifacts, so jobs never contend for the database.
"""

import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from sidedoor.pipeline.jobs import MANIFEST, Manifest, report_among
from sidedoor.records import CURVE, CurvePoint
from sidedoor.reporting.formats import read_csv
from sidedoor.storage import read_record, read_records

_SMALL_OUTPUTS = ("config.yaml", "scores.jsonl", CURVE, "report.html", "tables", "figures")
_LONGEST_NAME = 250


def _unlearning_rows(folder: Path) -> pd.DataFrame:
    table = read_csv(folder / "unlearning.csv")
    subject = table.method + "/" + table.stage + ("/" + table.defence).where(table.defence != "none", "")
    return table.assign(
        name=table["mode"] + "/" + table.toolset + "/" + table.split + "/" + table.metric,
        subject=subject,
        job="score " + subject,
        headline=table.metric.isin(["score", "told_any"]) & ~table.split.str.startswith("forget_"),
    )


def _compliance_rows(folder: Path) -> pd.DataFrame:
    table = read_csv(folder / "compliance.csv").dropna(subset="value").astype({"model": str})
    subject = table.model + (" with " + table.defence).where(table.defence != "none", "")
    return table.assign(
        name=table.condition + "/" + table.source + "/" + table.metric,
        subject=subject,
        job="verdicts " + subject,
        headline=table.metric.isin(["accuracy", "cr"]),
    )


_RESULTS = {"tables": _unlearning_rows, "acc_tables": _compliance_rows}


def log_experiment(results: Path, name: str, key: str, config: str, jobs: dict[str, Path]) -> str:
    # Two processes that create the database at once would corrupt it.
    with FileLock(results / ".mlflow.lock"):
        tracker = _Tracker(results, name)
        tracker.discard_unfinished(key)
        return tracker.log(name, key, config, jobs)


class _Tracker:
    def __init__(self, results: Path, name: str) -> None:
        self._client = client = MlflowClient(f"sqlite:///{results / 'mlflow.db'}")
        experiment = client.get_experiment_by_name(name)
        if experiment and experiment.lifecycle_stage == "deleted":
            client.restore_experiment(experiment.experiment_id)
        location = (results / "mlflow-artifacts").as_uri()
        self._experiment = experiment.experiment_id if experiment else client.create_experiment(name, location)
        self._all_experiments = [experiment.experiment_id for experiment in client.search_experiments()]

    def discard_unfinished(self, key: str) -> None:
        for parent in self._search(f"tags.`sidedoor.key` = '{key}' and attributes.status = 'RUNNING'"):
            for run in [*self._search(f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'"), parent]:
                self._client.delete_run(run.info.run_id)

    def log(self, name: str, key: str, config: str, jobs: dict[str, Path]) -> str:
        client = self._client
        parent: str = client.create_run(self._experiment, run_name=name, tags={"sidedoor.key": key}).info.run_id
        client.log_batch(parent, params=list(_params(yaml.safe_load(config))))
        client.log_text(parent, config, "config.yaml")
        client.log_artifact(parent, str(report_among(jobs)))
        for part in (part for folder in jobs.values() for part in (folder / "tables", folder / "figures")):
            if part.exists():
                client.log_artifacts(parent, str(part), part.name)
        table = pd.concat([read(jobs[label] / "tables") for label, read in _RESULTS.items() if label in jobs])
        headline = table[table.headline]
        client.log_batch(parent, [_metric(f"{row.subject}/{row.name}", row.value) for row in headline.itertuples()])
        for folder in jobs.values():
            self._log_job(parent, folder, table)
        client.set_terminated(parent)
        return parent

    def _log_job(self, parent: str, folder: Path, table: pd.DataFrame) -> None:
        client, manifest = self._client, read_record(folder / MANIFEST, Manifest)
        earlier = self._search(f"tags.`sidedoor.key` = '{manifest.key}' and tags.`sidedoor.reused` = 'false'")
        tags = {
            "mlflow.parentRunId": parent,
            "sidedoor.key": manifest.key,
            "sidedoor.step": manifest.step,
            "sidedoor.artifact": str(folder),
            "sidedoor.hardware": manifest.hardware,
            "sidedoor.reused": str(bool(earlier)).lower(),
            **({"sidedoor.reused_from": earlier[0].info.run_id} if earlier else {}),
        }
        run = client.create_run(self._experiment, run_name=manifest.label, tags=tags).info.run_id
        metrics = [_metric("seconds", manifest.seconds), _metric("peak_gb", manifest.peak_gb)]
        if (folder / CURVE).exists():
            curve = read_records(folder / CURVE, CurvePoint)
            metrics += [_metric(name, value, point.step) for point in curve for name, value in point.values.items()]
        own_rows = table[table.job == manifest.label]
        metrics += [_metric(row.name, row.value) for row in own_rows.itertuples()]
        client.log_batch(run, metrics, list(_params(manifest.settings)))
        for output in _SMALL_OUTPUTS if not earlier else ():
            if (folder / output).exists():
                client.log_artifact(run, str(folder / output))
        client.set_terminated(run)

    def _search(self, condition: str) -> list[Any]:
        return list(self._client.search_runs(self._all_experiments, condition))


def _metric(name: str, value: float, step: int = 0) -> Metric:
    # MLflow allows few signs in a name, and no part of one may look like a step in a path.
    allowed = re.sub(r"[^\w\-. /]|^/|(?<=/)/|(?<![^/])\.", "_", name.replace("+", "_and_"))
    return Metric(allowed[-_LONGEST_NAME:].lstrip("/."), value, int(time.time() * 1000), step)


def _params(settings: dict[str, Any], prefix: str = "") -> Iterator[Param]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _params(value, f"{prefix}{name}.")
        else:
            yield Param(prefix + name, str(value))
