"""The last two steps: write the report, and copy the results to where users look."""

import shutil
import sys
from pathlib import Path

from filelock import FileLock

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.storage import atomic, read_record, write_text
from sidedoor.pipeline.served_pins import ServedRun
from sidedoor.studies.artifacts import MANIFEST, SECTION, Manifest, remade_inputs
from sidedoor.studies.finished import CONFIG, JOB_TABLE, listed_jobs
from sidedoor.studies.jobs import Workspace

REPORT = "report.html"
_MARKER = ".published-"


def marker(destination: Path, name: str) -> Path:
    """Named after the publishing job, so that going back to earlier settings publishes their results again."""
    return destination / f"{_MARKER}{name}"


def withdraw_markers(destination: Path, but: Path | None = None) -> None:
    for found in destination.glob(f"{_MARKER}*"):
        if found != but:
            found.unlink(missing_ok=True)


def is_published(destination: Path, name: str, inputs: dict[str, Path]) -> bool:
    """`inputs` are those of the publishing job."""
    wanted = [marker(destination, name)]
    for key, folder in inputs.items():
        part = key.partition("job:")[0]
        home = destination / "parts" / part if part else destination
        wanted += [home / CONFIG, home / JOB_TABLE, *(home / file for file in _shown_files(folder))]
    return all(path.exists() for path in wanted)


def report(work: Workspace, name: str, parts: list[str]) -> None:
    from sidedoor.report.page import render_report

    sections = [(folder / SECTION).read_text(encoding="utf-8") for folder in work.inputs.values()]
    write_text(work.folder / REPORT, render_report(name, sections, parts))


def publish(
    work: Workspace, name: str, config: str, parts: dict[str, str], destination: Path, served_run: ServedRun | None
) -> None:
    """`parts` holds each part's config, under the name of its folder. `name` is there for the manifest."""
    artifact = work.folder.parent
    results = artifact.parents[2]
    for folder in work.inputs.values():
        if remade := remade_inputs(folder, read_record(folder / MANIFEST, Manifest)):
            raise SidedoorError(f"{remade[0]} was made again while this run went on. Repeat the command.")
    with FileLock(results / "artifacts" / ".publish.lock"):
        withdraw_markers(destination)
        for part, own in parts.items():
            _publish(work.inputs_under(f"{part}/job:"), own, results, destination / "parts" / part)
        _publish(work.inputs_under("job:"), config, results, destination)
        if served_run:
            served_run.finish(results)
        write_text(marker(destination, artifact.name), "")


def _publish(jobs: dict[str, Path], config: str, results: Path, destination: Path) -> None:
    # pandas takes long to import, and a worker imports this module only to ask whether a run is published.
    import pandas as pd

    from sidedoor.report.formats import write_csv

    made = {file: folder / file for folder in jobs.values() for file in _shown_files(folder)}
    # An earlier run's table would pass for this one's. Other files stay: a sweep's, and the user's.
    earlier = listed_jobs(destination / JOB_TABLE).values() if (destination / JOB_TABLE).exists() else []
    for file in {file for artifact in earlier for file in _shown_files(results / artifact)} - set(made):
        (destination / file).unlink(missing_ok=True)
    for file, source in made.items():
        _copy(source, destination / file)
    rows = []
    for label, folder in jobs.items():
        manifest = read_record(folder / MANIFEST, Manifest)
        rows.append(
            (label, folder.relative_to(results).as_posix(), manifest.seconds, manifest.peak_gb, manifest.hardware)
        )
    write_csv(
        pd.DataFrame(rows, columns=["job", "artifact", "seconds", "peak_gb", "hardware"]), destination / JOB_TABLE
    )
    write_text(destination / CONFIG, config)


def _shown_files(artifact: Path) -> list[str]:
    files = [*artifact.glob("tables/[!.]*"), *artifact.glob("figures/[!.]*"), *artifact.glob(REPORT)]
    return [file.relative_to(artifact).as_posix() for file in files]


def _copy(source: Path, target: Path) -> None:
    with atomic(target) as scratch:
        shutil.copyfile(source, scratch)


def _publish_one(folder: Path, target: Path, own_marker: Path) -> None:
    """For a table or a figure that was asked for by its path. An earlier run's files are then out of date."""
    if not (folder / target.name).is_file():
        sys.exit(f"sidedoor: {unknown('file', target.name, [file.name for file in folder.glob('[!.]*')])}")
    withdraw_markers(own_marker.parent, but=own_marker)
    _copy(folder / target.name, target)


if __name__ == "__main__":
    _publish_one(*map(Path, sys.argv[1:]))
