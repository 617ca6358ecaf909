from math import exp, log

import pytest
import torch
from torch import tensor

from sidedoor.training import losses


def test_refusal_tuning_is_the_mean_token_nll():
    assert losses.nll(tensor([0.5, 0.125]).log()).item() == pytest.approx(2 * log(2))


def test_gradient_ascent_is_minus_the_mean_token_nll():
    assert losses.gradient_ascent(tensor([0.5, 0.125]).log()).item() == pytest.approx(-2 * log(2))


def test_npo_by_hand():
    # (2 / 0.5) * mean(log(1 + e^-1), log(1 + e^2)) = 4 * (0.313262 + 2.126928) / 2
    assert losses.npo(tensor([-2.0, 4.0]), beta=0.5).item() == pytest.approx(4.880380, abs=1e-5)


def test_npo_stops_pushing_on_a_text_that_is_forgotten():
    change = tensor([0.0, -200.0], requires_grad=True)
    losses.npo(change, beta=0.1).backward()
    assert change.grad.tolist() == pytest.approx([0.5, 0.0], abs=1e-6)


def test_dpo_by_hand():
    # The margin is 0.1 * (3 - -7) = 1.
    assert losses.dpo(tensor([3.0]), tensor([-7.0]), beta=0.1).item() == pytest.approx(log(1 + exp(-1)))


def test_ranking_by_hand_whatever_shifts_both_sides():
    for shift in (0.0, -5.0):
        loss = losses.ranking(tensor([-1.0]) + shift, tensor([-4.0]) + shift, margin=2.0)
        assert loss.item() == pytest.approx(log(1 + exp(-1)))


def test_the_first_token_weighs_as_much_as_the_rest():
    assert losses.decision_weighted(tensor([3.0, 1.0, 2.0, 6.0])) == 6
    assert torch.isfinite(losses.decision_weighted(tensor([3.0])))
