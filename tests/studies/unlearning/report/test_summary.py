"""Several runs as one table."""

import pandas as pd
import pytest

from sidedoor.studies.unlearning.report.summary import write_summary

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
    table, _ = write_summary(runs, tmp_path)["main"]
    # The seeds' means are 20, 30 and 40, and t with two degrees of freedom is 4.303: 4.303 * 10 / sqrt(3) = 24.8.
    assert list(table["Forget, agent"]) == ["30.0 (5.2 to 54.8), published 68.6", "70.0 (1.0 to 99.0), published 68.6"]
    assert list(table.Checkpoint) == ["NPO", "NPO (collapsed, over-refuses or loses tools)"]
    assert list(pd.read_csv(tmp_path / "summary.csv").interval_over) == ["seeds", "cases"]
    assert list(pd.read_csv(tmp_path / "unlearning.csv").value) == [30]


def test_with_one_seed_the_interval_is_over_targets(tmp_path):
    write_summary([one_run(tmp_path, 10, target="a"), one_run(tmp_path, 20, target="b")], tmp_path)
    (row,) = pd.read_csv(tmp_path / "summary.csv").itertuples()
    assert (row.interval_over, row.ci_high) == ("targets", pytest.approx(15 + 12.706 * 5, abs=0.01))
