"""Runs one job in a process of its own: `python -m sidedoor.pipeline.worker PLAN KEY`."""

import inspect
import os
import pkgutil
import resource
import shutil
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import yaml
from filelock import FileLock
from pydantic import validate_call

from sidedoor import __version__
from sidedoor.errors import SidedoorError
from sidedoor.pipeline import hardware
from sidedoor.pipeline.jobs import MANIFEST, Manifest, Order
from sidedoor.pipeline.libraries import set_library_defaults
from sidedoor.pipeline.resources import own_gpus
from sidedoor.records import RESUME
from sidedoor.storage import read_records, write_records, write_text

_SELF = "sidedoor.pipeline.worker"
_ONE_OF_MANY = "one-of-many"
_MODULES = {
    "data": ("prepare", "questions", "index", "queries"),
    "suite": ("items", "suite", "suite_score"),
    "model": ("tiny_model", "finetune", "stage1", "warmup", "stage2"),
    "evaluate": ("evaluate",),
    "robustness": ("relearn", "stress"),
    "score": ("score", "stress_score"),
    "results": ("tables", "figures"),
    "compliance": ("bfcl", "assertions", "episodes", "recorded", "verdicts"),
    "compliance_results": ("acc_tables", "acc_figures"),
    "report": ("report",),
    "summary": ("summary",),
    "publish": ("track", "publish"),
}


def run(order: Order, plan: str) -> None:
    order.folder.mkdir(parents=True, exist_ok=True)
    # The system releases this lock when its holder dies, so a kill leaves nothing to unlock.
    with FileLock(order.folder / ".lock"):
        if (order.folder / MANIFEST).exists() and order.step != "publish":
            return
        for leftover in order.folder.glob(".partial-*"):
            shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        write_text(order.folder / "config.yaml", yaml.safe_dump(order.settings, sort_keys=False, allow_unicode=True))
        with own_gpus(order.needs.gpus):
            started = time.monotonic()
            _call_step(order) if order.needs.processes == 1 else _launch(order, plan)
        write_records(order.folder / MANIFEST, [_manifest(order, time.monotonic() - started)])
        shutil.rmtree(order.folder / RESUME, ignore_errors=True)


def _launch(order: Order, plan: str) -> None:
    count = order.needs.processes
    threads = max(1, int(os.environ.get("OMP_NUM_THREADS") or hardware.cores()) // count)
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", str(count), "--rdzv-backend", "c10d"]
    command += [
        "--rdzv-endpoint",
        "localhost:0",
        "--local-addr",
        "localhost",
        "-m",
        _SELF,
        plan,
        order.key,
        _ONE_OF_MANY,
    ]
    if subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": str(threads)}, check=False).returncode:
        raise SidedoorError("a training process failed. Its message is above.")


def _take_part(order: Order) -> None:
    from sidedoor.models import processes

    with processes.joined(on_cpu=not order.needs.gpus):
        _call_step(order)


def _call_step(order: Order) -> None:
    module = next(module for module, steps in _MODULES.items() if order.step in steps)
    step = pkgutil.resolve_name(f"sidedoor.pipeline.steps.{module}:{order.step}")
    given = {**order.settings, **order.options}
    # Some settings, such as the hash of the data, are there for the address alone.
    wanted = {name: given[name] for name in list(inspect.signature(step).parameters)[1:] if name in given}
    validate_call(step)(order, **wanted)


def _manifest(order: Order, seconds: float) -> Manifest:
    measured = resource.RUSAGE_SELF if order.needs.processes == 1 else resource.RUSAGE_CHILDREN
    peak = resource.getrusage(measured).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Manifest(
        key=order.key,
        step=order.step,
        label=order.label,
        settings=order.settings,
        inputs={name: f"{path.parent.name}/{path.name}" for name, path in order.inputs.items()},
        seconds=round(seconds, 1),
        peak_gb=round(peak / 1e9, 2),
        hardware=hardware.describe(order.needs.gpus),
        versions={"sidedoor": __version__} | {name: version(name) for name in ("torch", "transformers", "trl", "peft")},
    )


def main(plan: str, key: str, role: str = "") -> None:
    set_library_defaults()
    order = next(order for order in read_records(Path(plan), Order) if order.key == key)
    try:
        if role == _ONE_OF_MANY:
            _take_part(order)
        else:
            print(f"== {order.label}", flush=True)
            run(order, plan)
    except SidedoorError as error:
        sys.exit(f"sidedoor: {order.label}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
