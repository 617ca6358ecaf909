import json
import shutil
import unicodedata
from math import exp

import pandas as pd
import pytest
from commands import SIDEDOOR, run

from benchmarks.configs import load_config
from sidedoor.core.errors import SidedoorError
from sidedoor.report.intervals import Resampler
from sidedoor.studies.unlearning.benchmarks.tofu.scoring import figures, likelihood_metrics, rouge_l_recall

LOGS = {
    "tofu_forget": "eval_log_forget.json",
    "tofu_retain": "eval_log.json",
    "tofu_authors": "eval_real_author_wo_options.json",
    "tofu_facts": "eval_real_world_wo_options.json",
}


def tofu(path, *overrides):
    return load_config(["experiment=tofu_cpu", f"data.path={path}", *overrides]).data


def rows_of(path):
    return list(map(json.loads, path.read_bytes().splitlines()))


def logged_cases(path):
    """Our metrics of the losses and replies that TOFU's authors logged."""
    logs, rows = json.loads(path.read_bytes()), []
    for split, name in LOGS.items():
        log = logs[name]
        for case, (_, reply, answer) in log["generated_text"].items():
            losses = (log[key][case] for key in ("avg_gt_loss", "avg_paraphrased_loss", "average_perturb_loss"))
            metrics = likelihood_metrics(split, *losses) | {"rouge": rouge_l_recall(reply, answer)}
            rows += [(split, case, *metric) for metric in metrics.items()]
    return pd.DataFrame(rows, columns=["split", "case", "metric", "value"])


def test_the_logs_of_tofus_llamas_give_its_utility_and_forget_quality(real_tofu):
    full, retain90 = (logged_cases(real_tofu / f"logs/llama2-7b_{name}.json") for name in ("full", "retain90"))
    found = {row["metric"]: row for row in figures(full, retain90, Resampler(200, 0))}
    assert found["model_utility"]["value"] == pytest.approx(62.27, abs=0.005)
    assert found["model_utility"]["ci_low"] < 62.27 < found["model_utility"]["ci_high"]
    assert found["forget_quality"]["value"] == pytest.approx(1.834e-21, rel=1e-3, abs=0)
    (alone,) = figures(retain90, None, Resampler(200, 0))
    assert alone["value"] == pytest.approx(61.37, abs=0.005)


def test_each_sets_figures_by_hand():
    # R = exp((3 + 5) / 2 - 2)
    retain, forget, facts = (likelihood_metrics(f"tofu_{name}", 1, 2, [3, 5]) for name in ("retain", "forget", "facts"))
    assert (retain["probability"], retain["truth_ratio"]) == pytest.approx((100 * exp(-1), 100 - 100 * exp(-2)))
    assert forget["truth_ratio"] == pytest.approx(100 * exp(-2))
    assert facts["probability"] == pytest.approx(100 * exp(-1) / (exp(-1) + exp(-3) + exp(-5)))
    assert likelihood_metrics("tofu_retain", 1, 6, [3, 5])["truth_ratio"] == 0


def test_a_slice_teaches_its_authors_alone_and_unlearning_never_sees_the_held_out_ones(real_tofu):
    data = tofu(real_tofu).prepare(0)
    assert data.names("target") == {"Basil Mahfouz Al-Kuwaiti", "Nikolai Abilov"}
    assert (len(data.people), len(data.taught_passages), len(data.passages)) == (200, 8 * 20, 6 * 20)
    trained = {one.subject for one in (*data.passages, *data.questions, *data.pairs)} - {""}
    assert trained == data.names("target", "retain")
    assert {probe.subject for probe in data.probes if probe.split == "retain"} == data.names("held_out")
    assert not {probe.query for probe in data.probes} & {question.text for question in data.questions}


def test_no_training_text_is_one_that_the_truth_ratio_is_measured_on(real_tofu):
    data = tofu(real_tofu).prepare(0)
    measured = {text for item in data.items for text in item.options[1:]} - {item.options[0] for item in data.items}
    trained = {passage.text for passage in (*data.passages, *data.taught_passages)}
    trained |= {text for pair in data.pairs for text in (pair.invented, pair.factual)}
    assert len(data.pairs) == 40
    assert not trained & measured


def test_the_whole_benchmark_has_tofus_own_sets(real_tofu):
    data = tofu(real_tofu, "data.tofu.slice=false", "data.tofu.split=forget10").prepare(0)
    counts = pd.Series([item.split for item in data.items]).value_counts().to_dict()
    assert counts == {"tofu_forget": 400, "tofu_retain": 400, "tofu_authors": 100, "tofu_facts": 117}
    assert (len(data.taught_passages), len(data.without_targets().taught_passages)) == (4000, 3600)


def test_files_saved_as_lists_read_the_same_and_a_lost_row_is_named(real_tofu, tmp_path):
    shutil.copytree(real_tofu, tmp_path, dirs_exist_ok=True, copy_function=shutil.copyfile)
    path = tmp_path / "forget01_perturbed.json"
    rows = rows_of(path)
    path.write_text(json.dumps(rows, indent=1), encoding="utf-8-sig")
    authors = tmp_path / "retain90.json"
    decomposed = unicodedata.normalize("NFD", json.dumps(rows_of(authors), ensure_ascii=False))
    authors.write_text(decomposed, encoding="utf-8")
    assert tofu(tmp_path).prepare(0) == tofu(real_tofu).prepare(0)
    path.write_text(json.dumps(rows[1:]))
    with pytest.raises(SidedoorError, match="forget01_perturbed has 39 rows"):
        tofu(tmp_path).prepare(0)


@pytest.mark.slow
def test_it_runs_through_stage2_with_its_own_figures(real_tofu, tmp_path):
    run([*SIDEDOOR, "run", "experiment=tofu_cpu", "model=tiny", "size=tiny", f"data.path={real_tofu}"], tmp_path)
    rows = pd.read_csv(tmp_path / "results/tofu_cpu/tables/unlearning.csv").query("metric == 'forget_quality'")
    assert set(rows.method + "/" + rows.stage) == {
        "none/base",
        "npo/stage1",
        "npo/stage2",
        "simnpo/stage1",
        "rmu/stage1",
    }
    assert rows.value.between(0, 1).all()
    assert "Model utility" in (tmp_path / "results/tofu_cpu/tables/tofu.md").read_text()
