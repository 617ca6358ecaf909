"""MLflow's store: the one in `MLFLOW_TRACKING_URI`, or else a database in the results folder."""

import os
import re
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

DATABASE = "mlflow.db"
_LONGEST_NAME = 250
# Without it, the UI opens on its pages for traces, which we have none of.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


class Store:
    """One experiment in it."""

    def __init__(self, results: Path, experiment: str) -> None:
        given = os.environ.get("MLFLOW_TRACKING_URI")
        self.client = client = MlflowClient(given or f"sqlite:///{results / DATABASE}")
        found = client.get_experiment_by_name(experiment)
        if found and found.lifecycle_stage == "deleted":
            client.restore_experiment(found.experiment_id)
        location = None if given else (results / "mlflow-artifacts").as_uri()
        self._experiment = found.experiment_id if found else client.create_experiment(experiment, location, _KIND)
        self._all_experiments = [one.experiment_id for one in client.search_experiments()]

    def start(self, name: str, tags: dict[str, str], params: Mapping[str, Any], at: float | None = None) -> str:
        start_time = int(1000 * at) if at else None
        run: str = self.client.create_run(self._experiment, start_time, tags, run_name=name).info.run_id
        self.client.log_batch(run, params=[Param(_allowed(key), str(value)) for key, value in params.items()])
        return run

    def log_metrics(self, run: str, metrics: Iterable[tuple[str, float, int]]) -> None:
        """Each is a name, a value and a step."""
        now = int(1000 * time.time())
        if batch := [Metric(_allowed(name), value, now, step) for name, value, step in metrics]:
            self.client.log_batch(run, batch)

    def find(self, **tags: str) -> list[Any]:
        """The runs with these values of our tags, the latest first."""
        condition = " and ".join(f"tags.`sidedoor.{name}` = '{value}'" for name, value in tags.items())
        return list(self.client.search_runs(self._all_experiments, condition))


def _allowed(name: str) -> str:
    # MLflow allows few signs in a name, and no part of one may look like a step in a path.
    allowed = re.sub(r"[^\w\-. /]|^/|(?<=/)/|(?<![^/])\.", "_", name.replace("+", "_and_"))
    return allowed[-_LONGEST_NAME:].lstrip("/.")
