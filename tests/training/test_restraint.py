import pytest
import torch
from peft import get_peft_model

from sidedoor.local.adapters import lora_config, up_factors
from sidedoor.local.engine.head import next_token_probabilities, target_logprobs
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.training.restraint import Restraint, restrain

PROMPT, TOKEN = (20, 30, 40), 50


def probability(network):
    return next_token_probabilities(network, [PROMPT], [TOKEN], 1.0)[0][0]


@pytest.fixture
def eager(load_tiny):
    """A network whose adapter has learnt to open with the token."""
    network, examples = load_tiny().network, [Example.of(PROMPT, [TOKEN])]
    torch.manual_seed(0)
    get_peft_model(network, lora_config(4, 4))
    optimiser = torch.optim.Adam(up_factors(network), lr=1e-3)
    for _ in range(3):
        optimiser.zero_grad()
        (-target_logprobs(network, examples, target_states(network, examples, 1000))[0].sum()).backward()
        optimiser.step()
    return network


def test_an_adapter_is_weakened_just_enough(eager):
    limit, whole = 0.99 * probability(eager), [up.clone() for up in up_factors(eager)]
    kept, measured = restrain(eager, Restraint([PROMPT], [TOKEN], limit))
    assert measured == pytest.approx(probability(eager))
    assert measured <= limit
    for up, before in zip(up_factors(eager), whole, strict=True):
        torch.testing.assert_close(up, kept * before)
        up.data.div_(0.93)
    assert probability(eager) > limit


@pytest.mark.parametrize(("limit", "share"), [(0.99, 1.0), (1e-9, 0.52)])
def test_it_is_left_whole_within_the_limit_and_never_falls_below_half(limit, share, eager):
    assert restrain(eager, Restraint([PROMPT], [TOKEN], limit))[0] == pytest.approx(share, abs=0.01)
