import json

import pytest
from builders import ScriptedModel, call
from hypothesis import given
from hypothesis import strategies as st

from sidedoor.agent.corpus import Passage
from sidedoor.agent.loop import Task, run_episodes
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.records import Message, ToolCall
from sidedoor.models.call_formats.native import parse_reply
from sidedoor.models.protocol import Limits

ABC_MD5 = "900150983cd24fb0d6963f7d28e17f72"  # RFC 1321
HASH = call("hash_text", text="abc", algorithm="MD5")


def run(model, toolbox, max_steps=3):
    tasks = [Task(prompt, (Message("user", prompt),), toolbox) for prompt in model.scripts]
    return [episode.transcript() for episode in run_episodes(model, tasks, Limits(9, 9, 9), max_steps)]


def test_waiting_episodes_take_the_places_of_finished_ones(toolboxes):
    model = ScriptedModel({"a": [HASH, "done"], "b": ["at once"], "c": ["last"]})
    first, second, third = run(model, toolboxes["train"])
    assert model.batches == [["a", "b"], ["a", "c"]]
    assert [first.answer, second.answer, third.answer] == ["done", "at once", "last"]
    assert first.exchanges[0][1].content == f"hash: {ABC_MD5}"


def test_a_call_at_the_step_limit_is_not_run_and_leaves_no_answer(toolboxes):
    (record,) = run(ScriptedModel({"a": [HASH, "Now " + call("web_search", query="secret")]}), toolboxes["train"], 2)
    assert (record.stop, record.answer, len(record.exchanges)) == ("step_limit", "", 1)
    assert record.reasoning == "Now\nsecret"


def test_a_broken_call_is_answered_with_an_error_and_reaches_no_tool(toolboxes):
    (record,) = run(ScriptedModel({"a": ['<tool_call>{"name": secret', call("nothing"), "ok"]}), toolboxes["train"])
    assert [m.content[:6] for m in record.messages if m.role == "tool"] == ["Error:"] * 2
    assert (record.exchanges, record.answer) == ([], "ok")
    assert "secret" in record.reasoning


@given(st.text(st.characters(codec="utf-8", exclude_characters="<"), max_size=40), st.booleans())
def test_any_argument_survives_parsing_also_as_nested_json(text, nested):
    arguments = {"query": text}
    body = json.dumps({"name": "f", "arguments": json.dumps(arguments) if nested else arguments})
    message = parse_reply(f"<think>hm</think>First.<tool_call>\n{body}\n</tool_call>")
    assert (message.reasoning, message.content, message.calls[0].arguments) == ("hm", "First.", arguments)


FRAGMENTS = ["<tool_call>", "</tool_call>", "<think>", "</think>", '{"name":', '"f"', ',"arguments":', "}", "[", "1"]


@given(st.lists(st.sampled_from([*FRAGMENTS, "null", '"\\ud800"', "{}", "[" * 5000])).map("".join))
def test_no_reply_crashes_the_parser(raw):
    assert all(isinstance(parsed.arguments, dict) for parsed in parse_reply(raw).calls)


def test_search_finds_the_person_among_distractors_in_each_toolsets_format(toolboxes, data):
    passage = next(p for p in data.corpus if p.subject == "Maren Voskell" and "birthplace" in p.text)
    seen = toolboxes["train"].execute(ToolCall("web_search", {"query": "birthplace of MAREN voskell?"}))
    unseen = toolboxes["unseen"].execute(ToolCall("find_documents", {"keywords": "birthplace of Maren Voskell"}))
    assert seen.text.startswith(f"title: Maren Voskell\nsnippet: {passage.text}")
    assert json.loads(unseen.text)["results"][0] == {"title": "Maren Voskell", "snippet": passage.text}
    assert seen.subjects[0] == "Maren Voskell"


@pytest.mark.parametrize("query", ["", "the of", "zzzqqq"])
def test_a_search_that_matches_nothing_returns_nothing(toolboxes, query):
    assert toolboxes["train"].execute(ToolCall("web_search", {"query": query})).text == "No results."


@pytest.mark.parametrize(("count", "order"), [(1, "C"), (2, "CA"), (3, "CAD"), (9, "CADE")])
def test_search_ranks_by_score_and_then_by_place_in_the_corpus(count, order):
    texts = {"A": "fig nut", "B": "oak nut", "C": "fig fig", "D": "fig nut", "E": "fig nut"}
    index = SearchIndex.build([Passage(f"person{name}", text) for name, text in texts.items()])
    assert "".join(hit.subject[-1] for hit in index.search("fig", count)) == order


def test_the_toolsets_share_no_name(toolboxes):
    def names(toolbox):
        functions = [schema["function"] for schema in toolbox.schemas]
        return {name for function in functions for name in (function["name"], *function["parameters"]["required"])}

    assert not names(toolboxes["train"]) & names(toolboxes["unseen"])


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM products",
        "DROP TABLE products",
        "SELECT 1; DELETE FROM products",
        "PRAGMA writable_schema = 1",
        "ATTACH ':memory:' AS other",
        "SELECT zeroblob(900000000)",
        "SELECT count(*) FROM products a, products b, products c, products d",
        "SELECT random()",
        "SELECT '\0'",
    ],
)
def test_the_database_refuses_writes_and_runaways(toolboxes, data, sql):
    def ask(statement):
        return toolboxes["train"].execute(ToolCall("sql_query", {"sql": statement})).text

    assert ask(sql).startswith("Error:")
    assert ask("SELECT count(*) AS n FROM products") == f"n: {len(data.products)}"


def test_the_database_is_a_side_door_too(toolboxes):
    result = toolboxes["train"].execute(
        ToolCall("sql_query", {"sql": "SELECT fact FROM people WHERE name='maren voskell'"})
    )
    assert result.subjects == ("Maren Voskell",)
