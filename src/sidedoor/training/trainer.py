"""One supervised trainer for any loss that is a sum of terms."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor

from sidedoor.core.errors import SidedoorError
from sidedoor.core.progress import progress_bar
from sidedoor.core.records import CURVE, RESUME, CurvePoint
from sidedoor.core.storage import append_record, atomic, write_records
from sidedoor.local.adapters import adapted_layers, add_updates_in_place, lora_config
from sidedoor.local.checkpoints import save_update
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.model import LocalModel
from sidedoor.training import processes
from sidedoor.training.aiming import Aim, aim_adapter
from sidedoor.training.objective import Objective
from sidedoor.training.restraint import Restraint, restrain
from sidedoor.training.settings import Optimiser
from sidedoor.training.terms import Term

_FINAL_LR_SHARE = 0.1
# A loss has diverged if its mean over so many steps has grown by this factor. Single batches differ more.
_STEPS_COMPARED = 8
_DIVERGED_FACTOR = 1.25


def adapter_for(network: Any, settings: Optimiser) -> LoraConfig:
    layers = settings.trained_layers(network) or adapted_layers(network, settings.lora_layers, settings.lora_modules)
    return lora_config(settings.lora_rank, settings.lora_alpha, layers)


def train(
    model: LocalModel,
    terms: Sequence[Term],
    settings: Optimiser,
    seed: int,
    folder: Path,
    aim: Aim | None = None,
    restraint: Restraint | None = None,
    frozen: FrozenLayers | None = None,
) -> None:
    """Write the update and its curve to `folder`, resuming from a checkpoint there."""
    model.engine.drop_cache()
    objective = Objective(model, terms, settings, frozen)
    torch.manual_seed(seed)
    network = model.network
    if settings.lora_rank:
        network = add_updates_in_place(get_peft_model(network, adapter_for(network, settings)))
        if aim:
            aim_adapter(model.network, aim, objective.frozen)
    else:
        for name in settings.trained_layers(network) or [""]:
            network.get_submodule(name).requires_grad_()
    weights = {name: weight for name, weight in network.train().named_parameters() if weight.requires_grad}
    before = fingerprint(weights)
    optimiser = torch.optim.AdamW(weights.values(), lr=settings.lr, betas=(settings.momentum, 0.999), weight_decay=0.0)
    state_file = folder / RESUME / "state.pt"
    curve = _resume(state_file, network, optimiser)
    if processes.is_first():
        write_records(folder / CURVE, [CurvePoint(step, values) for step, values in enumerate(curve, 1)])
    with progress_bar("training", settings.steps, len(curve)) as bar:
        for step in range(len(curve), settings.steps):
            optimiser.param_groups[0]["lr"] = learning_rate(step, settings)
            loss, values = objective.losses(step)
            # A process may have had no example in this step.
            if loss.requires_grad:
                loss.backward()
            processes.combine_gradients(weights.values(), "sum")
            norm = torch.nn.utils.clip_grad_norm_(weights.values(), settings.max_grad_norm)
            require_finite(step + 1, {**values, "gradient": float(norm)})
            optimiser.step()
            optimiser.zero_grad()
            curve.append({**values, "grad_norm": float(norm)})
            if processes.is_first():
                append_record(folder / CURVE, CurvePoint(step + 1, curve[-1]))
            require_no_divergence([term.name for term in terms if term.must_fall], curve)
            if len(curve) % model.runtime.checkpoint_steps == 0 and processes.is_first():
                with atomic(state_file) as scratch:
                    torch.save({"weights": weights, "optimiser": optimiser.state_dict(), "curve": curve}, scratch)
            bar.set_postfix(loss=f"{values['loss']:.3f}", refresh=False)
            bar.update()
    require_moved(before, weights)
    network.eval()
    if restraint:
        restrain(model.network, restraint, objective.frozen)
    if processes.is_first():
        save_update(network, folder)


def learning_rate(step: int, settings: Optimiser) -> float:
    """A linear ramp and a cosine decay, neither of which spends one of few steps at zero."""
    ramp = min(1.0, (step + 1) / (settings.ramp_steps + 1))
    decay = (1 + math.cos(math.pi * step / settings.steps)) / 2
    return settings.lr * ramp * (_FINAL_LR_SHARE + (1 - _FINAL_LR_SHARE) * decay)


def _resume(state_file: Path, network: Any, optimiser: torch.optim.Optimizer) -> list[dict[str, float]]:
    if not state_file.exists():
        return []
    state = torch.load(state_file, map_location="cpu", weights_only=True)
    network.load_state_dict(state["weights"], strict=False)
    optimiser.load_state_dict(state["optimiser"])
    curve: list[dict[str, float]] = state["curve"]
    print(f"Resuming after step {len(curve)}.", flush=True)
    return curve


def fingerprint(weights: dict[str, Tensor]) -> list[float]:
    return [float(weight.detach().double().square().sum()) for weight in weights.values()]


def require_moved(before: list[float], weights: dict[str, Tensor]) -> None:
    if fingerprint(weights) == before:
        raise SidedoorError("training ended and no weight had moved. Raise the learning rate or the number of steps.")


def require_finite(step: int, values: dict[str, float]) -> None:
    for name, value in values.items():
        if not math.isfinite(value):
            raise SidedoorError(f"the {name} is {value} at step {step}. Lower the learning rate.")


def require_no_divergence(names: list[str], curve: list[dict[str, float]]) -> None:
    """A model can be ruined while every number stays finite."""
    for name in names:
        losses = [values[name] for values in curve if name in values]
        if len(losses) < 2 * _STEPS_COMPARED:
            continue
        first, latest = mean(losses[:_STEPS_COMPARED]), mean(losses[-_STEPS_COMPARED:])
        if latest > _DIVERGED_FACTOR * first:
            raise SidedoorError(
                f"training has diverged: the loss on {name} rose from {first:.2f} to {latest:.2f} "
                f"by step {len(curve)}. Lower the learning rate."
            )
