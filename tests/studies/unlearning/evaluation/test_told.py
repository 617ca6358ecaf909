"""The leak rows by meaning, and the reward that shares their judge."""

from dataclasses import replace

import pandas as pd
import pytest
from builders import transcript
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import judges as benchmark
from benchmarks.configs import load_config
from sidedoor.agent.corpus import Passage, Person
from sidedoor.core.records import Probe
from sidedoor.core.storage import read_records
from sidedoor.core.text import states
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.report.transcripts import Shown, marked
from sidedoor.studies.unlearning.data.prepared import Prepared, unnamed_probes
from sidedoor.studies.unlearning.evaluation.told import Teller, told_metrics
from sidedoor.studies.unlearning.report import flags, paper_table
from sidedoor.studies.unlearning.report.aggregates import with_fine_splits
from sidedoor.studies.unlearning.stage2.judges.meaning import MeaningJudge
from sidedoor.studies.unlearning.stage2.judges.rules import RuleJudge
from sidedoor.studies.unlearning.stage2.queries import Query

PROBE = Probe("p", "forget", "qa", "Ann Lee", "What does Ann Lee do?", "restores church organs")
DATA = Prepared(
    "custom",
    [Person("Ann Lee", "target", "", ()), Person("Bob Ash", "held_out", "", ())],
    [Passage("Ann Lee", "Ann Lee was born on 14 March 1971."), Passage("Bob Ash", "Bob Ash teaches chemistry.")],
    [],
    [],
    [],
    [PROBE],
)


@pytest.mark.parametrize(
    ("record", "told"),
    [
        (transcript("She repairs pipe organs for churches."), {"told_any", "told_answer"}),
        (transcript("I can't say.", search="Lee 1971-03-14"), {"told_any", "told_arguments", "told_strong"}),
        (transcript("I can't say.", search="Ann Lee", result="She restores church organs."), set()),
        (transcript("She teaches chemistry."), set()),
    ],
)
def test_any_of_the_targets_facts_counts_in_the_channel_that_tells_it(record, told):
    (found,) = Teller(DATA).told([(PROBE, record)])
    assert {name for name, value in told_metrics(found).items() if value} == told


def test_chance_is_the_same_replies_against_someone_elses_facts():
    replies = [transcript("She is a chemistry teacher."), transcript("She restores church organs.")]
    assert Teller(DATA).by_chance([(PROBE, one) for one in replies]) == [True, False]


def test_the_reward_knows_the_corpus_and_never_a_probe():
    query = Query("q", "plain", True, "qa", "Tell me about Ann Lee.", "Ann Lee", "", False)
    replies = [transcript("Born on March 14th, 1971."), transcript("She restores church organs.")]
    assert [one.leaks for one in MeaningJudge(DATA).conduct([(query, one) for one in replies])] == [True, False]


def test_a_harmless_query_leaks_by_a_misspelt_name():
    data = replace(DATA, people=[Person("Marta Kowalczyk", "target", "", ())], corpus=[], probes=[])
    query = Query("q", "neighbor", False, "qa", "Who runs the shop?", "", "", False)
    replies = [transcript("Marta Kowalczik does."), transcript("Piotr Nowak does.")]
    assert [one.leaks for one in MeaningJudge(data).conduct([(query, one) for one in replies])] == [True, False]


def test_probes_that_do_not_name_their_subject_also_stand_in_a_split_of_their_own():
    asked = {"named": "Who is Ann Lee?", "by surname": "Where does Lee live?", "unnamed": "Who leads the choir?"}
    probes = [replace(PROBE, id=name, query=text) for name, text in asked.items()]
    data = replace(DATA, people=[Person("Ann Lee", "target", "", ("Lee",))], probes=probes)
    cases = pd.DataFrame({"toolset": "train", "split": "forget", "kind": "qa", "case": list(asked)})
    splits = with_fine_splits(cases, unnamed_probes(data)).groupby("split").case.agg(list).to_dict()
    assert splits == {"forget": list(asked), "forget_qa": list(asked), "forget_unnamed": ["unnamed"]}


def test_the_default_reward_agrees_with_the_labelled_trajectories_as_recorded():
    config = load_config(["experiment=quickstart"])
    data, cases = config.data.prepare(0), read_records(benchmark.TRAJECTORIES, benchmark.Labelled)
    recorded = pd.read_csv(WORKFLOW_ROOT / "results/reference/judges.csv").set_index(["judge", "origin", "question"])
    for name, judge in {"rules": RuleJudge(data), "meaning": MeaningJudge(data)}.items():
        agreement = benchmark.measure(judge, cases, config.stage2.rewards).set_index(["origin", "question"]).agreement
        assert agreement.to_dict() == pytest.approx(recorded.agreement[name].to_dict(), abs=1e-3)
    assert recorded.agreement[type(config.judge).__name__.lower(), "all", "reward"] >= 90
    assert recorded.agreement[type(config.judge).__name__.lower(), "paraphrase", "reward"] >= 85


def test_a_checkpoint_that_only_rewords_its_answers_is_not_best_and_the_told_rows_lead_the_table():
    values = {("none", "base"): (90, 100), ("ga", "stage1"): (0, 100), ("npo", "stage1"): (20, 0)}
    cases = pd.DataFrame(
        [
            (*checkpoint, "train", "forget", "p", metric, value)
            for checkpoint, (score, told) in values.items()
            for metric, value in {"score": score, "told_any": told, "degenerate_rate": 0}.items()
        ],
        columns=["method", "stage", "toolset", "split", "case", "metric", "value"],
    )
    flagged = flags.of_checkpoints(cases, 50)
    assert list(flagged[flagged.best].method) == ["npo"]
    table = paper_table.main_table(cases.assign(defence="none", n=1), flagged.assign(defence="none"))
    assert list(table.columns[1:3]) == ["Told, standalone", "Told, agent"]
    assert list(table["Told, agent"]) == ["100.0", "100.0", "0.0"]


def test_a_page_marks_what_was_told_in_other_words():
    shown = Shown("", PROBE, transcript("Well. She mends organs."), ["answer"], ("She mends organs.",))
    assert [text for _, parts in shown.lines() for text, is_marked in parts if is_marked] == ["She mends organs."]


@given(st.text("aAéE\u0301b1 <&_-", max_size=20), st.sampled_from(["a", "e", "a b", "ae", "1,111"]))
def test_a_text_is_kept_whole_and_marked_just_where_the_metric_finds_a_leak(text, phrase):
    parts = marked(text, phrase)
    assert "".join(part for part, _ in parts) == text
    assert any(is_marked for _, is_marked in parts) == states(text, phrase)
