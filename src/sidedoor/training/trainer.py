"""One supervised trainer for any loss that is a sum of terms."""

import copy
import math
from collections.abc import Sequence
from dataclasses import astuple
from itertools import islice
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
from sidedoor.local.adapters import add_updates_in_place, last_linear_layers, lora_config
from sidedoor.local.checkpoints import save_update
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.packing import Example, target_divergences, target_logprobs, target_states
from sidedoor.local.model import LocalModel
from sidedoor.training import processes
from sidedoor.training.aiming import Aim, aim_adapter
from sidedoor.training.restraint import Restraint, restrain
from sidedoor.training.settings import Optimiser
from sidedoor.training.terms import Term

_FINAL_LR_SHARE = 0.1
_REFERENCE_BATCH = 24
# A loss has diverged if its mean over so many steps has grown by this factor. Single batches differ more.
_STEPS_COMPARED = 8
_DIVERGED_FACTOR = 1.25


class Objective:
    """Takes all that it needs of the starting model once, so that no second model is kept.

    Several processes each run their share of a batch and exchange the values. All then have the whole batch's loss, and
    their gradients add up to its gradient, however the loss couples the examples.
    """

    def __init__(self, model: LocalModel, terms: Sequence[Term], settings: Optimiser) -> None:
        self._network = network = model.network
        self._recompute_above = model.runtime.recompute_above_tokens
        self._terms = [term for term in terms if term.weight and any(term.batches)]
        self._head = network.get_output_embeddings()
        if not settings.lora_rank:
            self._head = copy.deepcopy(self._head)
        self.frozen = frozen_layers(model, settings)
        if self.frozen:
            self.frozen.read_ahead(one.context for term in self._terms for one in _own_examples(term))
        self._reference = {term.name: self._take_reference(term) for term in self._terms if term.values != "logp"}

    def losses(self, step: int) -> tuple[Tensor, dict[str, float]]:
        terms = [term for term in self._terms if term.batches[step]]
        values = iter(self._values([(term, one) for term in terms for one in processes.own_share(term.batches[step])]))
        total, parts = torch.zeros((), device=self._network.device), {}
        for term in terms:
            own = list(islice(values, len(processes.own_share(term.batches[step]))))
            loss = term.loss(processes.with_the_others(own, total.device))
            total = total + term.weight * loss
            parts[term.name] = loss.item()
        return total, {"loss": total.item(), **parts}

    def _values(self, cases: list[tuple[Term, Example]]) -> list[Tensor]:
        """The head is as costly to read for one row as for dozens, so all terms of a kind go through it together."""
        if not cases:
            return []
        network, examples = self._network, [example for _, example in cases]
        states = target_states(network, examples, self._recompute_above, self.frozen)
        before = [self._reference[term.name][one] if term.values != "logp" else None for term, one in cases]
        held = {at: one for at, one in enumerate(before) if one is not None and cases[at][0].values == "kl"}
        values: dict[int, Tensor] = {}
        if held:
            batch, now = [examples[at] for at in held], [states[at] for at in held]
            divergences = target_divergences(network, batch, now, list(held.values()), self._head)
            values.update(zip(held, divergences, strict=True))
        if scored := [at for at in range(len(cases)) if at not in held]:
            batch, now = [examples[at] for at in scored], [states[at] for at in scored]
            for at, logp in zip(scored, target_logprobs(network, batch, now), strict=True):
                values[at] = logp if (start := before[at]) is None else logp - start
        return [values[at] for at in range(len(cases))]

    @torch.no_grad()
    def _take_reference(self, term: Term) -> dict[Example, Tensor]:
        examples = sorted(_own_examples(term), key=astuple)
        reference: dict[Example, Tensor] = {}
        with progress_bar(f"reference for {term.name}", len(examples)) as bar:
            for start in range(0, len(examples), _REFERENCE_BATCH):
                batch = examples[start : start + _REFERENCE_BATCH]
                states = target_states(self._network, batch, self._recompute_above, self.frozen)
                values = states if term.values == "kl" else target_logprobs(self._network, batch, states)
                reference.update(zip(batch, values, strict=True))
                bar.update(len(batch))
        return reference


def _own_examples(term: Term) -> set[Example]:
    return {example for batch in term.batches for example in processes.own_share(batch)}


def frozen_layers(model: LocalModel, settings: Optimiser) -> FrozenLayers | None:
    if not (settings.lora_rank and settings.lora_layers):
        return None
    return FrozenLayers(model.network, settings.lora_layers, model.runtime.cache_gb)


def adapter_for(network: Any, settings: Optimiser) -> LoraConfig:
    return lora_config(settings.lora_rank, settings.lora_alpha, last_linear_layers(network, settings.lora_layers))


def train(
    model: LocalModel,
    terms: Sequence[Term],
    settings: Optimiser,
    seed: int,
    folder: Path,
    aim: Aim | None = None,
    restraint: Restraint | None = None,
) -> None:
    """Write the update and its curve to `folder`, resuming from a checkpoint there."""
    model.engine.drop_cache()
    objective = Objective(model, terms, settings)
    torch.manual_seed(seed)
    network = model.network
    if settings.lora_rank:
        network = add_updates_in_place(get_peft_model(network, adapter_for(network, settings)))
        if aim:
            aim_adapter(model.network, aim, objective.frozen)
    else:
        network.requires_grad_()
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
