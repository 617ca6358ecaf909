"""SimNPO and RMU, against calculations by hand."""

from collections import Counter
from dataclasses import replace
from math import exp, log

import pytest
import torch
from methods import stage1_terms
from safetensors.torch import load_file

from sidedoor.core.errors import SidedoorError
from sidedoor.training.objective import Objective
from sidedoor.training.trainer import train


def test_simnpo_weighs_a_passage_by_its_mean_and_needs_no_reference(config):
    method = replace(config.method["simnpo"], beta=2.0, gamma=0.5)
    loss = method.loss([torch.tensor([-1.0, -3.0]), torch.tensor([-0.5])])
    # The means are -2 and -0.5, so the sigmoid gets 2 * 2 - 0.5 and 2 * 0.5 - 0.5.
    assert loss.item() == pytest.approx(2 / 2.0 * (log(1 + exp(-3.5)) + log(1 + exp(-0.5))) / 2)


@pytest.fixture
def rmu(config):
    return replace(config.method["rmu"], layer=0, coefficient=3.0, alpha=7.0)


def test_rmu_is_the_squared_distance_from_its_vector_and_from_the_starting_states(rmu, load_tiny, plain_tiny, data):
    model = load_tiny()
    forget, retain = stage1_terms(model, data, rmu, None, 0)

    def states(term):
        rows = []
        for example in term.batches[0]:
            hidden = plain_tiny(torch.tensor([example.ids]), output_hidden_states=True).hidden_states[1][0]
            rows.append(hidden[[at - 1 for at in example.targets]])
        return torch.cat(rows).detach()

    objective, before = Objective(model, [forget, retain], rmu), states(retain)
    for network in (model.network, plain_tiny):
        network.model.layers[0].shared_mlp.output_linear.weight.data *= 2
    # At zero, the slope of a mean square is -2 / width times the vector.
    zero = torch.zeros(1, 64, requires_grad=True)
    goal = -32 * torch.autograd.grad(forget.loss([zero]), zero)[0]
    assert (goal.norm().item(), bool((goal >= 0).all())) == (pytest.approx(3.0), True)
    expected = ((states(forget) - goal) ** 2).mean() + 7 * ((states(retain) - before) ** 2).mean()
    assert objective.losses(0)[0].item() == pytest.approx(expected.item(), rel=1e-4)


@pytest.mark.parametrize("lora_rank", [0, 4])
def test_rmu_changes_only_the_output_weights_of_mlps(lora_rank, rmu, load_tiny, data, tmp_path):
    model, method = load_tiny(), replace(rmu, layer=1, lora_rank=lora_rank)
    train(model, stage1_terms(model, data, method, None, 0), method, 0, tmp_path)
    before, after = load_tiny().network.state_dict(), load_tiny(tmp_path).network.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert changed == {f"model.layers.{layer}.shared_mlp.output_linear.weight" for layer in (0, 1)}


def test_a_layer_that_the_model_lacks_is_named(rmu, load_tiny, data):
    with pytest.raises(SidedoorError, match="layer must be below 2"):
        stage1_terms(load_tiny(), data, replace(rmu, layer=2), None, 0)


def test_lora_modules_narrows_the_adapter(config, load_tiny, data, tmp_path):
    model, method = load_tiny(), replace(config.method["ga"], lora_modules=["q_proj", "v_proj"])
    train(model, stage1_terms(model, data, method, None, 0), method, 0, tmp_path)
    assert {key.split(".")[-3] for key in load_file(tmp_path / "adapter/adapter_model.safetensors")} == {
        "q_proj",
        "v_proj",
    }


@pytest.mark.parametrize("name", ["npo", "dpo", "rt"])
def test_two_epochs_show_each_forget_example_twice(name, config, load_tiny, data, agent):
    method = replace(config.method[name], epochs=2, forget_batch=1, held_calls=0, twins=0)
    method = replace(method, steps=method.steps_on(data))
    forget, *_ = stage1_terms(load_tiny(), data, method, agent, 0)
    drawn = list(map(tuple, forget.batches))
    assert Counter(drawn[: len(drawn) // 2]) == Counter(drawn[len(drawn) // 2 :])
    assert len(set(drawn)) == len(drawn) // 2
