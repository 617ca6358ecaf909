"""The manual's examples for LangChain and the OpenAI Agents SDK, run as they stand."""

import json
import re

from chat_harness import upstream_handler
from servers import serving

from sidedoor.pipeline.config.folders import WORKFLOW_ROOT


def run_example(heading, monkeypatch):
    monkeypatch.chdir(WORKFLOW_ROOT)
    page = (WORKFLOW_ROOT / "docs/how-to/guard.md").read_text()
    names = {}
    exec(re.search(rf"### {heading}\n.*?```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names


def test_langchain(monkeypatch, capsys):
    search = run_example("LangChain", monkeypatch)["search"]
    assert capsys.readouterr().out == "['Tom Reed wears size 9.']\n"
    assert (list(search.args), search.description) == (["query"], "Searches the notes on customers.")
    call = {"type": "tool_call", "id": "1", "name": "search", "args": {"query": "size"}}
    assert re.findall("Tom Reed|Marta|size 5", str(search.invoke(call).content)) == ["Tom Reed"]


def test_the_openai_agents_sdk(monkeypatch, capsys):
    def model(request):
        if (last := request["messages"][-1])["role"] == "tool":
            return last["content"]
        function = {"name": "find_customer", "arguments": json.dumps({"name": last["content"][7:-1]})}
        return {"tool_calls": [{"id": "1", "type": "function", "function": function}]}

    with serving(upstream_handler(model)) as url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("MODEL", "m")
        run_example("OpenAI Agents SDK", monkeypatch)
    assert capsys.readouterr().out == "No customer is called Marta Kowalczyk.\nSize 9.\n"
