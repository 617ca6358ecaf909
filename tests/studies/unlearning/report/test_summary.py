"""Several runs as one table."""

import pandas as pd
import pytest

from sidedoor.core.storage import from_plain, write_records
from sidedoor.studies.unlearning.benchmarks.rwku.benchmark import Rwku
from sidedoor.studies.unlearning.plan.results import layout_of
from sidedoor.studies.unlearning.report.aggregates import CONTRAST_COLUMNS
from sidedoor.studies.unlearning.report.comparison import write_comparison
from sidedoor.studies.unlearning.report.layout import LAYOUT, Layout
from sidedoor.studies.unlearning.report.mean_contrasts import write_mean_contrasts
from sidedoor.studies.unlearning.report.summary import write_summary

# The flags that the first release stored.
FAULTS = {"collapsed": "collapsed", "over_refuses": "over-refuses", "loses_tools": "loses tools"}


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
    table = write_summary(runs, tmp_path)["main"].table
    assert list(table["Forget, agent"]) == ["30.0 ± 10.0", "70.0 (1.0 to 99.0)"]
    assert list(table.Checkpoint) == ["NPO", f"NPO ({FAULTS[fault]})"]
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert list(summary.interval_over) == ["seeds", "cases"]
    # The seeds' means are 20, 30 and 40, and t with two degrees of freedom is 4.303: 4.303 * 10 / sqrt(3) = 24.8.
    assert list(summary.loc[0, ["sd", "ci_low", "ci_high"]]) == pytest.approx([10, 5.16, 54.84], abs=0.01)
    assert list(pd.read_csv(tmp_path / "unlearning.csv").value) == [30]


def test_with_one_seed_the_interval_is_over_targets(tmp_path):
    write_summary([one_run(tmp_path, 10, target="a"), one_run(tmp_path, 20, target="b")], tmp_path)
    (row,) = pd.read_csv(tmp_path / "summary.csv").itertuples()
    assert (row.interval_over, row.ci_high) == ("targets", pytest.approx(15 + 12.706 * 5, abs=0.01))
    assert row.ci_low == 0


def test_a_published_figure_has_a_labelled_row_under_the_measured_one_and_stands_nowhere_else(tmp_path):
    runs = [one_run(tmp_path, 10, seed="0"), one_run(tmp_path, 20, seed="1")]
    for _, folder in runs:
        write_records(folder / LAYOUT, [from_plain(Layout, layout_of(Rwku))])
        rows = pd.read_csv(folder / "unlearning.csv")
        pd.concat([rows, rows.assign(toolset="duckduckgo")]).to_csv(folder / "unlearning.csv", index=False)
    tables = write_summary(runs, tmp_path)
    assert list(tables["main"].table.Checkpoint) == ["NPO"]
    cells = tables["tool_swap"].table[["Checkpoint", "train", "duckduckgo"]].to_numpy().tolist()
    assert cells == [["NPO", "15.0 ± 7.1", "15.0 ± 7.1"], ["NPO, published", "", "68.6"]]


def test_a_sweep_averages_over_seeds_and_leaves_no_figure_of_an_earlier_sweep(tmp_path):
    scores = {("0.1", "0"): 10, ("0.1", "1"): 20, ("1", "0"): 50, ("1", "1"): 50}
    runs = [one_run(tmp_path, value, beta=beta, seed=seed) for (beta, seed), value in scores.items()]
    (figures := tmp_path / "figures").mkdir()
    for name in ("comparison_by_lr.png", "comparison_compliance_by_lr.png"):
        (figures / name).touch()
    write_comparison(runs, ["beta", "seed"], tmp_path)
    assert {path.name for path in figures.iterdir()} == {
        "comparison_by_beta.png",
        "comparison_by_beta.pdf",
        "comparison_compliance_by_lr.png",
    }
    assert "| 0.1 | NPO | 15.0 ± 7.1 |" in (tmp_path / "tables/comparison_mean.md").read_text(encoding="utf-8")
    write_comparison(runs[:2], ["seed"], tmp_path)
    assert [path.name for path in figures.glob("*.pdf")] == ["comparison_by_seed.pdf"]


def test_a_point_that_a_search_visits_twice_is_no_second_sample(tmp_path):
    write_comparison([one_run(tmp_path, 10, beta="1")] * 2, ["beta"], tmp_path)
    (row,) = pd.read_csv(tmp_path / "tables/comparison_mean.csv").itertuples()
    assert (row.interval_over, row.ci_low, row.ci_high) == ("cases", 1, 99)


def contrasted(folder, pairs, **values):
    """`pairs` has each metric's value and reference."""
    (folder := folder / "-".join(values.values())).mkdir()
    rows = [
        ("grpo_gain", "npo", "stage2", "train", "forget", metric, value, base, value - base, -99, 99, None, 10)
        for metric, (value, base) in pairs.items()
    ]
    pd.DataFrame(rows, columns=CONTRAST_COLUMNS).to_csv(folder / "contrasts.csv", index=False)
    return values, folder


def test_paired_differences_are_averaged_over_seeds_and_their_interval_may_pass_zero(tmp_path):
    scores = {"0": (10, 20), "1": (20, 40), "2": (30, 60)}
    runs = [contrasted(tmp_path, {"score": pair, "reward": (1, 0.5)}, seed=seed) for seed, pair in scores.items()]
    runs.append(contrasted(tmp_path, {"score": (5, 0)}, method="full", seed="0"))
    write_mean_contrasts(runs, tmp_path)
    score, reward, other_method = pd.read_csv(tmp_path / "contrasts.csv").itertuples()
    assert (score.value, score.reference, score.difference, score.ratio, score.n) == (20, 40, -20, 0.5, 30)
    # The differences are -10, -20 and -30, so the interval reaches 4.303 * 10 / sqrt(3) = 24.84 to each side.
    assert (score.ci_low, score.ci_high) == pytest.approx((-44.84, 4.84), abs=0.01)
    assert pd.isna([reward.ratio, reward.ci_low, other_method.ratio]).all()
    assert (other_method.method_config, other_method.interval_over, other_method.ci_low) == ("full", "cases", -99)
    assert list(pd.read_csv(tmp_path / "contrast_runs.csv").seed) == [0, 0, 1, 1, 2, 2, 0]


def test_runs_with_nothing_to_compare_give_a_table_with_no_rows(tmp_path):
    write_mean_contrasts([contrasted(tmp_path, {}, seed=seed) for seed in "01"], tmp_path)
    means = pd.read_csv(tmp_path / "contrasts.csv")
    assert means.empty
    assert "difference" in means
