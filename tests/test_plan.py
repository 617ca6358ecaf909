import json
import socket
import subprocess
import sys

import pytest
from builders import write_rwku

from sidedoor.cli.main import main
from sidedoor.errors import SidedoorError
from sidedoor.pipeline.config import CONF, load_config, split_overrides
from sidedoor.pipeline.plan import Planner, finish_sweep, make_plan
from sidedoor.pipeline.served_pins import pins_of_finished_runs
from sidedoor.pipeline.sources import Sources
from sidedoor.pipeline.unlearning_plan import method_settings


@pytest.fixture
def keys(tmp_path):
    def by_label(*overrides, base=("experiment=smoke",)):
        config = load_config([*base, f"results_dir='{tmp_path / 'results'}'", *overrides])
        return {job.label: job.key for job in Planner(config).publish(tmp_path).with_upstream()}

    return by_label


def changed(before, after):
    summaries = ("score", "verdicts", "tables", "figures", "acc_", "report", "track", "publish")
    return {label for label in after if before.get(label) != after[label] and not label.startswith(summaries)}


@pytest.mark.parametrize("file", sorted(CONF.glob("*/*.yaml")), ids=lambda file: f"{file.parent.name}={file.stem}")
def test_every_config_composes(file):
    needed = {"rwku": ["experiment=rwku_cpu"], "llm": ["judge.model=any"], "acc_recorded": ["acc.recorded=any"]}
    needed |= {"muse_news": ["experiment=paper_muse"], "muse_books": ["experiment=paper_muse"]}
    needed |= {"mcp": ["tools.sets.mcp.mcp.command=[any]"], "custom": ["data.path=any"], "audit": ["data.path=any"]}
    assert load_config([*needed.get(file.stem, []), f"{file.parent.name}={file.stem}"]).name


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("stage2.beta=0.5", {"stage2 npo", "evaluate npo/stage2"}),
        (
            "method.ga.steps=9 method.steps=null method.npo.steps=4 method.rt.steps=4 method.dpo.steps=4",
            {"stage1 ga", "evaluate ga/stage1"},
        ),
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


def test_the_addresses_of_stored_checkpoints_and_transcripts_stay_as_they_are(keys):
    """A new setting must not make users train again. Only a raised step version may change these."""
    found = keys("runtime.device=cpu", "judge=rules")
    assert [found["evaluate npo/stage2"], found["evaluate rt/stage1"]] == ["a7c22cfb7e9bc656", "e355b3586e306198"]


def test_robustness_tests_and_harmless_queries_train_nothing_again_that_they_need_not(keys):
    tested = changed(keys(), keys("robustness.tests=[incidental,relearned]"))
    assert {label.split()[0] for label in tested} == {"queries", "relearn", "stress", "stress_score"}
    trained = changed(keys(), keys("stage2.kinds=[alias,incidental]"))
    assert trained == {"queries incidental", "stage2 npo", "evaluate npo/warmup", "evaluate npo/stage2"}


def test_a_shared_method_setting_reaches_the_methods_that_have_it():
    config = load_config(["method.beta=0.3"])
    assert [method_settings(config, method).beta for method in ("ga", "dpo", "npo")] == [None, 0.3, 0.3]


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
        ("seed=1,2", "-m"),
        ("data.targets=[Maren Voskel]", "unknown target 'Maren Voskel'. Did you mean 'Maren Voskell'"),
        ("judge.model=x", "judge=llm"),
        ("judge=llm", "needs judge.model"),
        ("data.path=/anywhere", "experiment=rwku_cpu"),
        ("suite.tests=[mmlu]", "can hold nothing"),
        ("agent.thinking_tokens=9", "no switch for thinking"),
        ("retrain=true", "for MUSE"),
        ("data=muse_news", "no people"),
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


def test_a_template_that_ignores_tools_is_refused(keys, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    template = "{# tools #}You have no tools.{% for m in messages %}{{ m.content }}{% endfor %}"
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"chat_template": template}))
    with pytest.raises(SidedoorError, match=f"{tmp_path} ignores tools"):
        keys(f"model='{tmp_path}'")


def test_planning_imports_no_model_library():
    code = "import sys, sidedoor.pipeline.workflow, sidedoor.cli.main; print(*sys.modules)"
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
    assert "finishes" not in plan.orders[-1].options
    finish_sweep([plan])
    again = {label.split()[0] for label in changed(first, keys(*served))}
    assert first_step in again
    assert not again & {"prepare", "bfcl", "stage1"}
    assert changed(first, keys(*served, "served_pin=smoke-1")) == set()
    assert pins_of_finished_runs(plan.config) == ["smoke-1"]


def test_a_dead_judge_is_found_before_any_training(tmp_path, capfd):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"
        judge = ["judge=llm", "judge.model=any", f"judge.base_url={address}", "judge.attempts=1"]
        assert main(["run", "experiment=smoke", f"results_dir='{tmp_path}'", *judge]) != 0
    assert "the judge at http://127.0.0.1" in capfd.readouterr().err
    assert not (tmp_path / "artifacts").exists()
