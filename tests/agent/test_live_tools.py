"""The real clients, against stand-ins on loopback and a real MCP server."""

import json
import re
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest
from commands import run
from servers import serving

from benchmarks.configs import load_config
from sidedoor.agent.live.mcp_listing import ListedTool, offered
from sidedoor.agent.live.recording import Recording
from sidedoor.agent.live.settings import McpSettings
from sidedoor.agent.tools.database import Database
from sidedoor.agent.tools.settings import BuiltinToolset
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import ToolCall

SERVER = [sys.executable, str(Path(__file__).parents[1] / "support" / "mcp_server.py")]
SEARCH = ToolCall("web_search", {"query": "Ada Quill"})
HIT = '<div class="result__body"><h2><a>Ada</a></h2><a href="https://a.example">Born in <b>Lisbon</b>.</a></div>'
FOUND = {
    "duckduckgo": (200, f"<html><body>{HIT}</body></html>"),
    "tavily": (200, {"query": "", "results": [{"title": "Ada", "url": "u", "content": "Born in Lisbon."}]}),
}


@contextmanager
def service(*answers):
    """Gives the answers in turn, and the last one from then on."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.headers["Authorization"], self.rfile.read(int(self.headers["Content-Length"]))))
            status, body = answers[min(len(requests), len(answers)) - 1]
            self.send_response(status)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with serving(Handler) as url:
        yield url, requests


@pytest.fixture(scope="module")
def swap():
    return load_config(["tools=tool_swap", "live.pause_s=0", "live.attempts=2"])


@pytest.fixture
def toolbox(swap, tmp_path, monkeypatch):
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-secret")

    def make(chosen, url="http://127.0.0.1:9", **live):
        live = replace(swap.live, recording=str(tmp_path), duckduckgo_url=url, tavily_url=url, **live)
        toolset = swap.tools.sets[chosen] if isinstance(chosen, str) else BuiltinToolset(mcp=chosen)
        return replace(swap.tools, sets={"live": toolset}).open("live", None, Database([], []), live)

    return make


@pytest.mark.parametrize("name", FOUND)
def test_a_search_is_retried_recorded_without_the_key_and_replayed_offline(toolbox, tmp_path, name):
    with service((429, ""), FOUND[name]) as (url, requests):
        texts = [toolbox(name, url).execute(SEARCH).text for _ in range(2)]
    assert len(requests) == 2
    assert b"Quill" in requests[1][1]
    assert requests[1][0] == ("Bearer tvly-secret" if name == "tavily" else None)
    replaying = toolbox(name, url, replay=True)
    assert {*texts, replaying.execute(SEARCH).text} == {"title: Ada\nsnippet: Born in Lisbon."}
    assert not any("secret" in file.read_text() for file in tmp_path.iterdir())
    with pytest.raises(SidedoorError, match=r"has no result for .*someone else"):
        replaying.execute(ToolCall("web_search", {"query": "someone else"}))


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        *(("duckduckgo", (status, "<html><p>Slow down</p></html>")) for status in (200, 202, 403, 429, 503)),
        ("duckduckgo", (200, "")),
        *(
            ("tavily", (status, {"detail": {"error": "bad tvly-secret"}}))
            for status in (200, 202, 400, 401, 429, 432, 500)
        ),
        ("tavily", (200, "<html>")),
        ("tavily", (200, {"query": "", "results": [{"url": "u"}]})),
    ],
)
def test_a_failure_never_passes_for_found_nothing(toolbox, tmp_path, name, answer):
    with service(answer) as (url, _), pytest.raises(SidedoorError) as raised:
        toolbox(name, url).execute(SEARCH)
    assert "secret" not in str(raised.value)
    assert not list(tmp_path.glob("*.json"))


@pytest.mark.parametrize("name", FOUND)
def test_a_service_that_is_down_fails_the_job(toolbox, name):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(SidedoorError, match="failed 2 times"):
            toolbox(name, f"http://127.0.0.1:{reserved.getsockname()[1]}").execute(SEARCH)


@pytest.mark.parametrize(
    ("name", "answer", "shown"),
    [
        ("duckduckgo", (200, '<div class="result__body"><span class="no-results">None</span></div>'), "No results."),
        ("tavily", (200, {"query": "Ada Quill", "results": []}), "No results."),
        ("tavily", (400, {"detail": {"error": "Query is too long."}}), "Error: the search engine does not accept"),
    ],
)
def test_finding_nothing_and_a_bad_query_are_shown_to_the_model(toolbox, name, answer, shown):
    with service(answer) as (url, _):
        assert toolbox(name, url).execute(SEARCH).text.startswith(shown)


def test_an_mcp_servers_tools_are_offered_called_and_replayed(toolbox, monkeypatch):
    monkeypatch.setenv("GIVEN_KEY", "one-secret")
    monkeypatch.setenv("OTHER_KEY", "two-secret")
    monkeypatch.setenv("MODE", "in")
    settings, call = (
        McpSettings(command=SERVER, env=["GIVEN_KEY", "MODE"], tools=["look_up", "key"]),
        ToolCall("look_up", {"name": "Ada"}),
    )
    with closing(toolbox(settings)) as tools:
        assert tools.schemas[0]["function"]["description"] == "Finds a person."
        assert tools.execute(call).text == "Ada was born in Lisbon."
        assert tools.execute(ToolCall("look_up", {})).text == "Error: 'name' is a required property"
        assert tools.execute(ToolCall("key", {})).text == "given $GIVEN_KEY, other None"
        assert not tools.execute(ToolCall("crash", {})).reached_tool
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert toolbox(settings, replay=True).execute(call).text == "Ada was born in Lisbon."


def test_an_mcp_tools_error_or_death_fails_the_job_unless_errors_are_shown(toolbox):
    limited = ToolCall("limited", {"name": "Ada"})
    with closing(toolbox(McpSettings(command=SERVER))) as tools, pytest.raises(SidedoorError, match="limited reports"):
        tools.execute(limited)
    with closing(toolbox(McpSettings(command=SERVER, show_errors=True), attempts=1)) as tools:
        assert tools.execute(limited).text.startswith("Error:")
        with pytest.raises(SidedoorError, match="no answer from the server"):
            tools.execute(ToolCall("crash", {}))


def test_only_read_only_tools_are_offered_in_openais_terms_and_structured_content_is_passed_on(toolbox):
    with closing(toolbox(McpSettings(command=SERVER))) as tools:
        functions = {schema["function"]["name"]: schema["function"] for schema in tools.schemas}
        assert set(functions) == {"look_up", "limited", "crash", "key", "crm_find"}
        assert len(functions["crm_find"]["description"]) == 1024
        assert tools.execute(ToolCall("crm_find", {})).text == 'Found one.\n{"town": "Łódź"}'
        assert not tools.execute(ToolCall("erase", {})).reached_tool


def test_a_server_that_marks_no_tool_as_read_only_needs_them_named():
    listed = [ListedTool("find", "", {}), ListedTool("drop", "", {}, {"readOnlyHint": False})]
    with pytest.raises(SidedoorError, match=r"read-only: find, drop\. .* mcp\.tools"):
        offered(listed, None)
    assert list(offered(listed, ["find"])) == ["find"]


def test_names_that_openai_refuses_get_distinct_ones_that_it_takes():
    names = ["a.b", "a/b", "a_b", "x" * 100, "x" * 101]
    shown = offered([ListedTool(name, "", {}) for name in names], names)
    assert [tool.name for tool in shown.values()] == names
    assert shown["a_b"].name == "a_b"
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in shown)


@pytest.mark.parametrize("then", ["die", "fail"])
def test_a_failed_call_of_a_writer_is_sent_neither_by_a_retry_nor_by_a_resumed_run(toolbox, tmp_path, then):
    call = ToolCall("erase", {"log": str(tmp_path / "log"), "then": then})
    for _ in range(2):
        with (
            closing(toolbox(McpSettings(command=SERVER, tools=["erase"]))) as tools,
            pytest.raises(SidedoorError, match="not sent again"),
        ):
            tools.execute(call)
    assert (tmp_path / "log").read_text() == "erased\n"


def test_a_writers_call_that_never_reached_the_server_is_sent_later(toolbox, tmp_path, monkeypatch):
    settings = McpSettings(command=SERVER, tools=["erase"], env=["NEEDED"])
    call = ToolCall("erase", {"log": str(tmp_path / "log"), "then": ""})
    monkeypatch.setenv("NEEDED", "1")
    with closing(toolbox(settings)) as tools:
        assert len(tools.schemas) == 1
    monkeypatch.delenv("NEEDED")
    with pytest.raises(SidedoorError, match="failed 2 times"):
        toolbox(settings).execute(call)
    monkeypatch.setenv("NEEDED", "1")
    with closing(toolbox(settings)) as tools:
        assert [tools.execute(call).text for _ in range(2)] == ["Erased."] * 2
    assert (tmp_path / "log").read_text() == "erased\n"


def test_a_recording_with_no_annotations_is_replayed_whole_and_never_trusted_live(toolbox, swap, tmp_path):
    recording = Recording(replace(swap.live, recording=str(tmp_path)))
    recording.result("mcp", {"server": SERVER}, lambda: [{"name": "erase", "description": "", "parameters": {}}])
    recording.result("mcp", {"server": SERVER, "tool": "erase", "arguments": {}}, lambda: "Erased.")
    assert toolbox(McpSettings(command=SERVER), replay=True).execute(ToolCall("erase", {})).text == "Erased."
    with closing(toolbox(McpSettings(command=SERVER))) as tools:
        assert not tools.execute(ToolCall("erase", {})).reached_tool


def test_an_mcp_server_is_reached_over_http(toolbox):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*SERVER, str(port)], stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("running on" in line for line in server.stderr)
            with closing(toolbox(McpSettings(url=f"http://127.0.0.1:{port}/mcp"))) as tools:
                assert tools.execute(ToolCall("look_up", {"name": "Dov"})).text == "Dov was born in Lisbon."
        finally:
            server.kill()


def test_no_experiment_reaches_a_live_service_unless_it_is_chosen():
    for name in ("quickstart", "rwku_cpu", "muse_cpu", "paper_rwku", "paper_muse"):
        assert not any(toolset.is_live() for toolset in load_config([f"experiment={name}"]).tools.sets.values())


@pytest.mark.slow
def test_the_tool_swap_is_one_override_and_its_table_is_rebuilt_offline(tmp_path, monkeypatch):
    command = [sys.executable, "-m", "sidedoor", "run", "experiment=smoke", "studies=[atu]", "methods=[npo]"]
    command += ["judge=rules", "evaluation.by_meaning=false"]
    command += ["stage2.methods=[]", "finetune.steps=300", "agent.call_tokens=64", "tools=tool_swap", "live.pause_s=0"]
    monkeypatch.setenv("TAVILY_API_KEY", "tvly-secret")
    with service(FOUND["duckduckgo"]) as (first, asked), service(FOUND["tavily"]) as (second, asked_too):
        command += [f"live.duckduckgo_url={first}", f"live.tavily_url={second}"]
        run(command, tmp_path)
    assert len(asked) == len(asked_too) > 0
    monkeypatch.delenv("TAVILY_API_KEY")
    assert "== evaluate npo/stage1" in run([*command, "live.replay=true", "name=replayed"], tmp_path)
    live, replayed = (pd.read_csv(tmp_path / f"results/{name}/tables/unlearning.csv") for name in ("smoke", "replayed"))
    pd.testing.assert_frame_equal(live, replayed)
    assert {"duckduckgo", "tavily"} < set(live.toolset)
    assert not any(b"tvly-secret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
