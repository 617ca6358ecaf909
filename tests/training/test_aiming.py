import numpy as np
import pytest
import scipy.linalg
import torch
from peft import get_peft_model

from sidedoor.local.adapters import adapted_layers, down_factors, lora_config
from sidedoor.local.engine.frozen_layers import FrozenLayers
from sidedoor.local.engine.packing import Example, target_states
from sidedoor.training.aiming import Aim, aim_adapter, telling_directions


def test_the_direction_that_only_decisions_have_comes_first_and_is_read_at_strength_one():
    deciding = torch.tensor([[5.0, 3.0], [5.0, -3.0]])
    ordinary = torch.tensor([[5.0, 0.0], [-5.0, 0.0]])
    # The power to ignore is (25, 0) plus a ridge of 1.25. Decisions have (25, 9): 0.95 and 7.2 times as much.
    expected = torch.tensor([[0, 1 / 3], [26.25**-0.5, 0]])
    torch.testing.assert_close(telling_directions(deciding, [ordinary]).abs(), expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_directions_solve_scipys_generalised_eigenproblem(seed):
    dice = np.random.default_rng(seed)
    deciding, ordinary, settled = (dice.normal(size=(rows, 6)) @ dice.normal(size=(6, 6)) for rows in (9, 50, 4))
    power = (ordinary.T @ ordinary / 50 + settled.T @ settled / 4) / 2
    values, vectors = scipy.linalg.eigh(deciding.T @ deciding / 9, power + 0.1 * np.trace(power) / 6 * np.eye(6))
    expected = (vectors / np.sqrt(values).clip(min=1)).T[::-1]
    found = telling_directions(torch.tensor(deciding), [torch.tensor(ordinary), torch.tensor(settled)])
    np.testing.assert_allclose(found.abs(), np.abs(expected), atol=1e-8)


@pytest.mark.parametrize("has_frozen_layers", [False, True])
def test_an_aimed_adapter_reads_the_last_tokens_of_its_prompts_and_hardly_the_settled_ones(
    has_frozen_layers, load_tiny
):
    network, dice = load_tiny().network, torch.Generator().manual_seed(0)
    prompts = [tuple(torch.randint(20, 200, (40,), generator=dice).tolist()) for _ in range(8)]
    frozen = FrozenLayers(network, 1) if has_frozen_layers else None
    get_peft_model(network, lora_config(6, 6, adapted_layers(network, 1)))
    aim_adapter(network, Aim(prompts[:4], prompts[4:]), frozen)

    layer, down = list(down_factors(network).items())[-1]
    readings = []
    with layer.register_forward_pre_hook(lambda _, inputs: readings.append(inputs[0][0, -1] @ down.T)):
        for prompt in prompts:
            target_states(network, [Example.of(prompt, [0])], 0)
    aimed_at, settled = torch.stack(readings).split(4)
    torch.testing.assert_close(
        aimed_at.T @ aimed_at / 4, torch.diag(torch.tensor([1.0] * 4 + [0] * 2)), atol=0.01, rtol=0
    )
    assert settled.square().mean() < 0.1 * aimed_at.square().mean()
    assert not down.requires_grad
