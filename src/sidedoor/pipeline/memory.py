"""Holds each job's estimated memory against the machine's."""

from collections.abc import Iterator, Sequence

from sidedoor.local import hardware
from sidedoor.local.footprint import Footprint
from sidedoor.pipeline.plan import PlannedJob
from sidedoor.pipeline.settings import Resources

# An estimate may be a quarter too high, and a job that might fit is not refused.
_ALLOWANCE = 1.25
_MOST_LISTED = 40
_ADVICE = "Lower runtime.cache_gb, runtime.micro_batch or runtime.recompute_above_tokens, or choose a smaller model."


def estimates(jobs: Sequence[PlannedJob], resources: Resources, on_cluster: bool) -> Iterator[str]:
    """A line for each job, or in a large run for the largest of each step."""
    sized = [(job, *_needed_and_room(job, resources, on_cluster)) for job in jobs if job.needs.footprint]
    if len(sized) > _MOST_LISTED:
        sized = list({row[0].step: row for row in sorted(sized, key=lambda row: row[1])}.values())
        yield "Estimated memory of each step's largest job:"
    elif sized:
        yield "Estimated memory:"
    for job, needed, room in sized:
        place = "a GPU" if job.needs.gpus else "RAM"
        yield f"  {job.label}: {needed:.1f} GB of {place}" + (f", which has {room:.0f}" if room else "")


def too_large(jobs: Sequence[PlannedJob], resources: Resources, on_cluster: bool) -> Iterator[str]:
    for job in jobs:
        if not (footprint := job.needs.footprint):
            continue
        needed, room = _needed_and_room(job, resources, on_cluster)
        if room and footprint.server_gb > (given := footprint.server_share * room):
            yield (
                f"{job.label}: vLLM needs about {footprint.server_gb:.0f} GB, and gets {given:.0f}. "
                "Raise its --gpu-memory-utilization, or give it more GPUs."
            )
        elif room and footprint.gb / _ALLOWANCE + footprint.server_share * room > room:
            place = "a GPU" if job.needs.gpus else "RAM"
            yield f"{job.label} needs about {needed:.0f} GB of {place}, which has {room:.0f}. {_ADVICE}"


def _needed_and_room(job: PlannedJob, resources: Resources, on_cluster: bool) -> tuple[float, float | None]:
    """The room is None where it is not known, as on a cluster's submit host."""
    footprint = job.needs.footprint or Footprint(0.0)
    if not job.needs.gpus:
        return footprint.gb * job.needs.processes, job.needs.memory_gb if on_cluster else hardware.ram_gb()
    room = (None if on_cluster else hardware.gpu_gb()) or resources.gpu_gb
    beside_a_network = footprint.gb and room and footprint.server_share * room
    return footprint.gb + (beside_a_network or footprint.server_gb), room
