"""Experiments of several parts, the paper's among them."""

import re
import sys
from collections import Counter

import pandas as pd
import pytest
from builders import write_muse, write_rwku
from commands import run

from sidedoor.errors import SidedoorError
from sidedoor.pipeline.parts import expand
from sidedoor.reporting.summary import write_summary

SIDEDOOR = [sys.executable, "-m", "sidedoor", "run"]


def test_an_override_settles_an_axis_and_a_scoped_one_reaches_one_experiment():
    _, parts = expand(["experiment=paper", "model=tiny", "warmup.enabled=false", "paper_muse/method.steps=7"])
    # Ten targets alone and their batch, two corpora, and one sweep.
    assert Counter(part.values["experiment"] for part in parts) == {"paper_rwku": 11, "paper_muse": 2, "paper_acc": 1}
    assert all((part.config.method.steps == 7) == (part.config.data.source == "muse") for part in parts)
    assert parts[0].config.data.targets == [parts[0].values["target"]]
    assert len(parts[10].config.data.targets) == 10


def test_an_override_for_no_part_is_refused():
    with pytest.raises(SidedoorError, match="Did you mean 'smoke'"):
        expand(["experiment=smoke", "smok/seed=1"])


FAULTS = ["collapsed", "over_refuses", "loses_tools"]


def one_run(folder, value, fault=None, **values):
    (folder := folder / "-".join(values.values())).mkdir()
    row = {"benchmark": "rwku", "model": "Qwen/Qwen3-4B", "method": "npo", "stage": "stage1", "mode": "agent"}
    row |= {"toolset": "train", "split": "forget", "metric": "score", "value": value, "ci_low": 1, "ci_high": 99}
    pd.DataFrame([row | {"n": value, "defence": "none"}]).to_csv(folder / "unlearning.csv", index=False)
    flags = {"method": "npo", "stage": "stage1", **{name: name == fault for name in FAULTS}}
    pd.DataFrame([flags]).to_csv(folder / "flags.csv", index=False)
    return values, folder


@pytest.mark.parametrize("fault", FAULTS)
def test_targets_are_averaged_within_a_seed_and_the_interval_is_students_over_seeds(tmp_path, fault):
    scores = {("0", "a"): 10, ("0", "b"): 30, ("1", "a"): 20, ("1", "b"): 40, ("2", "a"): 30, ("2", "b"): 50}
    runs = [one_run(tmp_path, value, setting="single", seed=s, target=t) for (s, t), value in scores.items()]
    runs.append(one_run(tmp_path, 70, fault=fault, setting="batch", seed="0"))
    table, _ = write_summary(runs, [], tmp_path)["main"]
    # The seeds' means are 20, 30 and 40, and t with two degrees of freedom is 4.303: 4.303 * 10 / sqrt(3) = 24.8.
    assert list(table["Forget, agent"]) == ["30.0 (5.2 to 54.8), published 68.6", "70.0 (1.0 to 99.0), published 68.6"]
    assert list(table.Checkpoint) == ["NPO", "NPO (collapsed, over-refuses or loses tools)"]
    assert list(pd.read_csv(tmp_path / "summary.csv").interval_over) == ["seeds", "cases"]
    assert list(pd.read_csv(tmp_path / "unlearning.csv").value) == [30]


def test_with_one_seed_the_interval_is_over_targets(tmp_path):
    write_summary([one_run(tmp_path, 10, target="a"), one_run(tmp_path, 20, target="b")], [], tmp_path)
    (row,) = pd.read_csv(tmp_path / "summary.csv").itertuples()
    assert (row.interval_over, row.ci_high) == ("targets", pytest.approx(15 + 12.706 * 5, abs=0.01))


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
