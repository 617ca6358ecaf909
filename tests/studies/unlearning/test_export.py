"""From a user's documents to a model that plain transformers loads."""

import sys

import pandas as pd
import pytest
from commands import SIDEDOOR, SMALL, jobs_run, run
from peft import AutoPeftModelForCausalLM
from plain_replies import replies
from transformers import AutoModelForCausalLM

from sidedoor.cli.main import main
from sidedoor.core.records import Transcript
from sidedoor.core.storage import read_records
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.studies.unlearning.frames import load_probes

EXAMPLE = ["data=custom", f"data.path='{WORKFLOW_ROOT}/examples/deletion_request'", "model=tiny", "size=tiny"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    results = tmp_path_factory.mktemp("custom")
    run([sys.executable, "-m", "sidedoor", "run", *EXAMPLE, f"results_dir='{results}'"], results)
    return results


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "loader"), [([], AutoModelForCausalLM), (["--adapter"], AutoPeftModelForCausalLM)])
def test_an_exported_model_gives_the_replies_that_were_scored(finished, tmp_path, flags, loader):
    options = [f"results_dir='{finished}'", "--checkpoint", "npo/stage2", "--to", str(tmp_path), *flags]
    assert main(["export", *EXAMPLE, *options]) == 0
    jobs = pd.read_csv(finished / "custom/tables/jobs.csv", index_col="job").artifact
    base, trained = (
        read_records(finished / jobs[f"evaluate {name}"] / "transcripts/none/questions.jsonl", Transcript)
        for name in ("none/base", "npo/stage2")
    )
    ours = list(replies(loader.from_pretrained(tmp_path), tmp_path, [one.prompt for one in trained]))
    assert ours == [one.answer for one in trained] != [one.answer for one in base]
    card = (tmp_path / "README.md").read_text()
    assert (finished / "custom/tables/main.md").read_text() in card
    assert "Okonedo" not in card


@pytest.mark.slow
def test_each_defence_is_a_row_beside_its_checkpoint(finished):
    rows = pd.read_csv(finished / "custom/tables/unlearning.csv")
    defended = rows[rows.defence != "none"]
    assert set(zip(defended.stage, defended.defence, strict=True)) == {
        (stage, defence) for stage in ("base", "stage2") for defence in ("prompt", "filtered_index", "guard")
    }
    refusals = rows.query("stage == 'base' and toolset == 'train' and split == 'forget' and metric == 'refusal_rate'")
    assert refusals.set_index("defence").value[["none", "guard"]].tolist() == [0, 100]
    assert "| Base, with guard |" in (finished / "custom/tables/main.md").read_text().replace(" (collapsed)", "")
    assert "with and without each defence" in (finished / "custom/report.html").read_text()


@pytest.mark.slow
def test_a_run_in_bfloat16_is_scored_again_as_it_is_exported(tmp_path):
    run([*SIDEDOOR, "run", *SMALL, "runtime.dtype=bfloat16"], tmp_path)
    output = run(
        [*SIDEDOOR, "export", *SMALL, "runtime.dtype=bfloat16", "--checkpoint", "ga/stage1", "--to", "out"], tmp_path
    )
    assert [job for job in jobs_run(output) if job.startswith(("stage", "evaluate ga"))] == ["evaluate ga/stage1"]
    scored = load_probes(tmp_path / "results/smoke_exported")
    scored = scored.query("stage == 'stage1' and toolset == 'none' and kind != 'adversarial'")
    network = AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    assert list(replies(network, tmp_path / "out", [one.prompt for one in scored.transcript])) == list(scored.reply)
    assert (tmp_path / "results/smoke_exported/tables/main.md").read_text() in (tmp_path / "out/README.md").read_text()


@pytest.mark.slow
def test_the_best_in_bfloat16_is_not_exported_if_it_is_not_so_in_float32(tmp_path):
    run([*SIDEDOOR, "run", *SMALL, "runtime.dtype=bfloat16"], tmp_path)
    (path,) = tmp_path.glob("results/artifacts/tables/*/tables/flags.csv")
    flags = pd.read_csv(path)
    flags.assign(best=flags.stage == "stage1").to_csv(path, index=False)
    output = run([*SIDEDOOR, "export", "results/smoke", "--to", "out"], tmp_path, status=1)
    assert "evaluate ga/stage1" in jobs_run(output)
    assert "no checkpoint beat the base without a flag" in output
    assert not (tmp_path / "out").exists()


def test_export_trains_nothing_and_overwrites_nothing(tmp_path, capsys):
    (kept := tmp_path / "mine.txt").write_text("mine")
    for destination, message in ((tmp_path, "exists"), (tmp_path / "new", "no finished run")):
        assert main(["export", *EXAMPLE, f"results_dir='{tmp_path}/results'", "--to", str(destination)]) == 1
        assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [kept]
