"""What MLflow shows while a run goes on, after it fails, and of a user's documents."""

import os
import signal
import subprocess

import pytest
from commands import SIDEDOOR, SMALL, run, wait_until
from mlflow import MlflowClient

from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

pytestmark = pytest.mark.slow

EXAMPLE = ["data=custom", f"data.path='{WORKFLOW_ROOT}/examples/deletion_request'", "data.targets=[Ines Okonedo]"]
FAILING = """
from sidedoor.studies.unlearning.methods.base import Method

class Failing(Method):
    def forget_term(self, material):
        raise ValueError(material.data.names("target"))
"""


@pytest.fixture
def store(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address := f"sqlite:///{tmp_path}/elsewhere/runs.db")
    client = MlflowClient(address)
    client.create_experiment("smoke", (tmp_path / "elsewhere/files").as_uri())
    return client


@pytest.fixture
def failing(tmp_path):
    (tmp_path / "mine/stage1").mkdir(parents=True)
    (tmp_path / "mine/failing.py").write_text(FAILING)
    (tmp_path / "mine/stage1/failing.yaml").write_text("defaults: [_shared, _self_]\n_target_: failing.Failing\n")
    return ["--config-dir", "mine", "methods=[failing]"]


def by_name(client):
    return {one.info.run_name: one for one in reversed(client.search_runs(["1"]))}


def test_a_curve_grows_while_training_goes_on_in_the_store_that_the_environment_names(store, tmp_path):
    command = [*SIDEDOOR, "run", *SMALL, "method.steps=20000", "method.lr=1e-6"]
    process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True)
    try:
        wait_until(
            lambda: "stage1 ga" in (runs := by_name(store)) and "loss" in runs["stage1 ga"].data.metrics, process
        )
        runs = by_name(store)
        seen = len(store.get_metric_history(training := runs["stage1 ga"].info.run_id, "loss"))
        wait_until(lambda: len(store.get_metric_history(training, "loss")) > seen, process)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert [runs[name].info.status for name in ("smoke", "stage1 ga", "prepare")] == ["RUNNING", "RUNNING", "FINISHED"]
    assert not (tmp_path / "results/mlflow.db").exists()


def test_a_failed_job_is_a_failed_run_with_its_log(store, failing, tmp_path):
    run([*SIDEDOOR, "run", *SMALL, *failing], tmp_path, status=1)
    runs = by_name(store)
    assert [runs[name].info.status for name in ("smoke", "stage1 failing")] == ["FAILED", "FAILED"]
    log = tmp_path / "elsewhere/files" / runs["stage1 failing"].info.run_id / "artifacts/log.txt"
    assert "Maren Voskell" in log.read_text()


def test_no_text_of_a_users_documents_is_logged_unless_they_ask(store, failing, tmp_path):
    def logged():
        return b"".join(file.read_bytes() for file in (tmp_path / "elsewhere").rglob("*") if file.is_file())

    command = [*SIDEDOOR, "run", *SMALL, *EXAMPLE]
    run([*command, *failing], tmp_path, status=1)
    assert b"in forget_term" in logged()
    run(command, tmp_path)
    assert "ga/stage1/agent/train/forget/leak_any" in by_name(store)["smoke"].data.metrics
    assert not [word for word in (b"Okonedo", b"Saltmere", b"deletion_request") if word in logged()]
    run([*command, "tracking.user_text=true"], tmp_path)
    assert b"Okonedo" in logged()


def test_a_store_that_cannot_be_reached_stops_the_run_before_any_job(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "nonesuch://me:hush@store")
    output = run([*SIDEDOOR, "run", *SMALL], tmp_path, status=1)
    assert "MLflow could not log to the store in $MLFLOW_TRACKING_URI" in output
    assert "hush" not in output
    assert "== " not in output
