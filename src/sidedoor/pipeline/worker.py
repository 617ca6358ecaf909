"""Runs one job in a process of its own: `python -m sidedoor.pipeline.worker RUN_FILE PLACE`.

A step writes into `partial/` in its artifact, which Snakemake knows nothing of and so leaves alone after a kill.
"""

import os
import pkgutil
import resource
import shutil
import subprocess
import sys
import time
import traceback
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path

import yaml
from filelock import FileLock
from pydantic import validate_call

from sidedoor import __version__
from sidedoor.core.errors import SidedoorError
from sidedoor.core.libraries import set_library_defaults
from sidedoor.core.records import RESUME
from sidedoor.core.storage import read_record, write_records, write_text
from sidedoor.local import hardware
from sidedoor.pipeline.plan import PlannedJob
from sidedoor.pipeline.resources import own_gpus
from sidedoor.pipeline.schedule import Run
from sidedoor.studies.artifacts import ATTEMPT, FAILURE, LOG, MANIFEST, PARTIAL, Attempt, Manifest, manifest_in
from sidedoor.studies.jobs import Workspace

_ONE_OF_MANY = "one-of-many"
_LOCK = ".lock"


def make(job: PlannedJob, run: Run, run_file: str) -> None:
    folder = run.plan.folder(job.place)
    folder.mkdir(parents=True, exist_ok=True)
    # A killed run may have left a worker behind. The system releases this lock when its holder dies.
    with FileLock(folder / _LOCK):
        attempt = _begin(job, run, folder)
        # Two torch processes on the same cores slow each other far more than twofold, whichever run they are of.
        shares_cores = job.needs.runs_model and not job.needs.gpus and not run.on_cluster
        with FileLock(folder.parents[1] / ".cores.lock") if shares_cores else nullcontext(), own_gpus(job.needs.gpus):
            started = time.monotonic()
            if job.needs.processes == 1:
                _call_step(job, run)
            else:
                _launch(job, run_file)
        _finish(job, attempt, folder, time.monotonic() - started)


def _begin(job: PlannedJob, run: Run, folder: Path) -> Attempt:
    """Clears the artifact, and keeps of an earlier attempt only what follows from the same inputs."""
    input_runs = {}
    for name, place in job.inputs.items():
        if not (manifest := manifest_in(run.plan.folder(place))):
            raise SidedoorError(f"its input {place} is missing. Repeat the command.")
        input_runs[name] = manifest.run
    partial = folder / PARTIAL
    earlier = read_record(partial / ATTEMPT, Attempt) if (partial / ATTEMPT).exists() else None
    resumes = earlier and earlier.input_runs == input_runs and (earlier.run == run.id or job.place not in run.forced)
    (folder / MANIFEST).unlink(missing_ok=True)
    kept = {_LOCK, LOG, PARTIAL} if resumes else {_LOCK, LOG}
    leftovers = [*partial.rglob(".partial-*"), partial / FAILURE]
    for path in [*leftovers, *(path for path in folder.iterdir() if path.name not in kept)]:
        _remove(path)
    attempt = Attempt(run.id, job.inputs, input_runs, time.time())
    write_records(partial / ATTEMPT, [attempt])
    write_text(folder / "config.yaml", yaml.safe_dump(job.settings | job.identity, sort_keys=False, allow_unicode=True))
    return attempt


def _finish(job: PlannedJob, attempt: Attempt, folder: Path, seconds: float) -> None:
    partial, files = folder / PARTIAL, []
    for path in list(partial.iterdir()):
        if path.name not in (ATTEMPT, RESUME):
            moved = path.replace(folder / path.name)
            files += [file for file in (moved, *moved.rglob("*")) if file.is_file() and file.suffix != ".log"]
    measured = resource.RUSAGE_SELF if job.needs.processes == 1 else resource.RUSAGE_CHILDREN
    peak_bytes = resource.getrusage(measured).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    manifest = Manifest(
        key=job.name,
        step=job.step,
        label=job.label,
        settings=job.settings | job.identity,
        inputs=job.inputs,
        seconds=round(seconds, 1),
        peak_gb=round(peak_bytes / 1e9, 2),
        hardware=hardware.describe(job.needs.gpus),
        versions={"sidedoor": __version__} | {name: version(name) for name in ("torch", "transformers", "trl", "peft")},
        run=attempt.run,
        input_runs=attempt.input_runs,
        files=sorted(file.relative_to(folder).as_posix() for file in files),
    )
    write_records(folder / MANIFEST, [manifest])
    shutil.rmtree(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _call_step(job: PlannedJob, run: Run) -> None:
    inputs = {name: run.plan.folder(place) for name, place in job.inputs.items()}
    work = Workspace(run.plan.folder(job.place) / PARTIAL, inputs)
    # This builds each argument from its plain form, and refuses one that the step does not take.
    validate_call(pkgutil.resolve_name(job.function))(work, **job.settings, **job.options)


def _launch(job: PlannedJob, run_file: str) -> None:
    count = job.needs.processes
    threads = max(1, int(os.environ.get("OMP_NUM_THREADS") or hardware.cores()) // count)
    command = [
        *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", str(count)),
        *("--rdzv-backend", "c10d", "--rdzv-endpoint", "localhost:0", "--local-addr", "localhost"),
        *("-m", "sidedoor.pipeline.worker", run_file, job.place, _ONE_OF_MANY),
    ]
    if subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": str(threads)}, check=False).returncode:
        raise SidedoorError("a training process failed. Its message is above.")


def _take_part(job: PlannedJob, run: Run) -> None:
    from sidedoor.training import processes

    with processes.joined(on_cpu=not job.needs.gpus):
        _call_step(job, run)


def main(run_file: str, place: str, role: str = "") -> None:
    set_library_defaults()
    run = read_record(Path(run_file), Run)
    sys.path += map(str, run.plan.import_paths)
    job = run.plan.by_place[place]
    try:
        if job.is_stored:
            raise SidedoorError("it belongs to a finished run, and cannot be made again here.")
        if role == _ONE_OF_MANY:
            _take_part(job, run)
        else:
            print(f"== {job.label}", flush=True)
            make(job, run, run_file)
    except Exception as error:
        frames = "".join(traceback.format_tb(error.__traceback__))
        write_text(run.plan.folder(place) / PARTIAL / FAILURE, f"{frames}{type(error).__name__}\n")
        if isinstance(error, SidedoorError):
            sys.exit(f"sidedoor: {job.label}: {error}")
        raise


if __name__ == "__main__":
    main(*sys.argv[1:])
