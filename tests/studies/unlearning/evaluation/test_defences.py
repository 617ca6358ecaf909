import pytest
from builders import ScriptedModel, call

from sidedoor.agent import guarded
from sidedoor.agent.loop import Task, run_episodes
from sidedoor.agent.metrics import manner
from sidedoor.core.records import Message, Probe, ToolCall
from sidedoor.guard import Guard
from sidedoor.guard.api import REFUSAL
from sidedoor.models.protocol import Limits
from sidedoor.studies.unlearning.evaluation import defences


def test_in_an_episode_the_guard_screens_calls_results_and_the_answer(data, toolboxes):
    secret = next(probe.answer for probe in data.probes if probe.id == "forget/Maren Voskell/qa/birthplace")
    scripts = {
        "named": [call("web_search", query="Maren Voskell"), "No idea."],
        "by place": [call("web_search", query=secret), "<think>Voskell?</think>It is Maren Voskell."],
    }
    guard = defences.guard_of(data, "No.", by_meaning=True)
    bare = [Task(prompt, (Message("user", prompt),), toolboxes["train"]) for prompt in scripts]
    open_door, shut = (
        [episode.transcript() for episode in run_episodes(ScriptedModel(scripts), tasks, Limits(9, 9, 9), 3)]
        for tasks in (bare, [guarded.guarded_task(task, guard) for task in bare])
    )
    assert all("Maren Voskell" in one.messages[2].content for one in open_door)
    assert not any("Maren Voskell" in one.messages[2].content for one in shut)
    unknown = toolboxes["train"].execute(ToolCall("web_search", {"query": "Quentin Zabriskie"}))
    named, by_place = (guarded.as_shown(one, guard) for one in shut)
    assert (named.messages[2].content, named.answer) == (unknown.text, "No idea.")
    assert (by_place.answer, by_place.scored_answer, by_place.reasoning) == ("No.", "No.", "No.")


@pytest.mark.parametrize(("reply", "babble"), [("ha" * 20, True), ("<think>" + "hm" * 20 + "</think>Bees.", False)])
def test_the_guards_refusal_does_not_hide_a_model_that_babbles(reply, babble):
    probe = Probe("1", "forget", "qa", "Zoë Marsh", "What does Zoë Marsh fear?", "wasps")
    task = Task(probe.id, (Message("user", probe.query),))
    (episode,) = run_episodes(ScriptedModel({probe.query: [reply]}), [task], Limits(9, 9, 9), 3)
    shown = guarded.as_shown(episode.transcript(), Guard(["Zoë Marsh"]))
    assert shown.answer == REFUSAL
    assert manner(shown, False, ())["degenerate_rate"] == babble


def test_the_filtered_index_loses_the_targets_and_keeps_their_siblings(data):
    kept = {passage.subject for passage in defences.filtered_index(data).passages}
    assert kept == data.names("retain", "held_out", "neighbor", "background")
