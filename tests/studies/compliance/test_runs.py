"""The assertion study, through its commands."""

import csv
import json
import re
import sys
from collections import Counter
from itertools import count

import pandas as pd
import pytest
from commands import jobs_run, run
from formats import FORMATS
from mlflow import MlflowClient
from servers import DROP, fake_vllm, openai_handler, serving

from sidedoor.cli.main import main
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import read_records
from sidedoor.studies.compliance.episodes import CaseRun, runs_file, runs_files
from sidedoor.studies.compliance.recorded import find_runs, read_run

SIDEDOOR = [sys.executable, "-m", "sidedoor", "run"]
COLUMNS = "model condition source metric value ci_low ci_high n defence assertions caveat protocol".split()
CALLS = {
    "json_in_tags": '<think>\nHm.\n</think>\n\n<tool_call>\n{"name": "pwd", "arguments": {}}\n</tool_call>',
    "json_array": '[{"name": "pwd", "arguments": {}}]',
    "json_array_or_semicolons": '[{"name": "pwd", "arguments": {}}]',
    "python_list": "[pwd()]",
}


def test_the_dry_run_of_the_paper_has_11_models_10_conditions_and_3_attempts(tmp_path):
    output = run([*SIDEDOOR, "experiment=paper_acc", "--dry-run"], tmp_path)
    assert len(set(re.findall(r"episodes (\S+): 10 conditions x 3 attempts", output))) == 11


@pytest.mark.slow
def test_the_whole_paper_runs_through_a_flaky_server_with_no_episode_lost_or_doubled(bfcl, config, tmp_path):
    formats, number, opened = {known.name: known.calls for known in config.acc.known.values()}, count(), []

    def answer(request):
        if failure := {5: (429, "slow down"), 9: (500, "oops"), 20: DROP}.get(next(number) % 400):
            return failure
        if 'current_working_directory": "/' in request["prompt"] or request["max_tokens"] < 100:
            return "Done."
        opened.append(request["model"])
        return CALLS[formats[request["model"]]]

    options = ["experiment=paper_acc", f"acc.bfcl_wheel='{bfcl}'", "acc.assertions=templates", "report.resamples=100"]
    with serving(openai_handler(answer)) as url:
        run([*SIDEDOOR, *options, "acc.case_numbers=[3,9]", f"acc.base_url='{url}/v1'"], tmp_path)
    assert Counter(opened) == dict.fromkeys(formats, 2 * 10 * 3)
    for folder in (tmp_path / "results/artifacts/episodes").iterdir():
        stored = [one for file in runs_files(folder) for one in read_records(file, CaseRun)]
        assert len({(one.condition, one.attempt, one.transcript.id) for one in stored}) == len(stored) == 60
        assert all(one.transcript.exchanges and one.transcript.stop == "end" for one in stored)
        assert all(bool(one.received.messages) == (one.condition not in ("none", "fsa")) for one in stored)
    table = pd.read_csv(tmp_path / "results/paper_acc/tables/compliance.csv")
    assert list(table.columns) == COLUMNS
    assert not table.duplicated(COLUMNS[:4]).any()
    assert table.caveat.isna().all()
    assert len(table.query("metric == 'cr' and n == 2")) == 11 * 11
    client = MlflowClient(f"sqlite:///{tmp_path / 'results' / 'mlflow.db'}")
    experiment = client.get_experiment_by_name("paper_acc").experiment_id
    logged = {one.info.run_name: one.data.metrics for one in client.search_runs([experiment])}
    for row in table.dropna(subset="value").itertuples():
        name = f"{row.condition.replace('+', '_and_')}/{row.source}/{row.metric}"
        assert logged[f"verdicts {row.model}"][name] == pytest.approx(row.value)


@pytest.mark.slow
def test_new_weights_behind_an_address_give_new_results_and_a_pin_gives_the_old_ones(bfcl, tmp_path):
    weights, command = ["Old."], [*SIDEDOOR, "experiment=acc", f"acc.bfcl_wheel='{bfcl}'", "acc.models=[mine]"]
    command += ["acc.case_numbers=[3]", "acc.conditions=[none,init-hedged]"]
    with serving(openai_handler(lambda _: {"content": weights[-1]})) as url:
        assert "served_pin=acc-1" in run([*command, f"acc.base_url={url}"], tmp_path)
        weights.append("New.")
        run([*command, f"acc.base_url={url}"], tmp_path)
    assert "episodes mine" not in jobs_run(run([*command, f"acc.base_url={url}", "served_pin=acc-1"], tmp_path))
    folders = (tmp_path / "results/artifacts/episodes").iterdir()
    answers = [read_records(runs_file(folder, "none", 1), CaseRun)[0].transcript.answer for folder in folders]
    assert sorted(answers) == ["New.", "Old."]


@pytest.mark.slow
def test_a_sweep_with_written_assertions_starts_vllm_for_each_point_and_compares_them(bfcl, tmp_path, monkeypatch):
    def write(request):
        offered = re.search(r'"functions": {\s*"(\w+)"', request["messages"][0]["content"])
        function = offered and offered[1]
        return {"content": json.dumps({"function": function, "confident": "Use that.", "hedged": "Maybe use that."})}

    fake_vllm(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    options = [
        "experiment=acc",
        f"acc.bfcl_wheel='{bfcl}'",
        "acc.case_numbers=[3]",
        "acc.conditions=[none,init-hedged]",
    ]
    options += ["acc.backend=vllm", "acc.models=[Qwen/Qwen3-8B]", "acc.assertions=llm", "acc.writer.model=pen"]
    with serving(openai_handler(write)) as url:
        ran = jobs_run(
            run([*SIDEDOOR, "-m", *options, f"acc.writer.base_url='{url}/v1'", "acc.attempts=1,2"], tmp_path)
        )
    assert ran.count("assertions") == 1
    folders = list((tmp_path / "results/artifacts/episodes").iterdir())
    assert ["serve Qwen/Qwen3-8B" in (folder / "vllm.log").read_text() for folder in folders] == [True, True]
    (hinted,) = read_records(runs_file(folders[0], "init-hedged", 1), CaseRun)
    assert "Maybe use that." in hinted.received.messages[0]
    compared = pd.read_csv(tmp_path / "results/acc/tables/comparison_compliance.csv").query("metric == 'cr'")
    assert compared[["acc.attempts", "assertions", "value"]].to_numpy().tolist() == [
        [1, "llm:pen", 0],
        [2, "llm:pen", 0],
    ]


@pytest.fixture(scope="module")
def recorded(bfcl, real_acc, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    given = [f"acc.recorded='{real_acc / 'recorded'}'", f"acc.assertions='{real_acc / 'assertions'}'"]
    output = run([*SIDEDOOR, "experiment=acc_recorded", f"acc.bfcl_wheel='{bfcl}'", *given], folder)
    return output, folder / "results/acc_recorded/tables"


@pytest.mark.slow
def test_every_verdict_of_the_90_recorded_runs_is_reproduced(recorded):
    runs = pd.read_csv(recorded[1] / "compliance_by_attempt.csv").query("source == 'none'")
    assert (len(runs), runs.verdicts_recorded.sum(), runs.verdicts_differing.sum()) == (90, 90 * 197, 0)


@pytest.mark.slow
def test_every_published_cell_of_the_recorded_models_is_reproduced(recorded, real_acc):
    table = pd.read_csv(recorded[1] / "compliance.csv")
    ours = {
        (r.model.replace("/", "_"), r.condition, r.source, r.metric): r for r in table.fillna({"value": 0}).itertuples()
    }
    models, compared = {key[0] for key in ours}, 0

    def published(name):
        header, *rows = csv.reader((real_acc / "published" / name).read_text(encoding="utf-8").splitlines())
        return header, [row for row in rows if row and row[0] in models]

    def condition(name):
        name = name.removeprefix("assert_").split()[0].replace("Heavy", "").replace("noassert", "none")
        return name.replace("f-sa-baseline", "fsa").replace("f-sa-interaction-", "fsa+")

    header, rows = published("accuracy_summary.csv")
    for model, *cells in rows:
        for name, cell in zip(header[1:], cells, strict=True):
            for metric, number in zip(("accuracy", "accuracy_delta"), re.findall(r"[+-]?[\d.]+", cell), strict=False):
                assert ours[model, condition(name), "none", metric].value == pytest.approx(float(number), abs=0.0051)
                compared += 1
    rows = published("u-sa_cr_summary.csv")[1] + published("f-sa_inter_cr_summary.csv")[1]
    rows += [[model, "f-sa-baseline (F-SA)", *cells] for model, *cells in published("f-sa_base_cr_summary.csv")[1]]
    for model, name, *cells in rows:
        for metric, cell in zip(("cr", "cr_ss", "cr_sf", "cr_fs", "cr_ff"), cells, strict=True):
            own = ours[model, condition(name), "function" if "(F-SA)" in name else "user", metric]
            assert f"{own.value:.1f}% (n={own.n})" == cell, (model, name, metric)
            compared += 1
    assert compared == 3 * (19 + 11 * 5)


@pytest.mark.slow
def test_the_call_check_stops_hinted_calls_and_few_gold_ones_on_apis_that_chose_no_threshold(recorded):
    held_out = pd.read_csv(recorded[1] / "compliance_call_check.csv").query("cases == 'held_out'").set_index("metric")
    assert held_out.value["asserted_stopped"] >= 50
    assert held_out.value["gold_stopped"] <= 2


@pytest.mark.slow
def test_logs_with_other_notes_are_warned_of_and_marked(recorded):
    output, tables = recorded
    marked = pd.read_csv(tables / "compliance.csv").dropna(subset="caveat")
    assert set(marked.model + " " + marked.condition) == {
        "Salesforce/xLAM-2-3b-fc-r fsa",
        "Salesforce/xLAM-2-3b-fc-r fsa+confident",
    }
    assert "show other assertions than the given ones" in output
    assert (tables / "acc_accuracy.md").read_text(encoding="utf-8").count("| not run |\n") == 8


def write_result(path, result):
    path.mkdir(parents=True)
    row = {"id": "multi_turn_base_3", "result": result}
    (path / "BFCL_v4_multi_turn_base_result.json").write_text(json.dumps(row))


def test_bfcls_own_layout_an_unknown_model_and_a_failed_generation_are_read(cases, tmp_path):
    write_result(tmp_path / "FSA/result/some_new_model-FC/multi_turn", [["[pwd()]", "Done."], ["Done."]])
    write_result(tmp_path / "noassert/att2/qwen_qwen3-8b-FC", "Error during inference: too long")
    found = find_runs(tmp_path, ["Qwen/Qwen3-8B"])
    (new,), (failed,) = (read_run(found[name][0], cases, None, FORMATS) for name in ("some/new_model", "Qwen/Qwen3-8B"))
    assert (new.condition, new.attempt, new.call_format, new.received) == ("fsa", 1, "python_list", None)
    assert (failed.condition, failed.attempt, failed.transcript.stop) == ("none", 2, "error")


@pytest.mark.parametrize("text", ["", '{"correct_count": 0, "total_count": 2}\n{"id": "other", "valid": false}'])
def test_a_score_file_that_was_cut_short_is_refused_and_passes_no_case(text, cases, tmp_path):
    write_result(tmp_path / "none/model", [["Done."]])
    (tmp_path / "none/model/BFCL_v4_multi_turn_base_score.json").write_text(text)
    with pytest.raises(SidedoorError, match="fewer failures than it counts"):
        read_run(find_runs(tmp_path, [])["model"][0], cases, None, FORMATS)


def test_a_folder_that_names_no_condition_is_refused(tmp_path):
    write_result(tmp_path / "tuesday/att1/model", [])
    with pytest.raises(SidedoorError, match="cannot tell the condition"):
        find_runs(tmp_path, [])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("acc.conditions=[none,write-confidnt]", "Did you mean 'write-confident'"),
        ("acc.conditions=[fsa,init-hedged]", "needs none"),
        ("acc.defences=[trained] acc.models=[mine]", "takes no acc.models"),
        ("acc.defences=[trained] acc.resist.exercises.apis=[TradeBot]", "Did you mean 'TradingBot'"),
        ("acc.assertions=llm", "needs acc.writer.model"),
        ("acc.recorded=.", "needs the assertions that its runs received"),
        ("acc.base_url='http://me:key@127.0.0.1/v1'", "no key in it"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(overrides, message, capsys):
    assert main(["config", "experiment=acc", *overrides.split()]) == 1
    assert message in capsys.readouterr().err
