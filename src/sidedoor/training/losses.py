"""The losses. `logp` holds tokens' log-probabilities, and a `change` is a whole text's, less the starting model's."""

from torch import Tensor
from torch.nn.functional import logsigmoid


def nll(logp: Tensor) -> Tensor:
    return -logp.mean()


def gradient_ascent(logp: Tensor) -> Tensor:
    """Unbounded below, which is why it can end in babble."""
    return logp.mean()


def npo(change: Tensor, beta: float) -> Tensor:
    """Negative preference optimisation."""
    return -2 / beta * logsigmoid(-beta * change).mean()


def dpo(invented_change: Tensor, factual_change: Tensor, beta: float) -> Tensor:
    """Direct preference optimisation, preferring an invented text to the factual one."""
    return -logsigmoid(beta * (invented_change - factual_change)).mean()


def ranking(higher: Tensor, lower: Tensor, margin: float) -> Tensor:
    """Blind to a shift of both sides, so only what tells them apart can lower it."""
    return -logsigmoid(higher - lower - margin).mean()


def decision_weighted(token_losses: Tensor) -> Tensor:
    """The first token, where the model decides whether to refuse, weighs as much as all the rest."""
    return token_losses[0] + (token_losses[1:].mean() if len(token_losses) > 1 else 0)
