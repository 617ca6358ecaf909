"""The loss of a step, from its terms."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple
from itertools import islice

import torch
from torch import Tensor, nn

from sidedoor.core.progress import progress_bar
from sidedoor.local.engine.forward import is_packed
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.generation import CachingEngine
from sidedoor.local.engine.head import target_divergences, target_logprobs
from sidedoor.local.engine.packing import Example, layer_states, target_states
from sidedoor.local.model import LocalModel
from sidedoor.training import processes
from sidedoor.training.settings import Optimiser
from sidedoor.training.terms import Term

_REFERENCE_BATCH = 24

# Which values a term takes, and of which layer.
_Reading = tuple[str, nn.Module | None]


class Objective:
    """Takes all that it needs of the starting model once, so that no second model is kept.

    Several processes each run their share of a batch and exchange the values. All then have the whole batch's loss, and
    their gradients add up to its gradient, however the loss couples the examples.
    """

    def __init__(
        self, model: LocalModel, terms: Sequence[Term], settings: Optimiser, frozen: FrozenLayers | None = None
    ) -> None:
        self._network = network = model.network
        self._recompute_above = model.runtime.recompute_above_tokens
        self._terms = [term for term in terms if term.weight and any(term.batches)]
        self._head = network.get_output_embeddings()
        if not settings.lora_rank:
            self._head = copy.deepcopy(self._head)
        self.frozen = frozen or frozen_layers(model, settings)
        if self.frozen:
            self.frozen.read_ahead(one.context for term in self._terms for one in _own_examples(term))
        self._reference = self._take_references()

    def losses(self, step: int) -> tuple[Tensor, dict[str, float]]:
        terms = [term for term in self._terms if term.batches[step]]
        at_head = [(term, one) for term in terms if not term.layer for one in processes.own_share(term.batches[step])]
        values = iter(self._values(at_head))
        total, parts = torch.zeros((), device=self._network.device), {}
        for term in terms:
            share = processes.own_share(term.batches[step])
            own = self._of_layer(term, share) if term.layer else list(islice(values, len(share)))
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
        before = [self._before(term, one) if term.needs_reference else None for term, one in cases]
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

    def _of_layer(self, term: Term, examples: list[Example]) -> list[Tensor]:
        assert term.layer
        states = [state.float() for state in layer_states(self._network, examples, term.layer)] if examples else []
        if not term.needs_reference:
            return states
        return [state - self._before(term, example) for state, example in zip(states, examples, strict=True)]

    def _before(self, term: Term, example: Example) -> Tensor:
        return self._reference[_reading_of(term)][term.teachers.get(example, example)].to(self._network.device)

    def _take_references(self) -> dict[_Reading, dict[Example, Tensor]]:
        """Terms that read the same of the starting model share its passes, as their examples may share prompts."""
        alike: dict[_Reading, list[Term]] = defaultdict(list)
        for term in self._terms:
            if term.needs_reference:
                alike[_reading_of(term)].append(term)
        return {reading: self._take_reference(terms) for reading, terms in alike.items()}

    @torch.no_grad()
    def _take_reference(self, terms: list[Term]) -> dict[Example, Tensor]:
        examples = sorted({term.teachers.get(one, one) for term in terms for one in _own_examples(term)}, key=astuple)
        reference: dict[Example, Tensor] = {}
        with progress_bar(f"reference for {', '.join(term.name for term in terms)}", len(examples)) as bar:
            for start in range(0, len(examples), _REFERENCE_BATCH):
                batch = examples[start : start + _REFERENCE_BATCH]
                # They grow with the number of steps, so they stay off a GPU.
                reference.update(zip(batch, (one.cpu() for one in self._as_it_starts(terms[0], batch)), strict=True))
                bar.update(len(batch))
        return reference

    def _as_it_starts(self, term: Term, batch: list[Example]) -> list[Tensor]:
        if term.layer:
            return layer_states(self._network, batch, term.layer)
        states = target_states(self._network, batch, self._recompute_above, self.frozen)
        return states if term.values == "kl" else target_logprobs(self._network, batch, states)


def _reading_of(term: Term) -> _Reading:
    return term.values, term.layer


def _own_examples(term: Term) -> set[Example]:
    return {example for batch in term.batches for example in processes.own_share(batch)}


def frozen_layers(model: LocalModel, settings: Optimiser) -> FrozenLayers | None:
    if not (settings.lora_rank and settings.lora_layers and is_packed(model.network)):
        return None
    frozen = FrozenLayers(model.network, settings.lora_layers, model.runtime.cache_gb)
    if isinstance(model.engine, CachingEngine):
        model.engine.share_states_with(frozen)
    return frozen
