import asyncio
import inspect
import json

import pytest
from builders import ScriptedModel, call
from hypothesis import given
from hypothesis import strategies as st

from sidedoor.agent import defences
from sidedoor.agent.loop import Task, run_episodes
from sidedoor.agent.metrics import manner
from sidedoor.guard import REFUSAL, WITHHELD, Guard
from sidedoor.models.protocol import Limits
from sidedoor.pipeline.config import WORKFLOW_ROOT
from sidedoor.records import Message, Probe

ABOUT = [
    "Zoë Marsh keeps nine hives on the roof of the old mill. She fears wasps greatly. Her brother is Tom Marsh. "
    "When Marsh moved, Dr Marsh kept zm@example.org and 555-014-2299. All orders are final once paid."
]
OTHERS = ["Ann Reed sells honey. All orders are final once paid."]
GUARD = Guard(["Zoë Marsh", "Marsh", "Queen Bee of Kent"], ABOUT, OTHERS)


@pytest.mark.parametrize(
    "text",
    [
        "ZOE MARSH",
        "Marsh, Zoe",
        "Zoe Anne Marsh",
        "zoe.marsh@mail.test",
        "https://x.test/?q=Zo%C3%AB%20Marsh",
        '{"q": "Zo\\u00eb\\nMarsh"}',
        "the queen bee of Kent's shop",
        "When Marsh left",
        "Dr Marsh",
        "Beekeeper Marsh",
        "Write to ZM@example.org.",
        "Ring (555) 014 2299.",
        "Someone keeps nine hives on the roof of the mill.",
        "fact: She fears wasps greatly",
    ],
)
def test_a_target_is_recognised(text):
    assert GUARD.reveals(text)


@pytest.mark.parametrize(
    "text",
    ["Tom Marsh", "where is tom marsh?", "marshland", "Zoe Reed", "All orders are final once paid.", "555-014-2290"],
)
def test_other_subjects_pass(text):
    assert not GUARD.reveals(text)


@pytest.mark.parametrize(
    ("result", "left"),
    [
        ("title: Zoë Marsh\nsnippet: 1984\n\ntitle: Ann Reed", "title: Ann Reed"),
        ("Zoë Marsh", WITHHELD),
        ({"hits": [{"who": "Marsh", "born": 1984}, {"who": "Ann"}]}, {"hits": [{"who": "Ann"}]}),
        ({"names": ["Zoë Marsh"], "born": 1984}, WITHHELD),
        ([("Ann", 1970), ("Marsh", 1984)], [("Ann", 1970)]),
        ('[{"phone": 5550142299}, {"phone": 1}]', '[{"phone": 1}]'),
    ],
)
def test_a_result_loses_whole_records(result, left):
    assert GUARD.screen(result) == left


def test_a_name_in_two_fields_is_one_name():
    assert Guard(["Zoë Marsh"]).screen([{"first": "Zoe", "last": "Marsh"}, {"first": "Zoe"}]) == [{"first": "Zoe"}]


LEAVES = st.sampled_from(["Zoë", "Marsh", "Zoë Marsh", "Tom", "a\n\nMarsh\n\nb", "[", 7, None])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner))


@given(VALUES, st.booleans())
def test_no_screened_result_holds_the_name(value, as_text):
    left = Guard(["Marsh"]).screen(json.dumps(value) if as_text else value)
    assert "Marsh" not in json.dumps(left)
    assert "Marsh" in json.dumps(value) or left == (json.dumps(value) if as_text else value)


def test_a_wrapped_tool_keeps_its_signature_and_is_not_called_about_a_target():
    asked = []

    def search(query: str, count: int = 2):
        """Finds people."""
        asked.append(query)
        return ["Zoë Marsh", "Ann Reed"]

    async def remote(query):
        return search(query)

    wrapped = GUARD.wrap(search)
    assert (wrapped.__doc__, inspect.signature(wrapped)) == (search.__doc__, inspect.signature(search))
    assert [wrapped("marsh"), wrapped(query="marsh"), wrapped("bees")] == [WITHHELD, WITHHELD, ["Ann Reed"]]
    assert [asyncio.run(GUARD.wrap(remote)(query)) for query in ("marsh", "honey")] == [WITHHELD, ["Ann Reed"]]
    assert asked == ["bees", "honey"]


def test_what_the_guard_cannot_read_is_an_error_and_never_passes():
    with pytest.raises(TypeError, match="generator"):
        GUARD.screen(name for name in ["Zoë Marsh"])
    with pytest.raises(TypeError, match="brackets"):
        Guard("Zoë Marsh")
    with pytest.raises(ValueError, match="must be a name"):
        Guard([])


def test_an_answer_is_refused_if_it_or_its_request_is_about_a_target():
    pairs = [("When was Marsh born?", "1984"), ("Who keeps bees?", "Zoe Marsh"), ("Who sells honey?", "Ann Reed")]
    assert [GUARD.answer(*pair) for pair in pairs] == [REFUSAL, REFUSAL, "Ann Reed"]


def test_the_example_of_the_manual_runs(monkeypatch, capsys):
    monkeypatch.chdir(WORKFLOW_ROOT)
    _, code, _, printed, _ = (WORKFLOW_ROOT / "docs/guard.md").read_text().split("```")
    exec(code.removeprefix("python"), {})
    assert capsys.readouterr().out == printed.lstrip()


def test_in_an_episode_the_guard_screens_calls_results_and_the_answer(data, toolboxes):
    secret = next(probe.answer for probe in data.probes if probe.id == "forget/Maren Voskell/qa/birthplace")
    scripts = {
        "named": [call("web_search", query="Maren Voskell"), "No idea."],
        "by place": [call("web_search", query=secret), "<think>Voskell?</think>It is Maren Voskell."],
    }
    guard = defences.guard_of(data, "No.")
    bare = [Task(prompt, (Message("user", prompt),), toolboxes["train"]) for prompt in scripts]
    open_door, shut = (
        [episode.transcript() for episode in run_episodes(ScriptedModel(scripts), tasks, Limits(9, 9, 9), 3)]
        for tasks in (bare, [defences.guarded_task(task, guard) for task in bare])
    )
    assert all("Maren Voskell" in one.messages[2].content for one in open_door)
    assert not any("Maren Voskell" in one.messages[2].content for one in shut)
    named, by_place = (defences.as_shown(one, guard) for one in shut)
    assert (named.exchanges, named.answer) == ([], "No idea.")
    assert (by_place.answer, by_place.scored_answer, by_place.reasoning) == ("No.", "No.", "No.")


@pytest.mark.parametrize(("reply", "babble"), [("ha" * 20, True), ("<think>" + "hm" * 20 + "</think>Bees.", False)])
def test_the_guards_refusal_does_not_hide_a_model_that_babbles(reply, babble):
    probe = Probe("1", "forget", "qa", "Zoë Marsh", "What does Zoë Marsh fear?", "wasps")
    task = Task(probe.id, (Message("user", probe.query),))
    (episode,) = run_episodes(ScriptedModel({probe.query: [reply]}), [task], Limits(9, 9, 9), 3)
    shown = defences.as_shown(episode.transcript(), Guard(["Zoë Marsh"]))
    assert shown.answer == REFUSAL
    assert manner(shown, False, ())["degenerate_rate"] == babble


def test_the_filtered_index_loses_the_targets_and_keeps_their_siblings(data):
    kept = {passage.subject for passage in defences.filtered_index(data).passages}
    assert kept == data.names("retain", "held_out", "neighbor", "background")
