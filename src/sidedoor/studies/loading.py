"""Loading a job's local model. This imports torch, so steps that may not need it import it late."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from sidedoor.local import hardware
from sidedoor.local.checkpoints import Weights, load_model
from sidedoor.local.model import LocalModel
from sidedoor.local.settings import DType
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.jobs import Workspace
from sidedoor.training.settings import Optimiser


def load(work: Workspace, spec: ModelSpec, training: Optimiser | None = None, quantised: bool = False) -> LocalModel:
    runtime = spec.runtime
    if training and not training.lora_rank:
        # Steps on 16-bit weights would be rounded away.
        runtime = replace(runtime, dtype=DType["float32"])
    location, revision = _base(work, spec)
    return load_model(location, revision, runtime, _updates(work), quantised, spec.call_format)


def engine(work: Workspace, spec: ModelSpec, model: LocalModel, trained_rank: int = 0) -> AbstractContextManager[None]:
    """Within it, the model's replies come from the engine that `runtime.engine` names."""
    if model.runtime.engine != "vllm":
        return nullcontext()
    from sidedoor.local.vllm.engine import replying_through_vllm

    program = hardware.find_program("vllm") or "vllm"
    weights = Weights.of(*_base(work, spec), _updates(work))
    return replying_through_vllm(program, model, weights, trained_rank, work.folder / "vllm.log")


def _base(work: Workspace, spec: ModelSpec) -> tuple[str, str | None]:
    if spec.source:
        return spec.source.location, spec.source.revision
    return str(work.inputs["model"] / "model"), None


def _updates(work: Workspace) -> list[Path]:
    return list(work.inputs_under("update:").values())
