"""A local model and the updates that were trained on top of it, as jobs refer to them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from sidedoor.local import hardware
from sidedoor.local.footprint import Demand, Footprint, footprint_gb, with_server
from sidedoor.local.settings import Runtime
from sidedoor.local.sources import ModelSource
from sidedoor.models.call_formats.base import CallFormat
from sidedoor.studies.jobs import Check, Job


@dataclass(frozen=True)
class ModelSpec:
    """What a step needs to load its model. With no `source`, the weights are in the job's input `model`."""

    source: ModelSource | None
    runtime: Runtime
    call_format: CallFormat

    @property
    def identity(self) -> dict[str, Any]:
        return {
            "content": self.source.content if self.source else None,
            "device": self.runtime.device,
            "dtype": self.runtime.dtype,
            "call_format": self.call_format,
        }

    @property
    def gpus(self) -> int:
        return 1 if self.runtime.device == "cuda" else 0

    def footprint(self, demand: Demand, with_vllm: bool = False) -> Footprint | None:
        if not (shape := self.source and self.source.shape):
            return None
        if not with_vllm:
            return Footprint(footprint_gb(shape, self.runtime, demand))
        return with_server(
            footprint_gb(shape, self.runtime, replace(demand, cached_tokens=0)), shape, self.runtime.vllm
        )


@dataclass(frozen=True)
class Checkpoint:
    """`built` is the job that makes the base model, if it is a random one."""

    spec: ModelSpec
    built: Job | None = None
    updates: tuple[Job, ...] = ()

    @property
    def inputs(self) -> dict[str, Job]:
        inputs = {"model": self.built} if self.built else {}
        return inputs | {f"update:{number}": update for number, update in enumerate(self.updates)}

    def then(self, update: Job) -> "Checkpoint":
        return replace(self, updates=(*self.updates, update))

    def runs(self, job: Job, demand: Demand, may_use_vllm: bool = False) -> Job:
        """The job, given this checkpoint. Its step takes the option `spec`."""
        identity, checks = {**job.identity, "model": self.spec.identity}, job.checks
        if with_vllm := may_use_vllm and self.spec.runtime.engine == "vllm":
            identity["vllm_engine"] = self.spec.runtime.vllm.arguments
            checks += (vllm_check("runtime.engine=vllm needs the vllm extra."),)
        return replace(
            job,
            inputs={**self.inputs, **job.inputs},
            options={**job.options, "spec": self.spec},
            identity=identity,
            work="training" if job.work == "training" else "inference",
            gpus=self.spec.gpus,
            footprint=self.spec.footprint(demand, with_vllm),
            checks=checks,
        )


def vllm_check(message: str) -> Check:
    return Check("machine", f"{__name__}:lacking_vllm", {"message": message})


def lacking_vllm(message: str) -> Iterator[str]:
    if not hardware.find_program("vllm"):
        yield message
