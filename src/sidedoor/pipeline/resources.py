"""What each job needs, and how jobs on one host come by GPUs of their own."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from sidedoor.errors import SidedoorError
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import Job, Needs, asks_judge_of_leaks
from sidedoor.settings import Resources

_TRAINING = ("finetune", "stage1", "warmup", "stage2", "relearn")


def needs_of(job: Job, resources: Resources) -> Needs:
    access = job.options.get("access")
    runtime = access.runtime if access else job.options.get("runtime")
    processes = resources.training_processes if job.step in _TRAINING else 1
    gpus = access.gpus if access and access.vllm else processes * bool(runtime and runtime.device == "cuda")
    runs_model = bool(runtime or gpus)
    each = resources.training if job.step in _TRAINING else resources.inference if runs_model else resources.other
    # A job that only waits for a server, or judges by meaning, may take as long as one that runs the model.
    is_slow = access or (not runs_model and asks_judge_of_leaks(job.settings))
    minutes = resources.inference.minutes if is_slow else each.minutes
    shares = max(processes, gpus)
    return Needs(runs_model, processes, gpus, each.cores * shares, each.memory_gb * shares, minutes)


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
