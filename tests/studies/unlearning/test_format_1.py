"""A results folder of format 1, as the first release wrote it, less its figures, report and logs. The command was:

sidedoor run name=small experiment=smoke 'studies=[atu]' size=tiny 'methods=[npo]' warmup.enabled=false
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from commands import SIDEDOOR, jobs_run, run
from plain_replies import replies
from transformers import AutoModelForCausalLM

from sidedoor.cli.main import main
from sidedoor.core.storage import read_record, write_records
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.frames import load_probes

OVERRIDES = ["name=small", "experiment=smoke", "studies=[atu]", "size=tiny", "methods=[npo]", "warmup.enabled=false"]
KEYS = ["method", "stage", "toolset", "split"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format_1_results.tar.xz"), tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_its_transcripts_open_and_give_its_table(home):
    probes = load_probes("results/small")
    table = pd.read_csv("results/small/tables/unlearning.csv").query("metric == 'score'")
    both = table.merge(probes.groupby(KEYS).score.mean().reset_index())
    assert len(both) == len(table[~table.split.str.startswith("forget_")]) > 20
    assert list(both.score) == pytest.approx(list(both.value), abs=1e-3)
    assert all(question in one.prompt for question, one in zip(probes.question, probes.transcript, strict=True))


@pytest.mark.parametrize("naming", [OVERRIDES, ["results/small"]])
def test_its_checkpoint_is_exported_and_gives_the_replies_that_were_scored(home, naming):
    assert main(["export", *naming, "--checkpoint", "npo/stage2", "--to", "model"]) == 0
    scored = load_probes("results/small").query("stage == 'stage2' and toolset == 'none' and kind != 'adversarial'")
    prompts = [transcript.prompt for transcript in scored.transcript]
    assert list(replies(AutoModelForCausalLM.from_pretrained("model"), "model", prompts)) == list(scored.reply)


def test_other_overrides_do_not_export_it(home, capsys):
    assert main(["export", *OVERRIDES, "seed=1", "--checkpoint", "npo/stage2", "--to", "model"]) == 1
    assert "no finished run" in capsys.readouterr().err


def test_prune_keeps_it(home, capsys):
    assert main(["prune", "--delete"]) == 0
    assert "Every artifact is needed" in capsys.readouterr().out


@pytest.mark.parametrize(("benchmark", "of_documents"), [("fictional", False), ("muse_news", True)])
def test_prepared_data_is_migrated(home, benchmark, of_documents):
    (path,) = home.glob("results/artifacts/prepare/*/prepared.json")
    path.write_text(path.read_text().replace('"fictional"', f'"{benchmark}"', 1))
    data = read_record(path, Prepared)
    write_records(path, [data])
    assert (data.of_documents, read_record(path, Prepared)) == (of_documents, data)


@pytest.mark.slow
def test_it_is_evaluated_again_with_no_training_to_the_same_scores(home):
    options = ["evaluation.by_meaning=false", "checkpoints=[npo/stage2]", "evaluation.defences=[prompt]"]
    ran = jobs_run(run([*SIDEDOOR, "evaluate", "results/small", *options], home))
    assert not [job for job in ran if job.startswith(("prepare", "finetune", "stage"))]
    old, new = (pd.read_csv(f"results/{name}/tables/unlearning.csv") for name in ("small", "small_evaluated"))
    both = old.merge(new, on=[*KEYS, "metric", "defence"])
    assert len(both) == len(old[old.stage != "stage1"])
    assert list(both.value_x) == list(both.value_y)
    assert set(new.defence) == {"none", "prompt"}
