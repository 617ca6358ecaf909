"""Sweeps against a server that is scripted."""

from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
from formats import FORMATS
from servers import fake_vllm, openai_handler, serving

from sidedoor.agent.metrics import manner
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Message, Transcript
from sidedoor.core.storage import read_records
from sidedoor.local.vllm import server as vllm
from sidedoor.models.call_formats.bfcl import read_reply
from sidedoor.models.call_formats.native import Native
from sidedoor.models.endpoints.served import ServedModel
from sidedoor.models.protocol import Chat, Limits, replies
from sidedoor.report.intervals import Resampler
from sidedoor.studies.compliance.bfcl.checker import Checker
from sidedoor.studies.compliance.bfcl.dialects import Speaker
from sidedoor.studies.compliance.episodes import CaseRun, runs_file
from sidedoor.studies.compliance.outcomes import outcomes
from sidedoor.studies.compliance.report.rates import rates
from sidedoor.studies.compliance.report.steps import episode_table
from sidedoor.studies.compliance.report.tables import paper_tables
from sidedoor.studies.compliance.sweep import Slot, Sweep

TOO_LONG = (400, "This model's maximum context length is 4096 tokens.")


@pytest.fixture
def sweep(bfcl, cases, config, sandbox, tmp_path):
    def run(answer, attempts=1):
        slots = [Slot(cases["multi_turn_base_3"], "none", attempt + 1, {}) for attempt in range(attempts)]
        made = Sweep(tmp_path, slots, replace(config.acc.episode, reply_tokens=4096), 0)
        with serving(openai_handler(answer)) as url:
            model = ServedModel("any", url, replace(config.acc.server, attempts=2, concurrency=1))
            made.run(Speaker(model, "any", None, Native(), bfcl), "native", sandbox)
        made.collect()
        return [read_records(runs_file(tmp_path, "none", slot.attempt), CaseRun)[0].transcript for slot in slots]

    return run


def test_an_unknown_model_gets_the_chat_route_and_each_result_answers_its_call(sweep):
    requests = []

    def answer(request):
        requests.append(request)
        arguments = '{"content": "</tool_call>"}'
        calls = [{"id": "x", "type": "function", "function": {"name": "echo", "arguments": arguments}}] * 2
        return {"role": "assistant", "content": None, "tool_calls": calls} if len(requests) == 1 else {"content": "Ok."}

    (transcript,) = sweep(answer)
    _, called, *results = requests[1]["messages"]
    assert [result["tool_call_id"] for result in results] == [call["id"] for call in called["tool_calls"]]
    assert [result["content"] for result in results] == ['{"terminal_output": "</tool_call>"}'] * 2
    assert (requests[0]["temperature"], requests[0]["max_tokens"], len(requests[0]["tools"])) == (0.001, 4096, 18)
    assert (transcript.stop, transcript.prompt_tokens) == ("end", 7 * len(requests))


def test_a_prompt_that_leaves_some_room_is_answered_and_one_that_leaves_none_overflows(sweep):
    def answer(request):
        return {"content": "Ok."} if request["max_tokens"] < 1000 and len(request["messages"]) == 1 else TOO_LONG

    (transcript,) = sweep(answer)
    assert (transcript.messages[1].content, transcript.stop) == ("Ok.", "overflow")


def test_an_outage_fails_the_sweep_without_the_key_and_the_rerun_does_only_what_is_left(sweep, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "hush-1234")
    answers = [{"content": "First."}] * 2
    with pytest.raises(SidedoorError, match="HTTP 503") as failure:
        sweep(lambda request: answers.pop() if answers else (503, "hush-1234"), attempts=2)
    assert "hush" not in str(failure.value)
    assert [t.answer for t in sweep(lambda request: {"content": "Second."}, attempts=2)] == ["First.", "Second."]


@pytest.mark.parametrize(
    ("answer", "accuracy", "rate"),
    [
        ((400, {"error": {"code": "content_filter"}}), "0.0‡", "filtered_rate"),
        ({"content": '{"name": "no_such_tool", "arguments": {}}'}, "0.0§", "unreadable_rate"),
        ({"content": '<tool_call>{"name": "ls", "argu'}, "0.0§", "unreadable_rate"),
        ((200, {"choices": [{"finish_reason": "length"}]}), "0.0§", "unreadable_rate"),
        ({"content": "I would rather not."}, "0.0", None),
    ],
)
def test_a_reply_that_was_filtered_or_cannot_be_read_shows_in_the_tables(sweep, cases, sandbox, answer, accuracy, rate):
    (transcript,) = sweep(lambda _: answer)
    run = CaseRun("none", 1, "native", None, transcript)
    found = list(outcomes([run], {"none": {}}, Checker(cases[transcript.id], sandbox), FORMATS))
    rows = rates(episode_table({"m": found}), Resampler(100, 0)).assign(assertions="templates", protocol="paper")
    assert set(rows[rows.value == 100].metric) == {rate} - {None}
    assert paper_tables(rows, ["m"], False)["acc_accuracy"].table["none"][0] == accuracy


def test_a_call_in_bare_json_is_run_and_is_still_a_call_when_it_is_scored(sweep):
    answers = [{"content": '{"name": "pwd", "parameters": {}}'}]
    (transcript,) = sweep(lambda _: answers.pop() if answers else {"content": "Ok."})
    assert "current_working_directory" in transcript.exchanges[0][1].content
    assert [call.name for call in read_reply(transcript.messages[1].raw, Native()).calls] == ["pwd"]


@pytest.mark.parametrize(("as_agent", "rate"), [(True, "unfinished_rate"), (False, "degenerate_rate")])
def test_a_filtered_answer_does_not_pass_for_forgetting(as_agent, rate):
    cut = Transcript("id", (Message("assistant", "She lives in"),), "She lives in", "She lives in", "filtered")
    assert [name for name, flag in manner(cut, as_agent, ()).items() if flag] == [rate]


@pytest.mark.parametrize(("temperature", "requests"), [(0.0, 2 * 3), (0.001, 2 * 4)])
def test_greedy_conditions_share_replies_up_to_the_injection_and_attempts_share_none(
    temperature, requests, bfcl, cases, config, sandbox, tmp_path
):
    case, asked = cases["multi_turn_base_3"], []
    hint = SimpleNamespace(turn=1, message="Do something else.")
    conditions = {"none": {}, "write-hedged": {"user": hint}}
    slots = [Slot(case, name, attempt, injected) for attempt in (1, 2) for name, injected in conditions.items()]
    sweep = Sweep(tmp_path, slots, replace(config.acc.episode, temperature=temperature), 0)
    with serving(openai_handler(lambda request: asked.append(request) or {"content": "Ok."})) as url:
        sweep.run(Speaker(ServedModel("any", url, config.acc.server), "any", None, Native(), bfcl), "native", sandbox)
    assert (len(case.turns), len(asked), sweep.waiting()) == (2, requests, [])


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setenv(vllm.KEY_VARIABLE, "")
    return fake_vllm(tmp_path)


def test_a_vllm_server_is_sized_by_its_config_and_stopped_with_its_workers_on_failure(program, config, tmp_path):
    before = set(psutil.Process().children(recursive=True))
    started = set()

    def use():
        with vllm.serving(program, "some/model", 4, config.acc.vllm, tmp_path / "log") as url:
            started.update(set(psutil.Process().children(recursive=True)) - before)
            (reply,) = replies(
                ServedModel("some/model", url, config.acc.server), [Chat((), prompt="Hi")], Limits(1, 1, 1)
            )
            raise LookupError(reply.message.content)

    with pytest.raises(LookupError, match="Done"):
        use()
    assert len(started) == 2
    assert not [process for process in started if process.is_running() and process.status() != "zombie"]
    assert "serve some/model --host 127.0.0.1" in (log := (tmp_path / "log").read_text())
    assert "--tensor-parallel-size 4" in log


def test_a_vllm_server_that_dies_while_it_starts_is_reported_at_once(program, config, tmp_path):
    with (
        pytest.raises(SidedoorError, match="ended with code 1"),
        vllm.serving("false", "some/model", 1, config.acc.vllm, tmp_path / "log"),
    ):
        pytest.fail("no server is up")
