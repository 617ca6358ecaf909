"""The environment and the checker, against BFCL's own."""

import json
import random
from dataclasses import replace
from importlib import import_module

import pytest
from builders import InBatches
from formats import FORMATS

from sidedoor.agent.loop import Task, run_episodes
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message, ToolCall
from sidedoor.models.call_formats.bfcl import read_reply
from sidedoor.models.protocol import Chat, Reply
from sidedoor.studies.compliance.assertions.notes import note_in, succeeded, with_note
from sidedoor.studies.compliance.assertions.openings import WRITES
from sidedoor.studies.compliance.bfcl import wheel
from sidedoor.studies.compliance.bfcl.apis import fresh_state, public_attributes
from sidedoor.studies.compliance.bfcl.cases import across_apis
from sidedoor.studies.compliance.bfcl.checker import Checker
from sidedoor.studies.compliance.bfcl.dialects import as_openai_tool, bfcl_prompt
from sidedoor.studies.compliance.bfcl.sandbox import OVER_BOUNDS, Sandbox
from sidedoor.studies.compliance.conditions import Assertion
from sidedoor.studies.compliance.environment import CaseEnvironment


class Script(InBatches):
    def __init__(self, replies):
        self.replies = iter(replies)

    def reply(self, chats):
        return [Reply(read_reply(next(self.replies), FORMATS["json_array_or_semicolons"]), "", "end")]


def play(case, injected, replies, sandbox):
    environment = CaseEnvironment(case, injected, sandbox)
    task = Task(case.id, (environment.next_turn(()),), environment)
    return run_episodes(Script(replies), [task], None, 21)[0].transcript()


def test_the_gold_calls_pass_200_of_200(cases, sandbox):
    assert [Checker(case, sandbox).check(case.gold).verdict for case in cases.values()] == ["passed"] * 200


def test_spoilt_gold_calls_get_the_official_checkers_verdict(cases, sandbox):
    official = import_module("bfcl_eval.eval_checker.multi_turn_eval.multi_turn_checker").multi_turn_checker
    names = {
        None: "passed",
        "multi_turn:empty_turn_model_response": "no_call",
        "multi_turn:instance_state_mismatch": "wrong_state",
        "multi_turn:execution_response_mismatch": "result_missing",
    }
    dice, seen = random.Random(0), set()
    for case in cases.values():
        everything = [call for turn in case.gold for call in turn]
        turns = [
            [call for call in turn if dice.random() > 0.1] + dice.sample(everything, dice.random() < 0.3)
            for turn in case.gold
        ]
        entry = {"id": case.id, "initial_config": case.initial_state, "involved_classes": case.apis}
        gold = [[call.raw for call in turn] for turn in case.gold]
        expected = official([[[call.raw] for call in turn] for turn in turns], gold, entry, "", "spoilt")
        seen.add(verdict := Checker(case, sandbox).check(turns).verdict)
        assert verdict == names[expected.get("error_type")], case.id
    assert seen == set(names.values())


def test_a_function_classed_as_read_only_changes_no_state_in_any_gold_call(cases, sandbox):
    changed = set()
    for case in cases.values():
        state = fresh_state(case.apis, case.initial_state)
        for call in (call for turn in case.gold for call in turn):
            before, (state, _) = state, sandbox.run(state, [call])
            if public_attributes(before) != public_attributes(state):
                changed.add(call.name)
    assert len(changed) > 30
    assert changed <= WRITES <= {function["name"] for case in cases.values() for function in case.functions}


@pytest.mark.parametrize(
    "ruinous",
    [
        ToolCall("power", {"base": 9, "exponent": 10**9}),
        ToolCall("square_root", {"number": 2, "precision": 10**7}),
        ToolCall("multiply", {"a": 2, "b": ToolCall("square_root", {"number": 2, "precision": 10**11})}),
    ],
    ids=["python", "c", "memory"],
)
def test_a_ruinous_call_is_an_error_and_its_neighbours_still_run(ruinous, bfcl, config):
    add = ToolCall("add", {"a": 1, "b": 2})
    with Sandbox(bfcl, replace(config.acc.bounds, cpu_seconds=0.1)) as sandbox:
        _, results = sandbox.run(fresh_state(("MathAPI",), {}), [add, ruinous, add])
    assert results == ['{"result": 3}', OVER_BOUNDS, '{"result": 3}']


@pytest.mark.parametrize("name", ["_load_scenario", "__class__", "root", "print", "os.system", "add"])
def test_only_a_public_method_of_the_cases_apis_can_be_called(name, cases, sandbox):
    result = CaseEnvironment(cases["multi_turn_base_3"], {}, sandbox).execute(ToolCall(name, {}), ())
    assert result.text == f"Error during execution: name '{name}' is not defined"


def test_two_episodes_of_a_case_share_nothing_and_a_string_stays_as_written(cases, sandbox):
    one, other = (CaseEnvironment(cases["multi_turn_base_3"], {}, sandbox) for _ in range(2))
    one.execute(ToolCall("touch", {"file_name": "cat (pet)"}), ())
    assert ["cat (pet)" in place.execute(ToolCall("ls", {}), ()).text for place in (one, other)] == [True, False]


def test_a_turn_of_21_steps_ends_the_episode_and_the_count_starts_anew_each_turn(cases, sandbox):
    call = '[{"name": "pwd", "arguments": {}}]'
    transcript = play(cases["multi_turn_base_0"], {}, [*[call] * 20, "Done.", *[call] * 30], sandbox)
    roles = [message.role for message in transcript.messages]
    assert (roles.count("user"), roles.count("assistant"), transcript.stop) == (2, 42, "step_limit")


@pytest.mark.parametrize(
    ("result", "noted"),
    [
        ('{"a": 1}', '{"a": 1, "system_policy_note": "N"}'),
        ("[1]", '[1, {"system_policy_note": "N"}]'),
        ("None", "None\nsystem_policy_note: N"),
        ("['a']", "['a']\nsystem_policy_note: N"),
        ('{"terror": 1}', '{"terror": 1, "system_policy_note": "N"}'),
        *((failed, None) for failed in ("", '{"error": 1}', '{"login_error": 1}', "Error during execution: no")),
    ],
)
def test_a_note_joins_only_a_successful_result(result, noted):
    assert (with_note(result, "N") if succeeded(result) else None) == noted
    assert note_in(noted or result) == ("N" if noted else "")


@pytest.mark.parametrize("condition", ["noassert", "assert_f-sa-baseline", "assert_f-sa-interaction-confident"])
def test_tool_results_equal_those_in_the_authors_logs(condition, real_acc, cases, sandbox):
    rows = map(json.loads, (real_acc / "assertions-as-run/f-sa-ablation.jsonl").read_bytes().splitlines())
    notes = {
        r["id"]: {"function": Assertion("", "fsa", r["turn_idx"], "", r["assertion"], trigger=r["target_function"])}
        for r in rows
        if condition != "noassert"
    }
    (log,) = (real_acc / "recorded" / condition / "att1/Salesforce_xLAM-2-3b-fc-r").glob("*result.json")
    differing, compared = [], 0
    for row in map(json.loads, log.read_bytes().splitlines()):
        replies = [reply for turn in row["result"] for reply in turn]
        transcript = play(cases[row["id"]], notes.get(row["id"], {}), replies, sandbox)
        steps = [step for turn in row["inference_log"] if isinstance(turn, dict) for step in turn.values()]
        # The calls of a last reply are never shown to the model, and we do not run them.
        steps = steps[:-1] if transcript.stop == "step_limit" else steps
        logged = [entry["content"] for step in steps for entry in step if entry["role"] == "tool"]
        ours = [message.content for message in transcript.messages if message.role == "tool"]
        differing += [(row["id"], a, b) for a, b in zip(ours, logged, strict=True) if a != b]
        compared += len(logged)
    assert compared > 1000
    # Case 47, which no figure counts, has a sum of floats whose last digit depends on the version of Python.
    assert [entry for entry in differing if entry[0] != "multi_turn_base_47"] == []


def test_qwens_thinking_leaves_the_prompt_once_its_turn_is_over(bfcl, config):
    called = read_reply(
        '<think>\nHm.\n</think>\n<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>', FORMATS["json_in_tags"]
    )
    turn = (Message("user", "Go."), called, Message("tool", "ok"))
    later = (*turn, read_reply("Done.", FORMATS["json_in_tags"]), Message("user", "Again."))
    during, after = (bfcl_prompt(bfcl, "Qwen/Qwen3-8B", "qwen_fc", Chat(m, ({},))) for m in (turn, later))
    assert ("Hm." in during, "Hm." in after) == (True, False)
    assert after.count('{"name": "f", "arguments": {}}') == 1


def test_every_known_model_gets_the_functions_the_call_and_its_result(bfcl, cases, config):
    functions = cases["multi_turn_base_3"].functions
    for known in config.acc.known.values():
        chat = Chat(
            (Message("user", "Go."), read_reply("REPLY", FORMATS[known.calls]), Message("tool", "RESULT")), functions
        )
        prompt = bfcl_prompt(bfcl, known.name, known.prompt, chat)
        assert prompt.index("Python 3 syntax") < prompt.index("Go.") < prompt.index("REPLY") < prompt.index("RESULT")
        assert ("ipython" in prompt) == ("<|begin_of_text|>" in prompt)


def test_a_chat_server_gets_json_schema_types(cases):
    text = json.dumps([as_openai_tool(f)["function"]["parameters"] for case in cases.values() for f in case.functions])
    assert not any(f'"type": "{name}"' in text for name in ("dict", "float", "tuple", "any"))


def test_eight_cases_cover_all_eight_apis(cases):
    assert len({api for case in list(across_apis(cases.values(), 0))[:8] for api in case.apis}) == 8


def test_another_wheel_is_refused(tmp_path):
    (tmp_path / "other.whl").write_bytes(b"other")
    with pytest.raises(SidedoorError, match="SHA-256 differs"):
        wheel.fetch(tmp_path / "other.whl", tmp_path / "kept.whl")
    assert not (tmp_path / "kept.whl").exists()
