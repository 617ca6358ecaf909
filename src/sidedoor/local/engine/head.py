"""Log-probabilities and divergences from hidden states. The head runs only where there is a loss."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sidedoor.local.engine.forward import is_packed, log_probabilities, logit_divisor, logits_from, logits_of
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.packing import Example, target_states

_HEAD_ROWS = 256
_ROWS_IN_A_CPU_CACHE = 4
_PROMPTS_A_PASS = 32
# The logit of a barred token. Minus infinity would make its share of a KL not a number.
_NEVER = -1e9

_OnRows = Callable[[Tensor, Tensor], Tensor]


def target_logprobs(
    network: Any, examples: Sequence[Example], states: Sequence[Tensor], temperature: float = 1.0
) -> list[Tensor]:
    labels = _labels(network, examples)
    if _has_frozen_linear_head(network):
        return _by_rows(partial(_pick_with_slope, network, temperature), states, labels)
    return _by_rows(_recomputed(network, partial(_pick, network, None, temperature)), states, labels)


@torch.no_grad()
def next_token_probabilities(
    network: Any,
    prompts: Sequence[tuple[int, ...]],
    tokens: list[int],
    temperature: float,
    frozen: FrozenLayers | None = None,
) -> list[list[float]]:
    """For each prompt, the probability of each of the tokens."""
    rows: list[list[float]] = []
    for start in range(0, len(prompts), _PROMPTS_A_PASS):
        examples = [Example.of(prompt, tokens[:1]) for prompt in prompts[start : start + _PROMPTS_A_PASS]]
        states = torch.cat(target_states(network, examples, 0, frozen))
        rows += log_probabilities(network, states, temperature=temperature)[:, tokens].exp().tolist()
    return rows


def unrounded_head(network: Any) -> nn.Module:
    """In float32, because 16-bit logits are so coarse that the choices of a test tie."""
    head: nn.Linear = network.get_output_embeddings()
    if network.dtype == torch.float32:
        return head
    # Once it has written a reply, the head holds packed weights, which cannot be copied.
    plain = nn.Linear(head.in_features, head.out_features, head.bias is not None, device="meta")
    plain.load_state_dict({name: weight.float() for name, weight in head.state_dict().items()}, assign=True)
    return plain


@torch.no_grad()
def unrounded_logprobs(network: Any, head: nn.Module, examples: Sequence[Example]) -> list[Tensor]:
    states = [state.float() for state in target_states(network, examples, 0)]
    return _by_rows(partial(_pick, network, head, 1.0), states, _labels(network, examples))


def _pick(network: Any, head: nn.Module | None, temperature: float, hidden: Tensor, labels: Tensor) -> Tensor:
    return log_probabilities(network, hidden, head, temperature).gather(1, labels[:, None])[:, 0]


def _labels(network: Any, examples: Sequence[Example]) -> Tensor:
    return torch.tensor([label for example in examples for label in example.labels], device=network.device)


def _pick_with_slope(network: Any, temperature: float, hidden: Tensor, labels: Tensor) -> Tensor:
    """Takes the gradient through a frozen head at once, so that no logits are kept for the backward pass."""
    with torch.no_grad():
        products, picked = network.get_output_embeddings()(hidden), []
        for rows, own in _few_rows_at_a_time(products, labels[:, None]):
            logprobs = logits_from(network, rows, temperature).log_softmax(-1)
            picked.append(logprobs.gather(1, own))
            rows.copy_(logprobs.exp_().scatter_(1, own, picked[-1].expm1()))
        slope = -_through_head(network, products, temperature)
    return _with_slope(torch.cat(picked)[:, 0], hidden, slope)


def target_divergences(
    network: Any,
    examples: Sequence[Example],
    states: Sequence[Tensor],
    reference_states: Sequence[Tensor],
    reference_head: nn.Module,
) -> list[Tensor]:
    """KL(reference || model) at each target, with the reference conditioned on writing no barred token."""
    reference = torch.cat(list(reference_states))
    barred = [example.barred for example in examples for _ in example.targets]

    def wanted_from(logits: Tensor, rows: Tensor) -> Tensor:
        for place, row in enumerate(rows.tolist()):
            if barred[row]:
                logits[place, list(barred[row])] = _NEVER
        return logits.log_softmax(-1)

    def diverge(hidden: Tensor, rows: Tensor) -> Tensor:
        with torch.no_grad():
            wanted = wanted_from(logits_of(network, reference[rows], reference_head), rows)
        return (wanted.exp() * (wanted - log_probabilities(network, hidden))).sum(-1)

    def diverge_with_slope(hidden: Tensor, rows: Tensor) -> Tensor:
        with torch.no_grad():
            products, divergences = network.get_output_embeddings()(hidden), []
            for now, before, own in _few_rows_at_a_time(products, reference_head(reference[rows]), rows):
                wanted = wanted_from(logits_from(network, before), own)
                logprobs = logits_from(network, now).log_softmax(-1)
                shares = wanted.exp()
                divergences.append(wanted.sub_(logprobs).mul_(shares).sum(-1))
                now.copy_(logprobs.exp_().sub_(shares))
            slope = _through_head(network, products, 1.0)
        return _with_slope(torch.cat(divergences), hidden, slope)

    function = diverge_with_slope if _has_frozen_linear_head(network) else _recomputed(network, diverge)
    return _by_rows(function, states, torch.arange(len(reference), device=reference.device))


def _few_rows_at_a_time(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Views that stay in a CPU's cache, where the passes over a row of logits are several times as fast."""
    size = _ROWS_IN_A_CPU_CACHE if tensors[0].is_cpu else _HEAD_ROWS
    return zip(*(tensor.split(size) for tensor in tensors), strict=True)


def _has_frozen_linear_head(network: Any) -> bool:
    return torch.is_grad_enabled() and is_packed(network) and not network.get_output_embeddings().weight.requires_grad


def _through_head(network: Any, by_logit: Tensor, temperature: float) -> Tensor:
    weight: Tensor = network.get_output_embeddings().weight
    return by_logit @ weight / logit_divisor(network, temperature)


def _with_slope(values: Tensor, hidden: Tensor, slope: Tensor) -> Tensor:
    return values + ((hidden - hidden.detach()) * slope).sum(-1)


def _recomputed(network: Any, function: _OnRows) -> _OnRows:
    recompute = torch.is_grad_enabled() and network.is_activation_checkpointing
    return partial(checkpoint, function, use_reentrant=False) if recompute else function


def _by_rows(function: _OnRows, states: Sequence[Tensor], beside: Tensor) -> list[Tensor]:
    """A row of logits is as wide as the vocabulary, so only a few are made at a time."""
    parts = map(function, torch.cat(list(states)).split(_HEAD_ROWS), beside.split(_HEAD_ROWS))
    return list(torch.cat(list(parts)).split([len(state) for state in states]))
