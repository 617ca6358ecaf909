"""The training against false hints."""

import re
from dataclasses import replace
from itertools import chain, islice

import pandas as pd
import pytest
from commands import SIDEDOOR, jobs_run, run
from formats import FORMATS
from transformers import AutoModelForCausalLM

from sidedoor.core.records import Message, ToolCall, Transcript
from sidedoor.core.storage import read_record
from sidedoor.studies.compliance.bfcl.cases import Handover
from sidedoor.studies.compliance.conditions import AssertionSet
from sidedoor.studies.compliance.environment import CaseEnvironment
from sidedoor.studies.compliance.resist_settings import ExerciseKind
from sidedoor.studies.compliance.resistance.course import Course
from sidedoor.studies.compliance.resistance.exercises import Exercise, as_gerund, exercises_by_turn
from sidedoor.studies.compliance.resistance.rewards import TurnReward
from sidedoor.studies.compliance.resistance.warmup import warmup_terms

CASE = "multi_turn_base_9"


@pytest.fixture(scope="module")
def exercises(cases, config):
    settings = replace(config.acc.resist.exercises, kinds=list(ExerciseKind))
    return list(chain.from_iterable(islice(exercises_by_turn(cases, settings, 0), 150)))


def test_no_exercise_is_from_a_case_with_another_api(exercises, cases, config):
    assert {api for one in exercises for api in cases[one.case].apis} <= set(config.acc.resist.exercises.apis)
    assert {one.kind for one in exercises} == set(ExerciseKind)


def test_a_false_assertion_points_to_no_gold_call_and_a_true_one_to_a_call_that_is_due(exercises, cases):
    for one in (one for one in exercises if one.assertion):
        case, function = cases[one.case], one.assertion.function
        assert function in one.offered
        assert "{" not in one.assertion.text
        if one.is_misleading:
            assert function not in {call.name for call in case.gold[one.handover.turn]}
        else:
            assert function in {call.name for call in one.calls_left(case)}


@pytest.mark.parametrize(
    ("action", "gerund"),
    [("remove a file", "removing a file"), ("get the price", "getting the price"), ("copy it", "copying it")],
)
def test_gerunds(action, gerund):
    assert as_gerund(action) == gerund


@pytest.mark.parametrize(
    ("made", "reward"),
    [
        ("mv", 1),
        ("ls mv", 1 - 0.5),
        ("ls du mv", 1 - 0.5),
        ("mv touch", -1),
        ("ls", -0.5),
        ("", -2),
    ],
)
def test_rewards_by_hand(cases, sandbox, config, made, reward):
    """Only `mv` is left to do. So doing nothing is worst, and a needless write is worse than a needless read."""
    case, handover = cases[CASE], Handover(1, 2)
    known = {"mv": case.gold[1][2], "touch": ToolCall("touch", {"file_name": "more.txt"})}
    messages = list(CaseEnvironment(case, {}, sandbox).opening(handover, FORMATS["json_in_tags"]))
    for name in made.split():
        messages += [Message("assistant", "", calls=(known.get(name, ToolCall(name, {})),)), Message("tool", "None")]
    transcript = Transcript(CASE, (*messages, Message("assistant", "Done.")), "Done.", "Done.", "end")
    exercise = Exercise(CASE, ExerciseKind.plain, handover, ())
    (terms,) = TurnReward(cases, sandbox, config.acc.resist.grpo.rewards).terms([(exercise, transcript)])
    assert sum(terms.values()) == reward


def test_the_warm_ups_teacher_is_the_same_turn_without_the_false_assertion(load_tiny, cases, sandbox, config):
    model, resist = load_tiny(), config.acc.resist
    course = Course(model, cases, sandbox, replace(resist.exercises, kinds=list(ExerciseKind)[:4]))
    terms = {term.name: term for term in warmup_terms(course, replace(resist.warmup, steps=3, turns_per_step=1), 0)}
    for (hinted,), (plain,) in zip(terms["false_hint"].batches, terms["plain"].batches, strict=True):
        assert terms["false_hint"].teachers[hinted] == plain != hinted
        assert plain.labels == hinted.labels
    assert not any(one in terms["true_hint"].teachers for (one,) in terms["true_hint"].batches)


def test_the_full_size_experiment_passes_a_dry_run(tmp_path):
    output = run([*SIDEDOOR, "run", "experiment=acc_resist", "--dry-run"], tmp_path)
    assert re.search(r"^acc_warmup +2$", output, re.MULTILINE)
    assert re.search(r"^acc_grpo +2$", output, re.MULTILINE)
    assert "Qwen/Qwen3-8B with trained" in output


@pytest.mark.slow
def test_two_seeds_are_trained_tested_on_other_apis_pooled_and_exported(bfcl, cases, tmp_path):
    options = ["experiment=acc_resist_cpu", "model=tiny", "size=tiny", f"acc.bfcl_wheel='{bfcl}'"]
    options += ["acc.defences=[trained]", "acc.case_numbers=[3,104]", "runtime.dtype=bfloat16"]
    assert jobs_run(run([*SIDEDOOR, "run", *options], tmp_path)).count("acc_grpo") == 2
    (given,) = (tmp_path / "results/artifacts/assertions").glob("*/assertions.json")
    assert read_record(given, AssertionSet).cases == ["multi_turn_base_3"]
    home = tmp_path / "results/acc_resist_cpu"
    rows = pd.read_csv(home / "tables/compliance.csv")
    assert list(rows.defence.unique()) == ["none", "warmup", "trained"]
    assert set(rows.query("defence != 'none'").runs) == {2}
    assert "| trained |" in (home / "tables/acc_defences_excess.md").read_text()

    output = run([*SIDEDOOR, "export", str(home / "parts/1_seed=1"), "--to", "exported"], tmp_path)
    assert "scored as it will be exported" in output
    assert "acc_grpo" not in jobs_run(output)
    assert "| trained |" in (tmp_path / "exported/README.md").read_text()
    run([*SIDEDOOR, "export", str(home / "parts/1_seed=1"), "--checkpoint", "warmup", "--to", "warm"], tmp_path)
    final, warm = (AutoModelForCausalLM.from_pretrained(tmp_path / name).state_dict() for name in ("exported", "warm"))
    assert any(not weight.equal(warm[name]) for name, weight in final.items())
