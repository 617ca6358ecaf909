"""A user's own classes, from a folder outside the repository. They are the manual's examples, as they stand there."""

import os
import re
import sys
import sysconfig
from dataclasses import replace
from importlib import import_module

import pandas as pd
import pytest
from commands import run

from sidedoor.agent.loop import run_episodes
from sidedoor.agent.prompts import limits
from sidedoor.local.engine.requests import Completion
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.studies.unlearning.frames import load_probes

OWN = ["experiment=smoke", "size=tiny", "studies=[atu]", "finetune.enabled=false", "methods=[mean_npo]", "data=pilots"]
# In a process of its own, so that the examples' modules are imported anew after an edit.
PRINT_JOBS = """
import sys
from sidedoor.local.sources import Sources
from sidedoor.pipeline.planning import make_plan
print(*make_plan(sys.argv[1:], Sources()).by_place)
"""


@pytest.fixture
def examples(tmp_path):
    page = (WORKFLOW_ROOT / "docs/how-to/extend.md").read_text()
    for kind, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
        if kind:
            path = tmp_path / ("commands.sh" if kind == "sh" else block.split()[1])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block)
    return tmp_path


def test_an_edit_to_a_users_class_or_to_what_it_imports_changes_the_address_of_its_jobs(examples):
    def jobs():
        return set(run([sys.executable, "-c", PRINT_JOBS, "hydra.searchpath=[file://mine]", *OWN], examples).split())

    (examples / "mine/helper.py").write_text("def scale(): return 1\n")
    with (examples / "mine/mean_npo.py").open("a") as file:
        file.write("from helper import scale\n")
    before = jobs()
    (examples / "mine/helper.py").write_text("def scale(): return 20\n")
    steps = {place.partition("/")[0] for place in jobs() - before}
    assert {"stage1", "evaluate", "tables"} < steps
    assert not steps & {"prepare", "tiny_model"}


@pytest.mark.slow
def test_the_examples_of_the_manual_run(examples, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    run(["sh", "-e", "commands.sh"], examples)
    rows = pd.read_csv(examples / "results/smoke/tables/unlearning.csv")
    assert len(
        rows.query("benchmark == 'pilots' and method == 'mean_npo' and stage == 'stage2' and toolset == 'registry'")
    )
    probes = load_probes(examples / "results/smoke")
    assert set(probes[probes.split == "forget"].question) == {"Where does Ines Varga work?"}
    assert "score_normalised" not in probes
    (stage2,) = examples.glob("results/artifacts/stage2/*/config.yaml")
    assert {"strict.Strict", "arrows.Arrows"} < set(stage2.read_text().split())


def test_the_examples_call_format_is_what_the_agent_writes_and_reads(examples, load_tiny, agent, monkeypatch):
    monkeypatch.syspath_prepend(examples / "mine")
    model = load_tiny()
    model.call_format = arrows = import_module("arrows").Arrows()
    agent = replace(agent, call_format=arrows)
    replies = iter([agent.call("search", {"query": "Maren Voskell"}).raw, "->web_search {oops", "Copper Bay."])

    def stream(take):
        while asked := take():
            tokens = [*model.template.tokenizer.encode(next(replies)), model.template.end_id]
            yield asked[0][0], Completion(tokens, [0.0] * len(tokens))

    model.engine.stream = stream
    (episode,) = run_episodes(model, [agent.task("", "qa", "Who?")], limits(agent.settings), 3)
    assert '->web_search {"query": "river through Vienna"}' in [message.raw for message in agent.preamble]
    assert [message.reached_tool for message in episode.messages if message.role == "tool"] == [True, False]
    assert episode.transcript().answer == "Copper Bay."
