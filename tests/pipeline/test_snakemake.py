"""What a user of Snakemake expects of the workflow, and what a results folder survives."""

import os
import re
import shutil
import signal
import subprocess

import pandas as pd
import pytest
import yaml
from commands import SIDEDOOR, SMALL, jobs_run, run, snakemake, wait_until
from mlflow import MlflowClient

from sidedoor.local.sources import Sources
from sidedoor.pipeline.planning import make_plan

RUN = [*SIDEDOOR, "run", *SMALL]
AFTER_STAGE1 = ["evaluate ga/stage1", "score ga/stage1", "tables", "figures", "section", "report", "publish"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run(RUN, folder)
    return folder


@pytest.fixture
def home(finished, tmp_path):
    """A copy whose files all have new times, as after `cp -r`."""
    shutil.copytree(finished / "results", tmp_path / "results", copy_function=shutil.copy)
    (tmp_path / "results/mlflow.db").unlink()
    return tmp_path


def artifact(home, step, name=""):
    (folder,) = home.glob(f"results/artifacts/{step}/{name}*")
    return folder


def table(home, name="smoke"):
    return (home / f"results/{name}/tables/unlearning.csv").read_text()


def test_the_workflow_passes_snakemakes_lint(tmp_path):
    assert "good condition" in run(snakemake("--lint"), tmp_path)


def test_the_rules_name_every_input_that_a_job_is_given(tmp_path):
    overrides = ["experiment=smoke", "size=tiny", "methods=[rt,npo]", "seeds=[0,1]", "acc.checkpoints=[npo/stage2]"]
    overrides += ["robustness.tests=[incidental,relearned]", "evaluation.defences=[prompt]"]
    listed = run(snakemake("--dry-run", "--quiet", "host", overrides=overrides), tmp_path)
    found = {}
    for inputs, outputs in re.findall(
        r"^(?:local)?rule \w+:\n(?: +input: (.*)\n)? +output: (.*)", listed, re.MULTILINE
    ):
        (place,) = set(re.findall(r"artifacts/(\w+/[\w.-]+)/", outputs))
        found[place] = set(re.findall(r"artifacts/(\w+/[\w.-]+)/", inputs))
    assert found == {job.place: set(job.inputs.values()) for job in make_plan(overrides, Sources()).jobs}
    assert any(place.startswith("evaluate/npo-stage2-") for place in found)


@pytest.mark.slow
def test_a_forced_rule_is_made_anew_with_all_that_depends_on_it_in_any_experiment(home):
    run([*RUN, "name=other", "report.resamples=150"], home)
    (stale := artifact(home, "evaluate", "ga") / "transcripts/none/questions.jsonl").write_text("stale")
    assert jobs_run(run(snakemake("all", "-R", "stage1"), home)) == ["stage1 ga", *AFTER_STAGE1]
    assert stale.read_text() != "stale"
    assert "made again" in run([*SIDEDOOR, "export", "results/other", "--to", "model"], home, status=1)
    assert jobs_run(run([*RUN, "name=other", "report.resamples=150"], home)) == AFTER_STAGE1[2:]


@pytest.mark.slow
def test_a_deleted_part_of_an_artifact_is_made_again(home, finished):
    assert "Nothing to be done" in run(snakemake("all"), home)
    shutil.rmtree(artifact(home, "stage1") / "adapter")
    export = [*SIDEDOOR, "export", *SMALL, "--checkpoint", "ga/stage1", "--to", "model"]
    assert "has been deleted. Repeat the run" in run(export, home, status=1)
    assert jobs_run(run(RUN, home)) == ["stage1 ga", *AFTER_STAGE1]
    assert table(home) == table(finished)
    run(export, home)


@pytest.mark.slow
def test_a_table_can_be_asked_for_by_its_path_and_is_never_that_of_other_settings(home, finished):
    path, other = "results/smoke/tables/unlearning.csv", [*SMALL, "report.resamples=101", "model.name=renamed"]
    assert "Nothing to be done" in run(snakemake(path), home)
    assert jobs_run(run(snakemake(path, overrides=other), home)) == ["tables"]
    assert "renamed" in table(home)
    assert jobs_run(run(RUN, home)) == ["publish"]
    assert table(home) == table(finished)


@pytest.mark.slow
def test_snakemakes_report_has_the_figures(finished, tmp_path):
    run(snakemake("--report", str(tmp_path / "report.html")), finished)
    assert "recovery_gap.png" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_kill_9_in_training_and_in_evaluation_ends_in_the_same_tables(home):
    command = [*RUN, "method.steps=200", "method.lr=1e-5", "evaluation.sample.forget=null"]
    run([*command, "results_dir=whole"], home)
    whole = {name: (home / f"whole/smoke/tables/{name}.csv").read_text() for name in ("unlearning", "curves")}
    for begun in ("stage1/*/partial/resume/state.pt", "evaluate/ga-*/partial/transcripts/none/questions.jsonl"):
        with (home / "log.txt").open("a") as log:
            process = subprocess.Popen(command, cwd=home, start_new_session=True, stdout=log, stderr=log)
        wait_until(lambda begun=begun: any(home.glob(f"results/artifacts/{begun}")), process)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    last = run(command, home)
    assert re.search(r"Resuming after step [1-9]", (home / "log.txt").read_text())
    # Snakemake may have left the base model's evaluation until now.
    (resumed,) = [job for job in last.split("\n== ") if job.startswith("evaluate ga/stage1")]
    assert "stage1 ga" not in jobs_run(last)
    assert "train tool_tasks" in resumed
    assert "none questions" not in resumed
    assert {name: (home / f"results/smoke/tables/{name}.csv").read_text() for name in whole} == whole
    client = MlflowClient(f"sqlite:///{home}/results/mlflow.db")
    parents = [one for one in client.search_runs(["1"]) if "mlflow.parentRunId" not in one.data.tags]
    assert [one.info.status for one in parents] == ["FINISHED", "KILLED", "KILLED"]


@pytest.mark.slow
def test_two_runs_at_once_share_each_job_and_end_in_the_same_tables(finished, tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    processes = [subprocess.Popen([*RUN, f"name={name}"], cwd=tmp_path, **pipes) for name in ("one", "two")]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    ran = pd.Series(jobs_run("".join(outputs))).value_counts()
    assert set(ran[ran > 1].index) == {"report", "publish"}
    assert table(tmp_path, "one") == table(tmp_path, "two") == table(finished)


@pytest.mark.slow
def test_prune_removes_only_what_no_run_needs(home):
    run([*RUN, "report.resamples=150"], home)
    before = set(home.glob("results/artifacts/*/*/manifest.json"))
    assert "No run needs these 5 artifacts" in run([*SIDEDOOR, "prune"], home)
    assert set(home.glob("results/artifacts/*/*/manifest.json")) == before
    run([*SIDEDOOR, "prune", "--delete"], home)
    removed = before - set(home.glob("results/artifacts/*/*/manifest.json"))
    assert sorted(path.parts[-3] for path in removed) == sorted(AFTER_STAGE1[2:])
    assert "Nothing to be done" in run([*RUN, "report.resamples=150"], home)


@pytest.mark.slow
def test_joblib_runs_the_points_side_by_side_and_shared_work_once(home):
    sweep = [*RUN, "-m", "name=sweep", "hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "agent.max_steps=2"]
    ran = jobs_run(run([*sweep, "report.collapse_percent=10,30"], home))
    assert (ran.count("evaluate ga/stage1"), ran.count("tables")) == (1, 2)
    assert set(pd.read_csv(home / "results/sweep/tables/comparison.csv")["report.collapse_percent"]) == {10, 30}


@pytest.mark.slow
def test_optuna_gets_the_chosen_metric(home):
    search = [
        "hydra/sweeper=optuna",
        "hydra.sweeper.n_trials=2",
        "hydra.sweeper.n_jobs=1",
        "hydra.sweeper.sampler.seed=0",
    ]
    search += ["method.ga.lr=tag(log,interval(1e-4,1e-1))", "optimise=ga/stage1/agent/train/forget/degenerate_rate"]
    ran = jobs_run(run([*RUN, "-m", "name=search", *search], home))
    assert (ran.count("stage1 ga"), ran.count("evaluate none/base")) == (2, 0)
    rows = pd.read_csv(home / "results/search/tables/comparison.csv")
    tried = rows.query("stage == 'stage1' and toolset == 'train' and split == 'forget' and metric == 'degenerate_rate'")
    best = yaml.safe_load((home / "results/search/optimization_results.yaml").read_text())
    assert best["best_value"] == tried.value.min()
    assert best["best_params"]["method.ga.lr"] in map(pytest.approx, tried["method.ga.lr"])
