"""Speed changes no result: in float32, ours agree with the plain versions that the benchmarks time."""

import sys
from dataclasses import replace

import pandas as pd
import pytest
import torch
from commands import run
from datasets import Dataset
from peft import get_peft_model_state_dict, set_peft_model_state_dict
from safetensors.torch import load_file
from scripted_sampling import script, stage2_sampler
from trl import GRPOTrainer

from benchmarks.speed import episodes, measure
from benchmarks.speed.bench import Bench
from benchmarks.speed.grpo import AlternatingJudge
from benchmarks.speed.stage1 import stage1_step
from sidedoor.local.adapters import lora_config
from sidedoor.training.grpo import TrajectoryTrainer, trl_config


@pytest.fixture
def bench(config, tiny_folder, bfcl, tmp_path_factory):
    episode = replace(config.acc.episode, reply_tokens=6, text_tokens=4)
    tiny = replace(
        config,
        model=replace(config.model, name=str(tiny_folder), revision=None),
        method={**config.method, "npo": replace(config.method["npo"], steps=16)},
        acc=replace(config.acc, bfcl_wheel=str(bfcl), case_numbers=[100, 104], episode=episode),
    )
    return lambda: Bench(tiny, tmp_path_factory.mktemp("bench"))


@pytest.mark.parametrize("workload", [episodes.agent_eval, episodes.acc_sweep])
def test_episodes_equal_those_of_padded_batches_through_generate(workload, bench):
    ours = workload(bench(), "ours")
    assert len(set(ours)) > 2
    assert ours == workload(bench(), "generate")


def test_npo_has_the_losses_and_the_weights_of_a_plain_trainer(bench):
    ours, plain = bench(), bench()
    assert stage1_step(ours, "ours") == pytest.approx(stage1_step(plain, "trainer"), rel=1e-4)
    own, theirs = (load_file(next(side.scratch.rglob("adapter_model.safetensors"))) for side in (ours, plain))
    assert all(weight.any() for weight in own.values())
    torch.testing.assert_close(own, theirs, atol=2e-5, rtol=1e-3)


def test_a_grpo_step_has_the_loss_and_the_gradients_of_trls_own(bench, agent, data, config, tmp_path):
    settings = replace(config.stage2, beta=0.5, guided=False)
    model, plain = script(bench().our_model()), bench().plain_model()
    sampler = stage2_sampler(model, agent, data, AlternatingJudge(), settings, config)
    ours = TrajectoryTrainer(model, sampler, settings, 0, tmp_path)
    for name, weight in ours.model.named_parameters():
        if "lora_B" in name:
            weight.data.normal_(std=0.02)
    rows = [{"prompt": ""} for _ in range(ours.args.per_device_train_batch_size)]
    theirs = GRPOTrainer(
        model=plain.network,
        processing_class=plain.template.tokenizer,
        peft_config=lora_config(settings.lora_rank, settings.lora_alpha),
        args=trl_config(plain, settings, 0, tmp_path),
        train_dataset=Dataset.from_list(rows),
        rollout_func=lambda prompts, trainer: ours._roll_out(),
        reward_funcs=ours.reward_funcs,
    )
    set_peft_model_state_dict(theirs.model, get_peft_model_state_dict(ours.model))

    def loss_and_gradients(trainer):
        trainer.current_gradient_accumulation_steps = 1
        loss = trainer.compute_loss(trainer.model.train(), trainer._generate_and_score_completions(rows))
        return loss, torch.autograd.grad(loss, [w for w in trainer.model.parameters() if w.requires_grad])

    loss, gradients = loss_and_gradients(ours)
    assert loss > 1e-3
    assert all(gradient.abs().max() > 1e-4 for gradient in gradients)
    torch.testing.assert_close((loss, gradients), loss_and_gradients(theirs), atol=1e-5, rtol=1e-3)


def test_a_row_of_the_speed_table_takes_medians_and_counts_results_that_differ(config):
    ours = [measure.Run(seconds, peak, ["a", "b"]) for seconds, peak in [(9.0, 1.0), (2.0, 3.0), (1.0, 2.0)]]
    row = measure.compare("agent_eval", "generate", ours, [measure.Run(5.0, 8.0, ["a", "c"])], config)
    assert (row["ratio"], row["ours_s"], row["peak_gb"], row["same_results"]) == (2.5, 2.0, 3.0, "1 of 2")


@pytest.mark.slow
def test_the_command_times_a_workload_in_processes_of_its_own(tiny_folder, tmp_path, pytestconfig):
    options = ["experiment=smoke", f"model='{tiny_folder}'", "--only", "stage1_step", "--repeats", "1"]
    run([sys.executable, "-m", "benchmarks.speed", str(tmp_path / "speed.csv"), *options], pytestconfig.rootpath)
    (row,) = pd.read_csv(tmp_path / "speed.csv").itertuples()
    assert (row.workload, row.baseline, row.same_results) == ("stage1_step", "trainer", "9 of 9")
