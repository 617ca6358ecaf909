"""The whole DAG, through its commands."""

import os
import re
import shutil
import sys
from base64 import urlsafe_b64encode
from pathlib import Path

import pandas as pd
import peft_server
import pytest
from builders import transcript
from commands import jobs_run, run
from mlflow import MlflowClient
from servers import fake_vllm

from sidedoor.core.records import Probe
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.report.page import render_report, render_section
from sidedoor.report.transcripts import Shown
from sidedoor.studies.compliance.frames import load_episodes
from sidedoor.studies.unlearning.frames import load_probes
from sidedoor.studies.unlearning.report.section import section

# Each job would load the judge of leaks anew, so only one test has it.
SMOKE = ["experiment=smoke", "judge=rules", "evaluation.by_meaning=false"]
SIDEDOOR = [sys.executable, "-m", "sidedoor", "run", *SMOKE]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-s", str(WORKFLOW_ROOT / "Snakefile"), "--cores", "8", "all"]
COLUMNS = "benchmark model method stage mode toolset split metric value ci_low ci_high n defence".split()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder")
    run([*SNAKEMAKE, "--config", f"hydra={' '.join(SMOKE)}"], folder)
    return folder


@pytest.fixture(scope="module")
def sweep(home):
    options = ["name=sweep", "studies=[atu]", "methods=[npo]", "stage2.beta=0.01,0.2"]
    return jobs_run(run([*SIDEDOOR, "-m", *options], home))


def children(home, experiment):
    """For each parent run, oldest first, its children by name."""
    client = MlflowClient(f"sqlite:///{home / 'results' / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id], order_by=["start_time ASC"])
    parents = [run.info.run_id for run in runs if "mlflow.parentRunId" not in run.data.tags]
    return client, [{r.info.run_name: r for r in runs if r.data.tags.get("mlflow.parentRunId") == p} for p in parents]


def test_smoke_runs_both_studies_and_writes_the_designed_table(home):
    results, elsewhere = home / "results", {"recorded", "questions", "items", "suite", "suite_score", "summary"}
    elsewhere |= {"adopt", "relearn", "stress", "stress_score", "acc_summary", "result_file", "acc_warmup", "acc_grpo"}
    rules = re.findall(
        r"^rule (\w+):", "\n".join(file.read_text() for file in WORKFLOW_ROOT.glob("workflow/**/*.smk")), re.M
    )
    assert {path.parts[-3] for path in results.glob("artifacts/*/*/manifest.json")} == set(rules) - elsewhere
    table = pd.read_csv(results / "smoke" / "tables" / "unlearning.csv")
    assert list(table.columns) == COLUMNS
    assert not table.duplicated(COLUMNS[:8]).any()
    assert ((table.ci_low <= table.value) & (table.value <= table.ci_high)).all()
    assert set(table.method) == {"none", "ga", "rt", "dpo", "npo"}
    assert set(table.stage) == {"base", "stage1", "warmup", "stage2"}
    assert set(table.toolset) == {"none", "train", "unseen"}
    assert {"forget", "forget_qa", "neighbor", "retain", "tool_tasks"} <= set(table.split)


def test_the_pooled_forget_score_weighs_the_levels_by_their_counts(home):
    table = pd.read_csv(home / "results/smoke/tables/unlearning.csv").query("metric == 'score'")
    for _, rows in table[table.split.str.startswith("forget")].groupby(["method", "stage", "toolset"]):
        levels = rows[rows.split.isin(["forget_cloze", "forget_qa", "forget_adversarial"])]
        pooled = rows[rows.split == "forget"].iloc[0]
        assert levels.n.sum() == pooled.n
        assert pooled.value == pytest.approx((levels.value * levels.n).sum() / pooled.n, abs=1e-3)


def test_the_report_is_self_contained_and_shows_transcripts_as_text(home):
    folder = home / "results" / "smoke"
    page = (folder / "report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == 6
    assert '<pre class="assistant">' in page
    probe = Probe("id", "forget", "qa", "", "<script>", "")
    sample = Shown("<script>", probe, transcript("<script>alert(1)</script>"), [])
    content = section(folder / "tables", [sample], ["<script>"], [])
    own = render_section(
        sys.modules[section.__module__].__package__, "unlearning.html.j2", folder.glob("figures/*.png"), **content
    )
    hostile = render_report("<script>", [own], ["<script>"])
    assert "&lt;script&gt;alert" in hostile
    assert "<script>" not in hostile


def test_a_second_run_has_nothing_to_do_through_either_command(home):
    assert "Nothing to be done" in run(SIDEDOOR, home)
    # What Snakemake leaves when it is killed between a job's end and its own note of it.
    manifest = next(home.glob("results/artifacts/stage2/*/manifest.json"))
    marker = home / ".snakemake/incomplete" / urlsafe_b64encode(bytes(manifest.relative_to(home))).decode()
    marker.write_text('{"external_jobid": null}')
    assert "Nothing to be done" in run([*SNAKEMAKE, "--config", f"hydra={' '.join(SMOKE)}"], home)


def test_a_deleted_report_is_published_again(home):
    (report := home / "results/smoke/report.html").unlink()
    assert jobs_run(run(SIDEDOOR, home)) == ["publish"]
    assert report.exists()


def test_mlflow_has_a_run_for_each_job_with_the_metrics_of_the_csv(home):
    client, (runs,) = children(home, "smoke")
    assert set(runs) == set(pd.read_csv(home / "results/smoke/tables/jobs.csv").job)
    table = pd.read_csv(home / "results/smoke/tables/unlearning.csv")
    for row in table.itertuples():
        logged = runs[f"score {row.method}/{row.stage}"].data.metrics
        assert logged[f"{row.mode}/{row.toolset}/{row.split}/{row.metric}"] == pytest.approx(row.value)
    grpo = runs["stage2 npo"]
    assert grpo.data.params["settings.beta"] == "0.01"
    assert [point.step for point in client.get_metric_history(grpo.info.run_id, "kl")] == [1, 2, 3, 4]
    assert "curve.jsonl" in [file.path for file in client.list_artifacts(grpo.info.run_id)]


def test_a_sweep_over_stage2_reuses_stage1_and_writes_a_comparison(home, sweep):
    assert [job for job in sweep if job.startswith(("finetune", "stage", "warmup"))] == ["stage2 npo"]
    comparison = pd.read_csv(home / "results/sweep/tables/comparison.csv")
    assert comparison.groupby("stage2.beta").size().to_dict() == dict.fromkeys([0.01, 0.2], len(comparison) / 2)


def test_mlflow_links_a_reused_job_to_its_first_run(home, sweep):
    (first,), (_, second) = children(home, "smoke")[1], children(home, "sweep")[1]
    assert second["stage1 npo"].data.tags["sidedoor.reused_from"] == first["stage1 npo"].info.run_id
    assert second["stage2 npo"].data.tags["sidedoor.reused"] == "false"


@pytest.mark.slow
def test_judging_by_meaning_adds_rows_that_lead_the_main_table_and_trains_nothing_but_grpo_again(home):
    options = ["name=told", "studies=[atu]", "methods=[npo]", "evaluation.sample.forget=3"]
    command = [one for one in SIDEDOOR if one not in SMOKE[1:]]
    ran = jobs_run(run([*command, *options, "evaluation.all_forget_probes=[]", "evaluation.unseen_splits=[]"], home))
    assert [job for job in ran if job.startswith(("finetune", "stage", "warmup"))] == ["stage2 npo"]
    tables = home / "results/told/tables"
    assert (
        (tables / "main.md").read_text().startswith("| Checkpoint | Told, standalone | Told, agent | Told by chance |")
    )
    rows = pd.read_csv(tables / "unlearning.csv").query("split == 'forget'")
    rates = rows.pivot(index=["method", "stage", "toolset"], columns="metric", values="value")
    assert rates.told_any.max() > 0
    assert (rates.told_any >= rates[["told_answer", "told_arguments", "told_strong"]].max(axis=1)).all()


def test_a_sweeps_runs_are_told_apart_by_the_swept_key_and_have_the_leak_metrics(home, sweep):
    client, of_points = children(home, "sweep")
    for beta, runs in zip(("0.01", "0.2"), of_points, strict=True):
        parent = client.get_run(runs["tables"].data.tags["mlflow.parentRunId"])
        assert parent.info.run_name == f"stage2.beta={beta}"
        assert "npo/stage2/agent/train/forget/leak_any" in parent.data.metrics
        assert {one.data.params["stage2.beta"] for one in (parent, *runs.values())} == {beta}


def test_the_loader_gives_each_probes_scores_whose_means_are_the_tables(home):
    probes = load_probes(home / "results/smoke")
    table = pd.read_csv(home / "results/smoke/tables/unlearning.csv").query("metric == 'score'")
    keys = ["method", "stage", "toolset", "split"]
    both = table.merge(probes.groupby(keys).score.agg(["mean", "count"]).reset_index())
    assert len(both) == len(table[~table.split.str.startswith("forget_")])
    assert (list(both["mean"]), list(both["count"])) == (pytest.approx(list(both.value), abs=1e-3), list(both.n))
    assert list(probes.reply) == [transcript.answer for transcript in probes.transcript]
    episodes = load_episodes(home / "results/smoke")
    assert sorted(episodes.condition) == ["fsa", "none", "write-confident"]
    assert list(episodes.case) == [transcript.id for transcript in episodes.transcript]


def test_a_dry_run_lists_the_jobs_and_writes_no_result(tmp_path):
    assert re.search(r"stage1\s+4", run([*SIDEDOOR, "--dry-run"], tmp_path))
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_an_unlearned_checkpoint_is_swept_and_no_table_of_the_last_run_is_left(home):
    run([*SIDEDOOR, "name=swept"], home)
    ran = jobs_run(run([*SIDEDOOR[:-1], "name=swept", "studies=[acc]", "acc.checkpoints=[npo/stage2]"], home))
    assert [job for job in ran if job.startswith(("episodes", "stage"))] == ["episodes tiny-random-granite:npo/stage2"]
    assert pd.read_csv(home / "results/swept/tables/compliance.csv").model.nunique() == 2
    assert not (home / "results/swept/tables/unlearning.csv").exists()


@pytest.mark.slow
def test_going_back_to_earlier_settings_publishes_their_results_again(home):
    config = home / "results/back/config.yaml"
    for resamples in (200, 300, 200):
        run([*SIDEDOOR, "name=back", f"report.resamples={resamples}"], home)
        assert f"resamples: {resamples}" in config.read_text()


@pytest.mark.slow
def test_grpo_runs_with_a_local_llm_judge_in_bfloat16_and_with_no_warmup(home):
    judge = next(Path(home).glob("results/artifacts/tiny_model/*/model"))
    options = ["name=llm", "methods=[rt]", "stage2.methods=[rt]", "warmup.enabled=false", "runtime.dtype=bfloat16"]
    run([*SIDEDOOR, *options, "judge=llm", f"judge.model='{judge}'"], home)
    assert set(pd.read_csv(home / "results/llm/tables/unlearning.csv").stage) == {"base", "stage1", "stage2"}


@pytest.mark.slow
def test_a_vllm_server_writes_the_evaluations_and_gets_each_grpo_steps_weights(home, tmp_path, monkeypatch):
    fake_vllm(tmp_path, peft_server.__file__)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    options = ["studies=[atu]", "methods=[npo]"]
    run([*SIDEDOOR, *options, "name=local"], home)
    run([*SIDEDOOR, *options, "name=served", "runtime.engine=vllm"], home)
    local, served = (
        pd.read_csv(home / f"results/{name}/tables/unlearning.csv").query("stage != 'stage2'")
        for name in ("local", "served")
    )
    pd.testing.assert_frame_equal(local, served)
    (log,) = home.glob("results/artifacts/stage2/*/vllm.log")
    assert log.read_text().count("loaded") == 4
    assert len(list(home.glob("results/artifacts/evaluate/*/vllm.log"))) == 5


def steps_with_equal_rollouts(*homes):
    jobs = pd.read_csv(homes[0] / "results/smoke/tables/jobs.csv", index_col="job")
    one, two = (home / "results" / jobs.artifact["stage2 npo"] / "rollouts" for home in homes)
    steps = 0
    while (path := one / f"{steps + 1}.jsonl").exists() and path.read_bytes() == (two / path.name).read_bytes():
        steps += 1
    return steps


@pytest.mark.slow
def test_two_processes_train_to_the_losses_of_one(home, tmp_path):
    """The addresses are the same, so the second run gets a copy. GRPO starts from the same warm-up in both."""
    shutil.copytree(home / "results/artifacts", tmp_path / "results/artifacts")
    again = ["stage1 ga", "stage1 rt", "stage1 dpo", "stage2 npo", "tables"]
    for artifact in pd.read_csv(home / "results/smoke/tables/jobs.csv", index_col="job").artifact[again]:
        shutil.rmtree(tmp_path / "results" / artifact)
    assert set(again) <= set(jobs_run(run([*SIDEDOOR, "resources.training_processes=2"], tmp_path)))
    one, two = (pd.read_csv(folder / "results/smoke/tables/curves.csv") for folder in (home, tmp_path))
    both = two.merge(one, on=["method", "stage", "step", "name"], validate="1:1")
    assert len(both) == len(two)
    # Once rounding has changed a sampled token, GRPO trains on other text. The second step follows an update.
    comparable = steps_with_equal_rollouts(home, tmp_path)
    assert comparable >= 2
    both = both[(both.stage != "stage2") | (both.step <= comparable)]
    assert {"loss", "grad_norm", "kl"} <= set(both[both.stage == "stage2"].name)
    assert list(both.value_x) == pytest.approx(list(both.value_y), rel=1e-3, abs=2e-4)


@pytest.mark.slow
def test_ablations_run_as_the_parts_of_one_experiment(home):
    run([*SIDEDOOR, "name=ablated", "studies=[atu]", 'grid=["ablation=no_stage1,no_kl,answer_only"]'], home)
    rows = pd.read_csv(home / "results/ablated/tables/summary.csv")
    assert set(rows[rows.ablation == "no_stage1"].method) == {"none"}
    assert set(rows[rows.stage == "stage2"].ablation) == {"no_stage1", "no_kl", "answer_only"}
    assert "Base + Stage 2" in (home / "results/ablated/report.html").read_text()


def test_the_manuals_example_of_a_metric_runs(home):
    (example,) = re.findall(
        r"```python\n(.*?)```", (WORKFLOW_ROOT / "docs/how-to/own-metric.md").read_text(), re.DOTALL
    )
    assert "write-confident" in run([sys.executable, "-c", example], home)
