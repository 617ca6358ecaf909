"""Which jobs of a plan have to run, and how runs in one results folder keep out of each other's way.

Snakemake deletes a job's outputs before it starts the job. So a run reserves its jobs first, and one that shares jobs
with a run under way waits until that has made them.
"""

import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock, Timeout

from sidedoor.core.storage import read_record, write_records
from sidedoor.pipeline.plan import Plan
from sidedoor.pipeline.publishing import is_published
from sidedoor.studies.artifacts import is_current, manifest_in

_POLL_S = 0.5


@dataclass(frozen=True)
class Run:
    """One start of a plan. It is stored until it succeeds. `pending` and `forced` hold places."""

    id: str
    plan: Plan
    pending: list[str]
    forced: list[str]
    on_cluster: bool

    def has_made(self, place: str) -> bool:
        manifest = manifest_in(self.plan.folder(place))
        return manifest is not None and manifest.run == self.id


def pending_jobs(plan: Plan, forced: Collection[str] = ()) -> list[str]:
    """Those that are forced, missing, damaged or older than an input, and all that depend on them."""
    pending: dict[str, None] = {}
    for job in plan.jobs:
        is_outdated = job.place in forced or not pending.keys().isdisjoint(job.inputs.values())
        if not job.is_stored and (is_outdated or not is_current(plan.folder(job.place))):
            pending[job.place] = None
    last = plan.jobs[-1]
    if not pending and not is_published(
        plan.home, last.name, {key: plan.folder(at) for key, at in last.inputs.items()}
    ):
        pending[last.place] = None
    return list(pending)


def plans_folder(results: Path) -> Path:
    return results / "artifacts" / "plans"


def run_file(results: Path, run_id: str) -> Path:
    return plans_folder(results) / f"{run_id}.json"


def unfinished_runs(results: Path) -> Iterator[tuple[Run, bool]]:
    """Each with whether it is under way. One that is not was killed, or failed."""
    for path in sorted(plans_folder(results).glob("[!.]*.json")):
        try:
            with FileLock(path.with_suffix(".lock"), blocking=False):
                is_under_way = False
        except Timeout:
            is_under_way = True
        yield read_record(path, Run), is_under_way


def all_runs_lock(results: Path) -> FileLock:
    """While it is held, no run begins or ends."""
    plans_folder(results).mkdir(parents=True, exist_ok=True)
    return FileLock(plans_folder(results) / ".lock")


def forget_run(results: Path, run_id: str) -> None:
    run_file(results, run_id).unlink(missing_ok=True)
    run_file(results, run_id).with_suffix(".lock").unlink(missing_ok=True)


class Reservation:
    """Held until `release`, or until this process dies. `superseded` are the dead runs whose place it takes."""

    def __init__(self, wanted: Run) -> None:
        results, has_waited = wanted.plan.results, False
        while True:
            with all_runs_lock(results):
                self.run = replace(wanted, pending=pending_jobs(wanted.plan, wanted.forced))
                others = list(unfinished_runs(results))
                blocking = next((other for other, is_live in others if is_live and _clash(self.run, other)), None)
                if blocking is None:
                    self._take([other for other, is_live in others if not is_live])
                    return
            if not has_waited:
                print(f"Waiting for the run of {blocking.plan.destination}, which shares jobs.", file=sys.stderr)
                has_waited = True
            time.sleep(_POLL_S)

    def _take(self, dead: list[Run]) -> None:
        plan, self.superseded = self.run.plan, list[str]()
        path = run_file(plan.results, self.run.id)
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        if not self.run.pending:
            return
        self._lock.acquire()
        write_records(path, [self.run])
        for other in dead:
            if other.plan.destination == plan.destination:
                forget_run(plan.results, other.id)
                self.superseded.append(other.id)

    def release(self) -> None:
        with all_runs_lock(self.run.plan.results):
            self._lock.release()
            forget_run(self.run.plan.results, self.run.id)


def _clash(run: Run, other: Run) -> bool:
    """Whether either would write what the other needs."""
    if not other.plan.by_place.keys().isdisjoint(run.pending):
        return True
    return any(place in run.plan.by_place and not other.has_made(place) for place in other.pending)
