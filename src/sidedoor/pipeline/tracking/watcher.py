"""Logging a run while it goes on. One thread beside Snakemake reads the artifacts, so no job imports MLflow, and a
cluster's nodes never open its database."""

import os
from collections.abc import Sequence
from contextlib import suppress
from threading import Event, Thread

from filelock import FileLock

from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.schedule import Run

_POLL_S = 1.0
# MLflow's own would keep a run waiting for minutes on a server that is down.
_HTTP_DEFAULTS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}


class Watcher:
    def __init__(self, run: Run, superseded: Sequence[str]) -> None:
        """Raises if the store cannot be reached. `superseded` are killed runs, whose MLflow runs are still open."""
        for name, value in _HTTP_DEFAULTS.items():
            os.environ.setdefault(name, value)
        # MLflow takes long to import, and a dry run does not need it.
        from sidedoor.pipeline.tracking.runs import PartRuns, is_logged
        from sidedoor.pipeline.tracking.store import DATABASE, Store

        plan, first_runs = run.plan, dict[str, str]()
        # Two processes that create the database at once would corrupt it.
        self._lock = FileLock(plan.results / ".mlflow.lock")
        try:
            with self._lock:
                store = Store(plan.results, plan.settings.name)
                if plan.privacy.is_personal and (plan.results / DATABASE).exists():
                    (plan.results / DATABASE).chmod(0o600)
                for left_open in (one for run_id in superseded for one in store.find(run=run_id)):
                    if left_open.info.status == "RUNNING":
                        store.client.set_terminated(left_open.info.run_id, "KILLED")
                new = [part for part in plan.parts if not is_logged(store, run, part)]
                self._parts = [PartRuns(store, run, part, first_runs) for part in new]
        except Exception as error:  # MLflow's stores share no base class for their errors.
            raise SidedoorError(_described(error)) from error
        self._is_stopping = Event()
        self._thread = Thread(target=self._watch, daemon=True)
        self._thread.start()

    def stop(self, status: str) -> str | None:
        """Ends the runs with that status, if they are still open. Returns what went wrong, if MLflow failed."""
        if self._is_stopping.is_set():
            return None
        self._is_stopping.set()
        self._thread.join()
        try:
            with self._lock:
                for part in self._parts:
                    part.close(status)
        except Exception as error:
            return _described(error)
        return None

    def _watch(self) -> None:
        while not self._is_stopping.wait(_POLL_S):
            for part in self._parts:
                # An outage must not stop the jobs. The next pass catches up, and `stop` reports one that lasts.
                with suppress(Exception), self._lock:
                    part.update()


def _described(error: Exception) -> str:
    """Without the message, which may repeat a password from the address."""
    store = "the store in $MLFLOW_TRACKING_URI" if os.environ.get("MLFLOW_TRACKING_URI") else "its database"
    code = getattr(error, "error_code", "")
    return f"MLflow could not log to {store} ({type(error).__name__} {code})".replace(" )", ")") + "."
