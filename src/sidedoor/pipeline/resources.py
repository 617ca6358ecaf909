"""What each job needs, and how jobs on one host come by GPUs of their own."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from sidedoor.core.errors import SidedoorError
from sidedoor.local import hardware
from sidedoor.local.footprint import Footprint
from sidedoor.pipeline.settings import Resources
from sidedoor.studies.jobs import Job


@dataclass(frozen=True)
class Needs:
    """What a job asks of the machine. `cores`, `memory_gb` and `minutes` are asked of a cluster alone."""

    runs_model: bool
    processes: int
    gpus: int
    cores: int
    memory_gb: int
    minutes: int
    footprint: Footprint | None = None


def needs_of(job: Job, resources: Resources) -> Needs:
    processes = resources.training_processes if job.work == "training" else 1
    gpus = job.gpus * processes
    each = {"training": resources.training, "inference": resources.inference}.get(job.work, resources.other)
    minutes = resources.inference.minutes if job.work == "waiting" else each.minutes
    shares = max(processes, gpus)
    runs_model = job.work in ("training", "inference")
    return Needs(runs_model, processes, gpus, each.cores * shares, each.memory_gb * shares, minutes, job.footprint)


@contextmanager
def own_gpus(count: int) -> Iterator[None]:
    """Wait for that many GPUs that no other job of this user holds, and hide the rest."""
    if not count:
        yield
        return
    if len(visible := hardware.gpus()) < count:
        raise SidedoorError(f"the job needs {count} GPUs, and sees {len(visible)}.")
    # A scheduler has chosen already, and may call each job's first GPU 0.
    scope = os.environ.get("SLURM_JOB_ID", "host")
    locks = Path(tempfile.gettempdir(), f"sidedoor-gpus-{os.getuid()}", scope)
    locks.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        taken: list[str] = []
        # Two jobs that each held half of what they need would wait for ever, so one job collects at a time.
        with FileLock(locks / "collecting"):
            while True:
                for name in (name for name in visible if name not in taken and len(taken) < count):
                    with suppress(Timeout):
                        held.enter_context(FileLock(locks / name.replace("/", "_"), blocking=False))
                        taken.append(name)
                if len(taken) == count:
                    break
                time.sleep(1)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(taken)
        yield
