"""Finding and removing what a results folder holds of one person: what names them, and all that was made from it."""

import html
import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path

from filelock import FileLock

from sidedoor.audit import shelf
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import read_record, read_records
from sidedoor.core.text import holds, normalise
from sidedoor.studies.artifacts import ATTEMPT, MANIFEST, PARTIAL, Attempt, Manifest

_DATABASE = "mlflow.db"
_NO_TEXT = {".safetensors", ".pt", ".bin", ".npy", ".npz", ".png", ".whl"}
_PUBLISHED_TABLES = {".csv", ".md", ".tex", ".json", ".xml"}
# An audit writes these so that they can be filed, and they stay unless they name the person.
_EVIDENCE = {shelf.REPORT, shelf.JUNIT, shelf.RATES, shelf.CONFIG}
_JSON_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")


@dataclass(frozen=True)
class Erasure:
    """`jobs` are whole folders, each before those that it was made from. `foreign` files are not ours to remove."""

    results: Path
    files: list[Path]
    jobs: list[Path]
    runs: list[str]
    foreign: list[Path]

    @property
    def is_empty(self) -> bool:
        return not (self.files or self.jobs or self.runs or self.foreign)


@dataclass(frozen=True)
class _OlderPlannedJob:
    step: str
    key: str
    inputs: dict[str, Path]


def find(results: Path, person: str) -> Erasure:
    naming = {path for path in _files_in(results) if _names(path, person)}
    inputs = _inputs_of_jobs(results)
    homes = {home for path in naming if (home := _artifact_of(path, results))}
    audits = {home for home in homes if (home / shelf.SUBJECTS).exists()}
    jobs = _with_all_made_from(homes - audits, inputs)
    files = {path for path in naming if _is_ours(path, results) and _artifact_of(path, results) not in jobs}
    for audit in audits:
        files |= {path for path in _files_in(audit) if path.relative_to(audit).as_posix() not in _EVIDENCE}
    files |= set(_reports_of(jobs, results))
    foreign = {path for path in naming if not _is_ours(path, results) and path != results / _DATABASE}
    runs = _runs_of(jobs, results, person)
    # What tells a second try where to look goes last.
    return Erasure(results, sorted(files, key=lambda path: (path in naming, path)), jobs, runs, sorted(foreign))


def erase(found: Erasure) -> None:
    if (found.results / _DATABASE).exists():
        _erase_runs(found.runs, found.results)
    for path in found.files:
        path.unlink(missing_ok=True)
    for folder in found.jobs:
        # Half a job must not pass for a whole one.
        (folder / MANIFEST).unlink(missing_ok=True)
        shutil.rmtree(folder)


def _files_in(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def _names(path: Path, person: str) -> bool:
    if path.suffix in _NO_TEXT:
        return False
    with path.open(encoding="utf-8", errors="replace") as lines:
        # YAML folds a long line, and may do so inside a name.
        texts = [lines.read()] if path.suffix == ".yaml" else lines
        return any(_holds_name(text, person) for text in texts)


def _holds_name(text: str, person: str) -> bool:
    plain = _JSON_ESCAPE.sub(lambda match: chr(int(match[1], 16)) if match[1] else " ", html.unescape(text))
    return holds(normalise(plain), person)


def _artifact_of(path: Path, results: Path) -> Path | None:
    parts = path.relative_to(results).parts
    return results.joinpath(*parts[:3]) if parts[0] == "artifacts" and len(parts) > 3 else None


def _is_ours(path: Path, results: Path) -> bool:
    top = path.relative_to(results).parts[0]
    if top in ("artifacts", "mlflow-artifacts", "recordings"):
        return True
    is_table = path.parent.name == "tables" and path.suffix in _PUBLISHED_TABLES
    return top != "reference" and (is_table or path.name in (shelf.REPORT, shelf.CONFIG, "multirun.yaml"))


def _inputs_of_jobs(results: Path) -> dict[Path, set[Path]]:
    """A job that was killed has no manifest. It is known from its attempt, or in an older folder from the plans."""
    home, inputs = results / "artifacts", {}
    for job in (job for plan in home.glob("plans/[!.]*.jsonl") for job in read_records(plan, _OlderPlannedJob)):
        inputs[home / job.step / job.key] = {home / one.parent.name / one.name for one in job.inputs.values()}
    for path in home.glob(f"*/*/{PARTIAL}/{ATTEMPT}"):
        inputs[path.parents[1]] = {home / one for one in read_record(path, Attempt).inputs.values()}
    for path in home.glob(f"*/*/{MANIFEST}"):
        inputs[path.parent] = {home / one for one in read_record(path, Manifest).inputs.values()}
    return inputs


def _with_all_made_from(sources: set[Path], inputs: dict[Path, set[Path]]) -> list[Path]:
    """Weights and indexes name no one, and hold what they were made from."""
    reached = set(sources)
    while more := {job for job, own in inputs.items() if job not in reached and own & reached}:
        reached |= more
    in_order = TopologicalSorter({job: inputs.get(job, set()) & reached for job in reached}).static_order()
    return [job for job in reversed(list(in_order)) if job.is_dir()]


def _reports_of(jobs: list[Path], results: Path) -> Iterator[Path]:
    """A report quotes transcripts, which can tell of someone without their name."""
    artifacts = {job.relative_to(results).as_posix() for job in jobs}
    for listing in results.glob("**/tables/jobs.csv"):
        report = listing.parents[1] / shelf.REPORT
        listed = set(re.findall(r"artifacts/\w+/[\w.-]+", listing.read_text(encoding="utf-8")))
        if listed & artifacts and report.exists() and _is_ours(report, results):
            yield report


def _runs_of(jobs: list[Path], results: Path, person: str) -> list[str]:
    if not (results / _DATABASE).exists():
        return []
    from mlflow import MlflowClient
    from mlflow.entities import ViewType

    client, keys = MlflowClient(f"sqlite:///{results / _DATABASE}"), {job.name for job in jobs}
    experiments = [one.experiment_id for one in client.search_experiments(ViewType.ALL)]
    pages = [client.search_runs(experiments, run_view_type=ViewType.ALL)]
    while pages[-1].token:
        pages.append(client.search_runs(experiments, run_view_type=ViewType.ALL, page_token=pages[-1].token))
    return [
        run.info.run_id
        for page in pages
        for run in page
        if run.data.tags.get("sidedoor.key") in keys
        or _holds_name(" ".join([*run.data.params.values(), *run.data.tags.values()]), person)
    ]


def _erase_runs(runs: list[str], results: Path) -> None:
    from mlflow import MlflowClient

    address = f"sqlite:///{results / _DATABASE}"
    with FileLock(results / ".mlflow.lock"):
        client = MlflowClient(address)
        for run in runs:
            client.delete_run(run)
            shutil.rmtree(results / "mlflow-artifacts" / run, ignore_errors=True)
        # Deleting only marks a run. `mlflow gc` removes its rows, and VACUUM the bytes that they leave.
        command = [sys.executable, "-m", "mlflow", "gc", "--tracking-uri", address, "--backend-store-uri", address]
        for start in range(0, len(runs), 1000):
            chosen = ",".join(runs[start : start + 1000])
            done = subprocess.run([*command, "--run-ids", chosen], capture_output=True, text=True, check=False)
            if done.returncode:
                raise SidedoorError(f"MLflow's runs could not be removed: {done.stderr.strip()[-400:]}")
        with closing(sqlite3.connect(results / _DATABASE)) as database:
            database.execute("VACUUM")
