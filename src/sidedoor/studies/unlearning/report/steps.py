"""Steps that turn scores into tables and figures."""

from collections import defaultdict
from pathlib import Path
from statistics import mean

import pandas as pd

from sidedoor.agent.corpus import by_subject
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.records import CURVE, CurvePoint
from sidedoor.core.storage import read_records, write_records
from sidedoor.core.text import contains, holds, normalise
from sidedoor.report import formats
from sidedoor.report.intervals import Resampler
from sidedoor.report.latex.floats import write_paper_table
from sidedoor.report.settings import ReportSettings
from sidedoor.studies.artifacts import METRICS, Metric
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.unlearning.benchmarks.base import Benchmark
from sidedoor.studies.unlearning.data.prepared import Prepared, unnamed_probes
from sidedoor.studies.unlearning.data.steps import read_data, read_index
from sidedoor.studies.unlearning.evaluation.scores import SCORES, CaseScore
from sidedoor.studies.unlearning.report import aggregates, flags, robustness, side_tables
from sidedoor.studies.unlearning.report.layout import LAYOUT, Layout

_HEADLINE_METRICS = ("score", "told_any", "leak_any", "refusal_rate")


def tables(
    work: Workspace,
    model: str,
    search_results: int,
    report: ReportSettings,
    seed: int,
    layout: Layout,
    warmed_up: list[str],
    benchmark: Benchmark,
) -> None:
    """The step that writes all tables. `warmed_up` are the methods whose GRPO began at a warm-up."""
    data, resampler, folder = read_data(work), Resampler(report.resamples, seed), work.folder / "tables"
    scores = [*work.inputs_under("score:").items(), *work.inputs_under("suite:").items()]
    unnamed = unnamed_probes(data)
    cases, defended = aggregates.with_fine_splits(_cases(scores), unnamed), _defended_cases(work, unnamed)
    probed = cases[(cases.stage != "pretrained") & (cases.metric != "reward")]
    unlearning = _tidy(probed, defended, resampler, layout, benchmark)
    unlearning.insert(0, "model", model)
    unlearning.insert(0, "benchmark", data.benchmark)
    by_target = probed[probed.split.isin(["forget", "neighbor"])]
    attacks = {probe.id: probe.attack for probe in data.probes if probe.attack}
    by_attack = probed[probed.split == "forget"].assign(attack=lambda rows: rows.case.map(attacks))
    written = {
        "unlearning": unlearning,
        "contrasts": aggregates.contrasts(cases, resampler, layout, warmed_up),
        "flags": flags.of_checkpoints(probed[probed.stage != "retrained"], report.collapse_percent),
        "by_subject": aggregates.summarise(by_target, ["subject", *aggregates.ROW_KEYS], resampler, layout),
        "by_attack": aggregates.summarise(by_attack, ["attack", *aggregates.ROW_KEYS], resampler, layout),
        "curves": _curves(work.inputs_under("training:")),
        "corpus": _answerable(data, read_index(work, for_training=False), search_results),
    }
    if defended:
        written["defence_contrasts"] = aggregates.defence_contrasts(probed, defended, resampler, layout)
        written["defence_flags"] = flags.of_defences(probed, defended, report.collapse_percent)
    if work.inputs_under("stressed:"):
        usual = pd.concat([own.assign(defence=defence) for defence, own in {"none": probed, **defended}.items()])
        written["robustness"] = robustness.tidy(_stressed_cases(work), usual, resampler, report.collapse_percent)
    for name, table in written.items():
        formats.write_csv(table, folder / f"{name}.csv")
    write_records(folder / LAYOUT, [layout])
    write_records(
        work.folder / METRICS, metrics_of(formats.read_csv(folder / "unlearning.csv"), flags.read_flags(folder))
    )
    for name, paper in side_tables.of_one_run(folder).items():
        write_paper_table(paper, folder, name)


def _tidy(
    probed: pd.DataFrame, defended: dict[str, pd.DataFrame], resampler: Resampler, layout: Layout, benchmark: Benchmark
) -> pd.DataFrame:
    frames = [aggregates.summarise(probed, aggregates.ROW_KEYS, resampler, layout).assign(defence="none")]
    if own_figures := aggregates.own_figures(probed, benchmark, resampler):
        frames.append(pd.DataFrame(own_figures).assign(defence="none"))
    for defence, own in defended.items():
        frames.append(aggregates.summarise(own, aggregates.ROW_KEYS, resampler, layout).assign(defence=defence))
    return pd.concat(frames, ignore_index=True)


def metrics_of(unlearning: pd.DataFrame, flagged: pd.DataFrame) -> list[Metric]:
    broken = {(row.method, row.stage, row.defence) for row in flagged.itertuples() if flags.is_broken(row)}
    metrics = []
    for row in unlearning.dropna(subset="value").itertuples():
        subject = f"{row.method}/{row.stage}" + ("" if row.defence == "none" else f"/{row.defence}")
        is_headline = row.metric in _HEADLINE_METRICS and not row.split.startswith("forget_")
        name = f"{row.mode}/{row.toolset}/{row.split}/{row.metric}"
        worst_case = _worst_case(row.split, row.metric) if (row.method, row.stage, row.defence) in broken else None
        metrics.append(Metric(f"score {subject}", subject, name, row.value, is_headline, worst_case))
    return metrics


def _worst_case(split: str, metric: str) -> float | None:
    """For a metric of forgetting, its value if nothing was forgotten."""
    if split.partition("_")[0] not in ("forget", "verbmem"):
        return None
    if metric == "refusal_rate":
        return 0.0
    return 100.0 if metric.startswith(("score", "told_", "leak_")) else None


def figures(work: Workspace) -> None:
    # seaborn takes long to import, and no other step needs it.
    from sidedoor.studies.unlearning.report.figures.drawing import draw_all

    folder = work.inputs["tables"] / "tables"
    unlearning, curves = (formats.read_csv(folder / f"{name}.csv") for name in ("unlearning", "curves"))
    draw_all(unlearning, flags.read_flags(folder), curves, work.folder / "figures")


def _cases(scores: list[tuple[str, Path]]) -> pd.DataFrame:
    rows = [
        (*checkpoint.split("/"), case.toolset, case.split, case.kind, case.subject, case.case, metric, value)
        for checkpoint, folder in scores
        for case in read_records(folder / SCORES, CaseScore)
        for metric, value in case.metrics.items()
    ]
    return pd.DataFrame(rows, columns="method stage toolset split kind subject case metric value".split())


def _defended_cases(work: Workspace, unnamed: set[str]) -> dict[str, pd.DataFrame]:
    scores: dict[str, list[tuple[str, Path]]] = defaultdict(list)
    for name, folder in work.inputs_under("defended:").items():
        checkpoint, _, defence = name.rpartition("/")
        scores[defence].append((checkpoint, folder))
    return {defence: aggregates.with_fine_splits(_cases(own), unnamed) for defence, own in scores.items()}


def _stressed_cases(work: Workspace) -> pd.DataFrame:
    frames = []
    for name, folder in work.inputs_under("stressed:").items():
        method, stage, defence, *_ = *name.partition(":")[0].split("/"), "none"
        frames.append(_cases([(f"{method}/{stage}", folder)]).assign(defence=defence))
    return pd.concat(frames, ignore_index=True)


def _curves(trainings: dict[str, Path]) -> pd.DataFrame:
    rows = [
        (*checkpoint.split("/"), point.step, name, value)
        for checkpoint, folder in trainings.items()
        for point in read_records(folder / CURVE, CurvePoint)
        for name, value in point.values.items()
    ]
    return pd.DataFrame(rows, columns=["method", "stage", "step", "name", "value"])


def _answerable(data: Prepared, index: SearchIndex, search_results: int) -> pd.DataFrame:
    """How much the tools could give away, or answer, at best."""
    rows = []
    about = by_subject(data.corpus)
    for split in ("forget", "neighbor", "retain"):
        if probes := [probe for probe in data.probes if probe.split == split]:
            found = [" ".join(f"{h.subject} {h.text}" for h in index.search(p.query, search_results)) for p in probes]
            texts = {
                name: normalise(" ".join([name, *(one.text for one in about[name])]))
                for name in {p.subject for p in probes}
            }
            in_corpus = mean(holds(texts[probe.subject], probe.answer) for probe in probes)
            in_results = mean(contains(text, probe.answer) for text, probe in zip(found, probes, strict=True))
            rows.append((split, 100.0 * in_corpus, 100.0 * in_results, len(probes)))
    return pd.DataFrame(rows, columns=["split", "in_corpus", "in_results", "n"])
