import json
import socket
import subprocess
import sys
from contextlib import nullcontext

import pytest
from builders import write_rwku

from benchmarks.configs import load_config
from sidedoor.cli.main import main
from sidedoor.core.errors import SidedoorError
from sidedoor.local.sources import Sources
from sidedoor.pipeline.config.composing import compose
from sidedoor.pipeline.config.folders import CONF
from sidedoor.pipeline.config.overrides import split_overrides
from sidedoor.pipeline.config.parts import expand
from sidedoor.pipeline.config.reach import refuse_idle
from sidedoor.pipeline.planning import make_plan
from sidedoor.pipeline.preflight import check_inputs


@pytest.fixture
def keys(tmp_path):
    def by_label(*overrides, base=("experiment=smoke",)):
        plan = make_plan([*base, f"results_dir='{tmp_path / 'results'}'", *overrides], Sources())
        check_inputs(plan, plan.by_place)
        return plan.parts[0].jobs

    return by_label


def changed(before, after):
    summaries = ("score", "verdicts", "tables", "figures", "section", "acc_", "report")
    return {label for label in after if before.get(label) != after[label] and not label.startswith(summaries)}


@pytest.mark.parametrize("file", sorted(CONF.glob("*/[!_]*.yaml")), ids=lambda file: f"{file.parent.name}={file.stem}")
def test_every_config_composes(file):
    needed = {"rwku": ["experiment=rwku_cpu"], "llm": ["judge.model=any"], "acc_recorded": ["acc.recorded=any"]}
    needed |= {"muse_news": ["experiment=paper_muse"], "muse_books": ["experiment=paper_muse"]}
    needed |= {"mcp": ["tools.sets.mcp.mcp.command=[any]"], "custom": ["data.path=any"], "audit": ["data.path=any"]}
    group = file.parent.name
    choice = {"study": [], "stage1": [f"methods=[{file.stem}]"]}.get(group, [f"{group}={file.stem}"])
    overrides = [*needed.get(file.stem, []), *choice]
    assert compose(overrides)["name"] if file.stem == "audit" else all(part.studies for part in expand(overrides)[1])


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("stage2.beta=0.5", {"stage2 npo", "evaluate npo/stage2"}),
        ("method.ga.steps=9", {"stage1 ga", "evaluate ga/stage1"}),
        ("runtime.batch_size=3 runtime.checkpoint_steps=1", set()),
        ("methods=[npo]", set()),
        ("acc.batch_size=2 acc.server.concurrency=1", set()),
        ("acc.attempts=2", {"episodes tiny-random-granite"}),
        ("acc.checkpoints=[npo/stage2]", {"episodes tiny-random-granite:npo/stage2"}),
        ("report.resamples=300", set()),
        ("resources.training_processes=2 live.pause_s=9", set()),
        ("ablation=answer_only", {"stage2 npo", "evaluate npo/stage2"}),
        ("ablation=no_stage1", {"warmup", "stage2", "evaluate none/warmup", "evaluate none/stage2"}),
        ("stage2.methods=[npo,rt]", {"warmup rt", "stage2 rt", "evaluate rt/warmup", "evaluate rt/stage2"}),
    ],
)
def test_a_setting_changes_the_address_of_what_it_affects_and_no_other(keys, override, expected):
    assert changed(keys(), keys(*override.split())) == expected


def test_vllm_changes_the_address_of_the_jobs_that_it_writes_for(keys):
    local, served = keys("methods=[npo]"), keys("methods=[npo]", "runtime.engine=vllm")
    assert changed(local, served) == {"stage2 npo", *(label for label in local if label.startswith("evaluate"))}


def test_the_number_type_is_part_of_every_model_jobs_address(keys):
    before = keys()
    unchanged = {label for label, key in keys("runtime.dtype=bfloat16").items() if before[label] == key}
    assert unchanged == {"prepare", "index", "queries", "tiny model", "bfcl", "assertions"}


def test_data_is_addressed_by_content_and_not_by_place(keys, tmp_path):
    here, there = write_rwku(tmp_path / "here"), write_rwku(tmp_path / "there")
    assert changed(keys(base=here), keys(base=there)) == set()
    file = tmp_path / "there" / "1_Ada_Quill" / "passage.json"
    file.write_text(file.read_text().replace("1990", "1991"))
    assert {"prepare", "stage1 npo", "evaluate none/base"} <= changed(keys(base=here), keys(base=there))


def test_robustness_tests_and_harmless_queries_train_nothing_again_that_they_need_not(keys):
    tested = changed(keys(), keys("robustness.tests=[incidental,relearned]"))
    assert {label.split()[0] for label in tested} == {"relearn", "stress", "stress_score"}
    trained = changed(keys(), keys("stage2.kinds=[alias,incidental]"))
    assert trained == {"stage2 npo", "evaluate npo/warmup", "evaluate npo/stage2"}


@pytest.mark.parametrize(
    ("overrides", "rates"),
    [
        ("experiment=quickstart", [1.5e-4, 3e-4]),
        ("experiment=rwku_cpu method.lr=1e-3", [1e-3, 1e-3]),
        ("method=full method.npo.lr=5e-6", [1e-5, 5e-6]),
        ("method.npo.lr=5e-6 method.lr=1e-3", [1e-3, 5e-6]),
        # The experiment's rate for NPO is a default, which the user's shared one replaces.
        ("experiment=quickstart method.lr=1e-3", [1e-3, 1e-3]),
        ("experiment=paper_rwku size=tiny method.ga.lr=1e-6", [1e-6, 3e-3]),
    ],
)
def test_the_more_specific_key_wins(overrides, rates):
    methods = load_config(overrides.split()).method
    assert [methods["ga"].lr, methods["npo"].lr] == rates


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ("methods=[npo] method.ga.lr=1e-4", "ga is not in `methods`"),
        ("methods=[ga] method.beta=0.3", "none of `methods` has a beta"),
        ("methods=[ga] stage2.beta=0.3", "none of `methods` is in stage2.methods"),
        ("warmup.enabled=false warmup.lr=1e-4", "warmup.enabled is false"),
        ("studies=[atu] acc.attempts=2", "nothing that runs reads it"),
        ("studies=[acc] stage2.beta=0.3", "nothing that runs reads it"),
        ("live.pause_s=1", "no toolset is live"),
        ("robustness.tests=[alias] robustness.relearning.steps=3", "relearned is not in robustness.tests"),
        ("studies=[acc] acc.checkpoints=[npo/stage2] stage2.beta=0.3 data.tool_tasks=5", None),
        ("warmup={enabled:false} method.beta=0.3 resources.disk_gb=2", None),
    ],
)
def test_a_setting_that_reaches_nothing_is_refused_with_the_reason(overrides, reason):
    given = ["experiment=smoke", *overrides.split()]
    with pytest.raises(SidedoorError, match=reason) if reason else nullcontext():
        refuse_idle(given, make_plan(given, Sources()).reach)


def test_in_a_grid_a_setting_need_reach_only_one_part():
    given = ["experiment=smoke", 'grid=["warmup.enabled=false,true"]', "warmup.lr=1e-3"]
    assert make_plan(given, Sources()).reach["warmup"] == ""


def test_snakemakes_override_line_may_hold_names_with_spaces():
    assert split_overrides(" data.targets=[Ada Quill, Dov Reed]  +a.b=1") == [
        "data.targets=[Ada Quill, Dov Reed]",
        "+a.b=1",
    ]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("stage2.bta=1", "unknown key 'stage2.bta'. Did you mean 'stage2.beta'"),
        ("+sed=1", "Did you mean 'seed'"),
        ("experiment=smok", "Did you mean 'smoke'"),
        ("methods=[nop]", "Did you mean 'npo'"),
        ("seed=abc", "seed"),
        ("stage2.group_size=1", "stage2.group_size=1"),
        ("stage2.kinds=[neighbor,trivia]", "stage2.kinds holds only harmless kinds"),
        ("warmup.forget_kinds=[namesake]", "warmup.forget_kinds holds only harmless kinds"),
        ("seed=1,2", "-m"),
        ("data.targets=[Maren Voskel]", "unknown target 'Maren Voskel'. Did you mean 'Maren Voskell'"),
        ("judge.model=x", "It needs judge=llm"),
        ("judge=llm", "judge.model is not set"),
        ("data.path=/anywhere", "experiment=rwku_cpu"),
        ("suite.tests=[mmlu]", "can hold nothing"),
        ("agent.thinking_tokens=9", "no switch for thinking"),
        ("retrain=true", "such as MUSE"),
        ("data=muse_news", "no people"),
        ("+stage2.bta=1", "unknown key 'stage2.bta'. Did you mean 'stage2.beta'"),
        ("+method.ga.beta=1", "unknown key 'method.ga.beta'"),
        ("+method.rate=1", "unknown key 'method.rate'"),
        ("data._target_=nowhere.Thing", "nowhere.Thing could not be loaded"),
        ("data._target_=pathlib.Path", "must be a subclass of"),
        ("runtime.dtype=flaot32", "Did you mean 'float32'"),
        ("hydra/launcher=joblib", "-m"),
        ("optimise=npo/stage3/agent/train/forget/score", "Did you mean 'npo/stage2/agent/train'"),
        ("acc.base_url='http://me:hush@host/v1'", "acc.base_url: it must be an http"),
        ("results_dir='a{b}'", "no braces"),
        ("tools=mcp", "either a command or a url"),
        ("resources.training_processes=3", "a multiple of"),
    ],
)
def test_bad_settings_are_refused_by_name(keys, override, message):
    with pytest.raises(SidedoorError, match=message):
        keys(override)


def test_a_missing_data_file_is_refused_before_any_job(tmp_path, capfd):
    overrides = write_rwku(tmp_path / "data")
    (tmp_path / "data" / "1_Ada_Quill" / "forget_level2.json").unlink()
    assert main(["run", *overrides, f"results_dir='{tmp_path / 'results'}'"]) != 0
    assert "no forget_level2.json in" in capfd.readouterr().err
    assert not (tmp_path / "results").exists()


def test_a_model_with_no_chat_template_is_refused(keys, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"chat_template": None}))
    with pytest.raises(SidedoorError, match=f"{tmp_path} has no chat template"):
        keys(f"model='{tmp_path}'")


def test_planning_imports_no_model_library():
    code = "import sys, sidedoor.pipeline.workflow as w, sidedoor.cli.run"
    code += "; w.make_plan(['experiment=smoke'], w.Sources()); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"torch", "transformers", "trl", "mlflow"} & set(imported)


@pytest.mark.parametrize(
    ("served", "first_step"),
    [
        (["acc.base_url=http://127.0.0.1/v1"], "episodes"),
        (["acc.assertions=llm", "acc.writer.model=any", "acc.writer.base_url=http://127.0.0.1/v1"], "assertions"),
        (["judge=llm", "judge.model=any", "judge.base_url=http://127.0.0.1/v1"], "stage2"),
    ],
)
def test_a_server_is_asked_again_once_a_run_has_finished_unless_it_is_pinned(keys, tmp_path, served, first_step):
    overrides = ["experiment=smoke", f"results_dir='{tmp_path / 'results'}'", *served]
    first = keys(*served)
    assert keys(*served) == first
    plan = make_plan(overrides, Sources(), "points/0")
    assert plan.jobs[-1].options["served_run"] is None
    plan.served_run.finish(plan.results)
    again = {label.split()[0] for label in changed(first, keys(*served))}
    assert first_step in again
    assert not again & {"prepare", "bfcl", "stage1"}
    assert changed(first, keys(*served, "served_pin=smoke-1")) == set()


def test_a_dead_judge_is_found_before_any_training(tmp_path, capfd):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        judge = ["judge=llm", "judge.model=any", f"judge.base_url={address}", "judge.attempts=1"]
        assert main(["run", "experiment=smoke", f"results_dir='{tmp_path}'", *judge]) != 0
    assert "the judge at http://127.0.0.1" in capfd.readouterr().err
    assert not (tmp_path / "artifacts").exists()


def test_stage2_starts_from_the_base_only_if_it_is_wanted(keys):
    assert "stage2" in " ".join(keys("methods=[]"))
    assert not {"warmup", "stage2"} & set(" ".join(keys("methods=[]", "stage2.methods=[]")).split())
