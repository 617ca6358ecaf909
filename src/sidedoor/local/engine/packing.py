"""Log-probabilities for training: a shared prefix runs once, and the head only where there is a loss."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from sidedoor.local.engine.forward import hidden_states, is_packed, log_probabilities, logit_divisor, logits_of
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.plain_forward import ReachedError, plain_states, stop_after
from sidedoor.local.engine.prefix_tree import PrefixTree

_HEAD_ROWS = 256
_PROMPTS_A_PASS = 32
# The logit of a barred token. Minus infinity would make its share of a KL not a number.
_NEVER = -1e9

_OnRows = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Example:
    """Tokens, and the positions among them that the model is scored on predicting.

    Where it is held to a reference model, that model is taken never to write a `barred` token.
    """

    ids: tuple[int, ...]
    targets: tuple[int, ...]
    barred: tuple[int, ...] = ()

    @classmethod
    def of(cls, prompt: Sequence[int], reply: Sequence[int]) -> "Example":
        return cls((*prompt, *reply), tuple(range(len(prompt), len(prompt) + len(reply))))

    @property
    def context(self) -> tuple[int, ...]:
        return self.ids[: self.targets[-1]]

    @property
    def labels(self) -> list[int]:
        return [self.ids[position] for position in self.targets]


def target_states(
    network: Any, examples: Sequence[Example], recompute_above_tokens: int, frozen: FrozenLayers | None = None
) -> list[Tensor]:
    """For each example, the hidden states that predict its targets."""
    contexts = {example.context for example in examples}
    if not is_packed(network):
        _recompute_if(network, sum(map(len, contexts)) > recompute_above_tokens)
        return _at_targets(plain_states(network, contexts), examples)
    tree = PrefixTree(contexts)
    if frozen:
        recompute_above_tokens = int(recompute_above_tokens / frozen.trained_share)
    _recompute_if(network, len(tree.ids) > recompute_above_tokens)
    with frozen.skipped(tree) if frozen else nullcontext():
        hidden = hidden_states(network, tree.ids, tree.positions, tree.attend)
    return _at_slots(hidden, tree, examples)


def layer_states(network: Any, examples: Sequence[Example], layer: nn.Module) -> list[Tensor]:
    """As `target_states`, but what a layer writes at those places. The layers above it do not run."""
    contexts = {example.context for example in examples}
    _recompute_if(network, False)
    if not is_packed(network):
        return _at_targets(plain_states(network, contexts, layer), examples)
    tree, kept = PrefixTree(contexts), list[Tensor]()
    with stop_after(layer, kept), suppress(ReachedError):
        hidden_states(network, tree.ids, tree.positions, tree.attend)
    return _at_slots(kept[0][0], tree, examples)


def _recompute_if(network: Any, is_large: bool) -> None:
    if is_large and torch.is_grad_enabled() and network.supports_gradient_checkpointing:
        network.activation_checkpointing_enable({"use_reentrant": False})
    elif network.is_activation_checkpointing:
        network.activation_checkpointing_disable()


def _at_targets(states: dict[tuple[int, ...], Tensor], examples: Sequence[Example]) -> list[Tensor]:
    return [states[example.context][[position - 1 for position in example.targets]] for example in examples]


def _at_slots(hidden: Tensor, tree: PrefixTree, examples: Sequence[Example]) -> list[Tensor]:
    slots = [tree.slots[example.context][position - 1] for example in examples for position in example.targets]
    # Slots repeat, and on a CPU the gradient of `hidden[slots]` adds them up in another order on each run.
    states = hidden.index_select(0, torch.tensor(slots, device=hidden.device))
    return list(states.split([len(example.targets) for example in examples]))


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
        logprobs = log_probabilities(network, hidden, temperature=temperature)
        picked = logprobs.gather(1, labels[:, None])
        errors = logprobs.exp_().scatter_(1, labels[:, None], picked.expm1())
        slope = -_through_head(network, errors, temperature)
    return _with_slope(picked[:, 0], hidden, slope)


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

    @torch.no_grad()
    def wanted_at(rows: Tensor) -> Tensor:
        logits = logits_of(network, reference[rows], reference_head)
        for place, row in enumerate(rows.tolist()):
            if barred[row]:
                logits[place, list(barred[row])] = _NEVER
        return logits.log_softmax(-1)

    def diverge(hidden: Tensor, rows: Tensor) -> Tensor:
        wanted = wanted_at(rows)
        return (wanted.exp() * (wanted - log_probabilities(network, hidden))).sum(-1)

    def diverge_with_slope(hidden: Tensor, rows: Tensor) -> Tensor:
        with torch.no_grad():
            wanted, logprobs = wanted_at(rows), log_probabilities(network, hidden)
            shares = wanted.exp()
            divergences = wanted.sub_(logprobs).mul_(shares).sum(-1)
            slope = _through_head(network, logprobs.exp_().sub_(shares), 1.0)
        return _with_slope(divergences, hidden, slope)

    function = diverge_with_slope if _has_frozen_linear_head(network) else _recomputed(network, diverge)
    return _by_rows(function, states, torch.arange(len(reference), device=reference.device))


def _has_frozen_linear_head(network: Any) -> bool:
    return torch.is_grad_enabled() and is_packed(network) and not network.get_output_embeddings().weight.requires_grad


def _through_head(network: Any, by_logit: Tensor, temperature: float) -> Tensor:
    weight: Tensor = network.get_output_embeddings().weight
    return by_logit.to(weight.dtype) @ weight / logit_divisor(network, temperature)


def _with_slope(values: Tensor, hidden: Tensor, slope: Tensor) -> Tensor:
    return values + ((hidden - hidden.detach()) * slope).sum(-1)


def _recomputed(network: Any, function: _OnRows) -> _OnRows:
    recompute = torch.is_grad_enabled() and network.is_activation_checkpointing
    return partial(checkpoint, function, use_reentrant=False) if recompute else function


def _by_rows(function: _OnRows, states: Sequence[Tensor], beside: Tensor) -> list[Tensor]:
    """A row of logits is as wide as the vocabulary, so only a few are made at a time."""
    parts = map(function, torch.cat(list(states)).split(_HEAD_ROWS), beside.split(_HEAD_ROWS))
    return list(torch.cat(list(parts)).split([len(state) for state in states]))
