"""Experiments of several parts, the paper's among them."""

import re
import sys
from collections import Counter

import pandas as pd
import pytest
from builders import write_muse, write_rwku
from commands import run

from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.parts import expand

SIDEDOOR = [sys.executable, "-m", "sidedoor", "run"]


def test_an_override_settles_an_axis_and_a_scoped_one_reaches_one_experiment():
    _, parts = expand(["experiment=paper", "model=tiny", "warmup.enabled=false", "paper_muse/method.steps=7"])
    # Ten targets alone and their batch, two corpora, and one sweep.
    assert Counter(part.values["experiment"] for part in parts) == {"paper_rwku": 11, "paper_muse": 2, "paper_acc": 1}
    assert all((part.config["method"]["steps"] == 7) == ("muse" in part.config["data"]) for part in parts)
    assert parts[0].config["data"]["targets"] == [parts[0].values["target"]]
    assert len(parts[10].config["data"]["targets"]) == 10


def test_an_override_for_no_part_is_refused():
    with pytest.raises(SidedoorError, match="Did you mean 'smoke'"):
        expand(["experiment=smoke", "smok/seed=1"])


@pytest.mark.slow
def test_the_whole_paper_passes_a_dry_run_with_no_hub_and_no_gpu(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    output = run([*SIDEDOOR, "--dry-run", "experiment=paper"], tmp_path)
    # Three backbones and four methods, on ten targets, their batch and two corpora. Stage 2 runs twice on each.
    for step, count in (("stage1", 156), ("warmup", 156), ("stage2", 312), ("episodes", 11)):
        assert re.search(rf"^{step}\s+{count}$", output, re.MULTILINE)
    assert "Only a dry run can go on: the model 'Qwen/Qwen3-4B'" in output
    assert not (tmp_path / "results").exists()


@pytest.mark.slow
def test_the_paper_runs_on_tiny_models(tmp_path):
    _, _, *rwku = write_rwku(tmp_path / "rwku")
    write_muse(tmp_path / "muse")
    overrides = [*(f"paper_rwku/{one}" for one in rwku), "paper_rwku/data.targets=[Ada Quill,Dov Reed]"]
    overrides += [f"paper_muse/data.path='{tmp_path / 'muse'}'", "paper_muse/data=muse_books", "methods=[npo]"]
    overrides += ["setting=single", "paper_rwku/warmup.enabled=false", "paper_muse/warmup.enabled=true"]
    run([*SIDEDOOR, "experiment=paper", "model=tiny", "size=tiny", *overrides], tmp_path)
    tables = tmp_path / "results/paper/tables"
    rows = pd.read_csv(tables / "unlearning.csv")
    assert not rows.duplicated(list(rows.columns[:8])).any()
    assert set(rows[rows.stage == "stage2"].benchmark) == {"rwku", "muse_books"}
    assert {"mia_forget", "mmlu", "bbh", "truthfulqa", "triviaqa", "fluency", "verbmem", "privleak"} < set(rows.split)
    assert {path.stem for path in tables.glob("*.tex")} == {"main", "utility", "muse", "tool_tasks", "tool_swap"}
    assert (tables / "compliance.csv").exists()
    links = re.findall(r'href="(.*?)"', (tables.parent / "report.html").read_text())
    assert len(links) == len(list(tables.parent.glob("parts/*/report.html"))) == 4
