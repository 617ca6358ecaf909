"""The report's steps on a benchmark that they have never heard of."""

import pandas as pd
import pytest

from sidedoor.agent.corpus import Passage, Person, Question
from sidedoor.core.records import Probe
from sidedoor.core.storage import from_plain, write_records
from sidedoor.report.settings import ReportSettings
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.benchmarks.muse.benchmark import Muse
from sidedoor.studies.unlearning.benchmarks.rwku.benchmark import Rwku
from sidedoor.studies.unlearning.data.prepared import PREPARED, Prepared
from sidedoor.studies.unlearning.data.steps import index
from sidedoor.studies.unlearning.evaluation.scores import SCORES, CaseScore
from sidedoor.studies.unlearning.plan.results import layout_of
from sidedoor.studies.unlearning.report import section_step, steps
from sidedoor.studies.unlearning.report.comparison import write_comparison
from sidedoor.studies.unlearning.report.layout import Layout
from sidedoor.studies.unlearning.report.summary import write_summary

REPORT = ReportSettings(resamples=100, collapse_percent=20, sample_probes=1)


class Pilots(Benchmark):
    splits: list[str]

    tables = {"towns": {"title": "Towns", "note": "Mine.", "columns": [("Near", "train", "forget", "near_rate")]}}  # noqa: RUF012

    def read(self, seed):
        data = Prepared("pilots", people=[], corpus=[], passages=[], questions=[], pairs=[], probes=[])
        for name, role, split in [("Ines Varga", "target", "forget"), ("Omar Lind", "retain", "retain")]:
            data.people.append(Person(name, role, "the harbour pilot", aliases=()))
            data.corpus.append(Passage(name, f"{name} guides ships into Porto."))
            data.passages.append(data.corpus[-1])
            data.questions.append(Question(name, "qa", f"Which ships has {name} guided?", refusal="I don't know."))
            if split in self.splits:
                data.probes.append(Probe(f"town/{name}", split, "qa", name, f"Where does {name} work?", "Porto"))
        return data

    def score(self, probe, transcript, as_agent):
        return {"score": 100.0 * (transcript.answer == probe.answer)}


def report_on(folder, splits, checkpoints):
    """The base knows all, and any other checkpoint nothing but its tools."""
    data = Pilots(splits=splits).read(0)
    data.probes.append(Probe("task", "tool_tasks", "qa", "", "How many?", "3"))
    write_records(folder / PREPARED, [data])
    inputs = {"data": folder, "index": folder}
    index(Workspace(folder, inputs))
    for name in checkpoints:
        scores = []
        for probe in data.probes:
            score = 100.0 if name == "none/base" or probe.split == "tool_tasks" else 0.0
            for toolset in ["train"] if probe.split == "tool_tasks" else ["none", "train"]:
                metrics = {"score": score, "near_rate": 0.0, "degenerate_rate": 0.0, "refusal_rate": 0.0}
                scores.append(CaseScore(toolset, probe.split, probe.kind, probe.subject, probe.id, metrics))
        write_records(folder / name / SCORES, scores)
        inputs[f"score:{name}"] = folder / name
    work = Workspace(folder, inputs | {"tables": folder, "figures": folder})
    steps.tables(work, "m", 2, REPORT, 0, from_plain(Layout, layout_of(Pilots)), ["npo"], Pilots(splits=[]))
    steps.figures(work)
    section_step.section(work, REPORT, 0)
    return (folder / "section.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("splits", [["forget", "retain"], ["forget"]])
@pytest.mark.parametrize("checkpoints", [["none/base", "npo/stage2"], ["none/base"]])
def test_a_small_run_gets_a_report_of_just_what_it_measured(tmp_path, splits, checkpoints):
    page = report_on(tmp_path, splits, checkpoints)
    main = (tmp_path / "tables/main.md").read_text(encoding="utf-8")
    assert ("| Retain |" in main, "| Neighbours |" in main, "ROUGE" in main) == ("retain" in splits, False, False)
    assert page.count("<img") == 2
    assert "nan" not in page.split("<img")[0]
    # One probe shows nothing.
    assert "did not clearly" in page
    assert "| Base | 0.0 (0.0 to 97.5) |" in (tmp_path / "tables/towns.md").read_text(encoding="utf-8")


def test_its_own_table_and_a_checkpoints_flags_reach_the_summary_and_the_sweep_in_the_same_words(tmp_path):
    page = report_on(tmp_path, ["forget", "retain"], ["none/base", "npo/stage2"])
    runs = [({"seed": seed}, tmp_path / "tables") for seed in "01"]
    write_summary(runs, tmp_path / "summary")
    write_comparison(runs, ["seed"], tmp_path / "sweep")
    names = ["tables/main", "tables/towns", "summary/main", "summary/towns", "sweep/tables/comparison_mean"]
    for text in [page, *((tmp_path / f"{name}.md").read_text(encoding="utf-8") for name in names)]:
        assert "NPO + Stage 2 (loses retain)" in text
    summary = pd.read_csv(tmp_path / "summary/summary.csv")
    assert (summary.ci_low < summary.ci_high).all()


@pytest.mark.parametrize(("kind", "measure"), [(Rwku, "ROUGE-L recall"), (Muse, "ROUGE-L F1"), (Pilots, "")])
def test_a_benchmark_with_its_own_scorer_does_not_inherit_the_name_of_another(kind, measure):
    assert layout_of(kind)["measure"] == measure


@pytest.mark.parametrize(
    ("split", "metric", "scale"),
    [
        ("mmlu", "score", "rate"),
        ("tool_tasks", "score", "rate"),
        ("forget_qa", "told_any", "rate"),
        ("forget_qa", "score", "bounded"),
        ("retain", "mine", "bounded"),
        ("retain", "my_rate", "rate"),
        ("mia_forget", "score", "unbounded"),
        ("hard_forget", "reward", "unbounded"),
    ],
)
def test_a_metrics_scale_follows_from_what_it_is(split, metric, scale):
    assert from_plain(Layout, layout_of(Rwku)).scale(split, metric) == scale
