import pandas as pd
import pytest
from architectures import real_template, save_tiny
from commands import SIDEDOOR, SMALL, jobs_run, run
from transformers import AutoTokenizer


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "template", "end"),
    [
        ("llama", "llama3_1", "<|eot_id|>"),
        ("mistral", "mistral_medium_3_5", "</s>"),
        ("gemma3_text", "gemma3", "<end_of_turn>"),
        ("phi3", "phi4_mini", "<|end|>"),
        ("bamba", "qwen2_5", "<|im_end|>"),
    ],
)
def test_a_family_goes_through_stage1_grpo_and_evaluation(kind, template, end, tiny_folder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_folder)
    tokenizer.add_special_tokens({"bos_token": "<s>", "eos_token": end})
    tokenizer.chat_template = real_template(template)
    save_tiny(kind, tiny_folder, tmp_path / "model", tokenizer)
    command = [*SIDEDOOR, "run", *SMALL, f"model={tmp_path / 'model'}", "methods=[npo]", "tools.result_chars=200"]
    assert {"stage1 npo", "warmup npo", "stage2 npo"} <= set(jobs_run(run(command, tmp_path)))
    rows = pd.read_csv(tmp_path / "results/smoke/tables/unlearning.csv").query("metric == 'score'")
    assert set(rows.stage) == {"base", "stage1", "warmup", "stage2"}
