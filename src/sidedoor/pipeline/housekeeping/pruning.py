"""Finding and removing the artifacts that no run needs."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sidedoor.pipeline.schedule import all_runs_lock, forget_run, unfinished_runs
from sidedoor.studies.artifacts import MANIFEST, manifest_in
from sidedoor.studies.finished import JOB_TABLE, listed_jobs

# These folders in `artifacts/` hold no jobs. An audit's is evidence.
_NOT_STEPS = ("audit", "plans", "runs")


@dataclass(frozen=True)
class Unneeded:
    folder: Path
    label: str
    size: int


def prune(results: Path, delete: bool, with_unfinished: bool) -> list[Unneeded]:
    """A run needs its jobs while its folder is in `results`, or while it is under way or can be resumed.

    With `with_unfinished`, the runs that were killed or failed are given up.
    """
    artifacts = results / "artifacts"
    with all_runs_lock(results):
        needed = set(_published(results))
        for run, is_under_way in list(unfinished_runs(results)):
            if is_under_way or not with_unfinished:
                needed.update(map(run.plan.folder, run.plan.by_place))
            elif delete:
                forget_run(results, run.id)
        jobs = [folder for folder in sorted(artifacts.glob("*/[!.]*/")) if folder.parent.name not in _NOT_STEPS]
        unneeded = [_described(folder) for folder in jobs if folder not in needed]
        for one in unneeded if delete else ():
            # Half a job must not pass for a whole one.
            (one.folder / MANIFEST).unlink(missing_ok=True)
            shutil.rmtree(one.folder)
    return unneeded


def _published(results: Path) -> Iterator[Path]:
    for home in results.iterdir():
        if home.name in ("artifacts", "mlflow-artifacts", "recordings") or not home.is_dir():
            continue
        for table in home.glob(f"**/{JOB_TABLE}"):
            yield from (results / artifact for artifact in listed_jobs(table).values())
        for marker in home.glob("**/.published-*"):
            yield results / "artifacts" / "publish" / marker.name.removeprefix(".published-")


def _described(folder: Path) -> Unneeded:
    manifest = manifest_in(folder)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return Unneeded(folder, manifest.label if manifest else "unfinished", size)
