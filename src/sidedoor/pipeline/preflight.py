"""What is checked before the first job, so that a missing GPU or a wrong address does not wait hours to show."""

import pkgutil
import shutil
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import validate_call

from sidedoor.core.errors import SidedoorError
from sidedoor.local import hardware
from sidedoor.pipeline import memory
from sidedoor.pipeline.plan import Plan, PlannedJob


def check_inputs(plan: Plan, pending: Sequence[str]) -> None:
    """A dry run does this too."""
    _run_checks("input", [plan.by_place[place] for place in pending])


def announce(plan: Plan, pending: Sequence[str]) -> None:
    """What Snakemake's list of jobs does not say."""
    for problem in plan.unreachable:
        print(f"Only a dry run can go on: {problem}", file=sys.stderr)
    for job in (plan.by_place[place] for place in pending):
        if job.remark:
            print(f"{job.label}: {job.remark}", file=sys.stderr)


def check_memory(plan: Plan, pending: Sequence[str], on_cluster: bool, is_dry: bool) -> None:
    """A dry run also lists the estimates."""
    jobs, resources = [plan.by_place[place] for place in pending], plan.settings.resources
    for line in memory.estimates(jobs, resources, on_cluster) if is_dry else ():
        print(line, file=sys.stderr)
    if problem := next(memory.too_large(jobs, resources, on_cluster), None):
        raise SidedoorError(problem)


def check_machine(plan: Plan, pending: Sequence[str], on_cluster: bool) -> None:
    """All that this machine lacks is reported at once. Servers are asked only if it lacks nothing."""
    if plan.unreachable:
        raise SidedoorError(plan.unreachable[0])
    jobs = [plan.by_place[place] for place in pending]
    lacking = [problem for found in _run_checks("machine", jobs) for problem in found]
    if any(job.needs.runs_model for job in jobs):
        lacking += _lacking_disk(plan)
    if not on_cluster:
        lacking += _lacking_gpus(jobs)
    if lacking:
        raise SidedoorError("\n  ".join(["this run cannot start:", *dict.fromkeys(lacking)]))
    _run_checks("server", jobs)


def _run_checks(kind: str, jobs: Sequence[PlannedJob]) -> list[Any]:
    distinct = {repr(check): check for job in jobs for check in job.checks if check.kind == kind}
    return [validate_call(pkgutil.resolve_name(check.function))(**check.arguments) for check in distinct.values()]


def _lacking_disk(plan: Plan) -> Iterator[str]:
    results, wanted = plan.results, plan.settings.resources.disk_gb
    existing = next(folder for folder in (results, *results.parents) if folder.exists())
    if (free := shutil.disk_usage(existing).free / 1e9) < wanted:
        yield f"{results} has {free:.1f} GB free, and resources.disk_gb asks for {wanted:g}."


def _lacking_gpus(jobs: Sequence[PlannedJob]) -> Iterator[str]:
    if not (on_gpus := [job for job in jobs if job.needs.gpus]):
        return
    found = len(hardware.gpus())
    if not found:
        yield f"{on_gpus[0].label} needs a GPU, and this machine has none. For the CPU, set runtime.device=cpu."
        return
    if any(job.identity["model"].get("device") == "cuda" for job in on_gpus) and not hardware.has_cuda():
        yield "runtime.device=cuda, but torch finds no GPU here."
    for job in (job for job in on_gpus if job.needs.gpus > found):
        if job.needs.processes > 1:
            yield f"resources.training_processes asks for {job.needs.gpus} GPUs, and this machine has {found}."
        else:
            yield f"{job.label} is set to {job.needs.gpus} GPUs, and this machine has {found}."
