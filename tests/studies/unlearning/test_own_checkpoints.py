"""Checkpoints that were trained elsewhere, against plain PEFT and transformers."""

import json

import pandas as pd
import pytest
import torch
from architectures import save_tiny
from commands import SIDEDOOR, SMALL, jobs_run, run
from peft import IA3Config, LoraConfig, get_peft_model
from safetensors.torch import load_file, save_file

from sidedoor.core.errors import SidedoorError
from sidedoor.local.adoption import adopt
from sidedoor.local.checkpoints import load_model
from sidedoor.local.own_checkpoints import own_checkpoint
from sidedoor.local.sources import Sources
from sidedoor.pipeline.planning import make_plan

SOME = {"target_modules": ["q_proj", "v_proj"], "r": 4}
ADAPTERS = {
    "plain": LoraConfig(**SOME),
    "scaled otherwise": LoraConfig(**SOME, use_rslora=True, rank_pattern={"v_proj": 2}, alpha_pattern={"q_proj": 3}),
    "dora": LoraConfig(**SOME, use_dora=True),
    "with a saved module": LoraConfig(**SOME, modules_to_save=["norm"]),
    "ia3": IA3Config(target_modules=["v_proj"], feedforward_modules=[]),
}


def trained_elsewhere(network, folder, adapter=None):
    network = get_peft_model(network, adapter) if adapter else network
    torch.manual_seed(0)
    for weight in network.parameters():
        if weight.requires_grad:
            weight.data += 0.1 * torch.randn_like(weight)
    network.save_pretrained(folder)
    return network.eval()


def adopted(location, base, folder):
    sources = Sources()
    source = sources.model(str(base), None)
    adopt(own_checkpoint(sources, str(location), source), source, folder)
    return folder


@pytest.mark.parametrize("kind", ["full weights", *ADAPTERS])
def test_it_answers_as_it_does_in_its_own_library(kind, plain_tiny, tiny_folder, config, tmp_path):
    prompt = torch.tensor([[5, 6, 7]])
    before = plain_tiny(prompt).logits[0, -1].log_softmax(-1)
    theirs = trained_elsewhere(plain_tiny, tmp_path / "own", ADAPTERS.get(kind))(prompt).logits[0, -1].log_softmax(-1)
    update = adopted(tmp_path / "own", tiny_folder, tmp_path / "update")
    ours = load_model(str(tiny_folder), None, config.runtime, [update]).engine.next_token_logprobs(prompt.tolist())[0]
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)
    assert (ours - before).abs().max() > 0.05
    assert (update / "adapter").exists() == (kind in ("plain", "scaled otherwise"))


@pytest.mark.parametrize("adapter", [None, "plain"])
def test_a_weight_that_is_missing_stops_it(adapter, plain_tiny, tiny_folder, tmp_path):
    trained_elsewhere(plain_tiny, tmp_path / "own", ADAPTERS.get(adapter))
    (file,) = (tmp_path / "own").glob("*.safetensors")
    save_file({key: value for key, value in load_file(file).items() if "1.self_attn.v_proj" not in key}, file)
    with pytest.raises(SidedoorError, match=r"lacks \d of its weights, such as .*v_proj"):
        adopted(tmp_path / "own", tiny_folder, tmp_path / "update")


def test_what_does_not_fit_the_base_is_refused_before_any_work(plain_tiny, tiny_folder, tmp_path):
    def plan(folder, *more):
        make_plan([*SMALL, f"model={tiny_folder}", f"unlearned.mine={folder}", *more], Sources())

    save_tiny("llama", tiny_folder, tmp_path / "llama")
    with pytest.raises(SidedoorError, match="has the model_type llama"):
        plan(tmp_path / "llama")
    trained_elsewhere(plain_tiny, tmp_path / "dora", ADAPTERS["dora"])
    with pytest.raises(SidedoorError, match=r"Set runtime\.dtype=float32"):
        plan(tmp_path / "dora", "runtime.dtype=bfloat16")
    file = tmp_path / "dora/adapter_config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"base_model_name_or_path": "some/other"}))
    with pytest.raises(SidedoorError, match="was trained on some/other"):
        plan(tmp_path / "dora")
    with pytest.raises(SidedoorError, match=r"finetune\.enabled=false"):
        plan(tmp_path / "llama", "finetune.enabled=true")


@pytest.mark.slow
def test_one_command_trains_nothing_and_pairs_it_with_the_base_and_another_adds_stage2(
    plain_tiny, tiny_folder, tmp_path
):
    trained_elsewhere(plain_tiny, tmp_path / "own", ADAPTERS["plain"])
    command = [*SIDEDOOR, "run", "experiment=own", "size=tiny", "data=fictional_few", f"model={tiny_folder}"]
    jobs = jobs_run(run([*command, "unlearned.My_run=own"], tmp_path))
    assert "adopt My_run" in jobs
    assert not [job for job in jobs if job.startswith(("stage", "warmup", "finetune"))]
    contrasts = pd.read_csv(tmp_path / "results/own/tables/contrasts.csv").query("method == 'My_run'")
    assert set(contrasts.contrast) == {"vs_base", "recovery_gap"}
    assert r"| My\_run" in (tmp_path / "results/own/tables/main.md").read_text()

    jobs = jobs_run(run([*command, "unlearned.My_run=own", "stage2.methods=[My_run]"], tmp_path))
    assert [job for job in jobs if job.startswith(("adopt", "stage", "warmup"))] == ["warmup My_run", "stage2 My_run"]
