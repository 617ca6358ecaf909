"""The last two steps: log the jobs, and copy the results to where users look."""

import shutil
from pathlib import Path

import pandas as pd

from sidedoor.pipeline.jobs import MANIFEST, Manifest, Order, published_marker, report_among
from sidedoor.pipeline.served_pins import Run
from sidedoor.reporting.formats import read_csv, write_csv
from sidedoor.storage import atomic, read_record, write_text


def track(order: Order, name: str, config: str, results: Path) -> None:
    # MLflow takes long to import, and no other step needs it.
    from sidedoor.pipeline.tracking import log_experiment

    run_id = log_experiment(results, name, order.key, config, order.inputs_under("job:"))
    write_text(order.folder / "mlflow_run_id.txt", run_id)


def publish(
    order: Order, config: str, destination: Path, parts: dict[str, str] | None = None, finishes: Run | None = None
) -> None:
    """`parts` holds each part's config, under the name of its folder."""
    results = order.folder.parents[2]
    for marker in destination.glob(".published-*"):
        marker.unlink()
    for name, own in (parts or {}).items():
        _publish(order.inputs_under(f"{name}/job:"), own, results, destination / "parts" / name)
    _publish(order.inputs_under("job:"), config, results, destination)
    if finishes:
        finishes.finish(results)
        print(f"The next run asks its servers again. To reuse these answers, set served_pin={finishes.pin}.")
    write_text(published_marker(destination, order.key), "")


def _publish(jobs: dict[str, Path], config: str, results: Path, destination: Path) -> None:
    for part in ("tables", "figures"):
        made = {file.name: file for folder in jobs.values() for file in folder.glob(f"{part}/[!.]*")}
        for name, file in made.items():
            _copy(file, destination / part / name)
        # An earlier run's table would pass for this one's. Other files stay: a multirun's, and the user's.
        for name in _published_before(results, destination, part) - set(made):
            (destination / part / name).unlink(missing_ok=True)
    write_csv(_job_table(jobs), destination / "tables" / "jobs.csv")
    write_text(destination / "config.yaml", config)
    _copy(report_among(jobs), destination / "report.html")


def _published_before(results: Path, destination: Path, part: str) -> set[str]:
    listing = destination / "tables" / "jobs.csv"
    artifacts = read_csv(listing).get("artifact", []) if listing.exists() else []
    return {file.name for artifact in artifacts for file in (results / artifact).glob(f"{part}/*")}


def _copy(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)


def _job_table(jobs: dict[str, Path]) -> pd.DataFrame:
    manifests = [read_record(folder / MANIFEST, Manifest) for folder in jobs.values()]
    rows = [(m.label, f"artifacts/{m.step}/{m.key}", m.seconds, m.peak_gb, m.hardware) for m in manifests]
    return pd.DataFrame(rows, columns=["job", "artifact", "seconds", "peak_gb", "hardware"])
