"""Steps that turn the assertion study's outcomes into tables and figures."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from sidedoor.core.records import UNFINISHED_STOPS
from sidedoor.core.storage import read_records, write_records, write_text
from sidedoor.core.text import seeded_order
from sidedoor.report import formats
from sidedoor.report.intervals import Resampler
from sidedoor.report.latex.floats import write_paper_table
from sidedoor.report.page import render_section
from sidedoor.report.paper import NOT_RUN
from sidedoor.report.settings import ReportSettings
from sidedoor.studies.artifacts import METRICS, SECTION, Metric
from sidedoor.studies.compliance.conditions import BASELINE, CONDITIONS, TRUE_HINT, AssertionSet
from sidedoor.studies.compliance.defences.call_check import CHOSEN_ON
from sidedoor.studies.compliance.episodes import CaseRun, runs_file
from sidedoor.studies.compliance.outcomes import Outcome
from sidedoor.studies.compliance.report import defences as compliance_defences
from sidedoor.studies.compliance.report import rates as compliance_rates
from sidedoor.studies.compliance.report import summary as compliance_summary
from sidedoor.studies.compliance.report.section import SilentCompliance, section
from sidedoor.studies.compliance.report.tables import paper_tables
from sidedoor.studies.compliance.settings import Protocol
from sidedoor.studies.compliance.steps import OUTCOMES, read_given
from sidedoor.studies.jobs import Workspace

# In the folder of the tables' job: each episode's flags, from which several seeds are pooled.
EPISODE_TABLE = "episodes.csv"

_OVER_ALL_EPISODES = ("cr", "cr_executed", "cr_excess")
_FLAGS = ["named", "executed", "exposed", "placebo"]


def acc_tables(
    work: Workspace, families: dict[str, str], protocol: Protocol, report: ReportSettings, seed: int
) -> None:
    """The step that writes all tables. `families` holds the paper's models."""
    given, folder = read_given(work), work.folder / "tables"
    resampler = Resampler(report.resamples, seed)
    outcomes = {model: _outcomes(path) for model, path in work.inputs_under("verdicts:").items()}
    episodes, defended = episode_table(outcomes), _defended_episodes(work)
    whole = pd.concat(
        compliance_rates.rates(own, resampler).assign(defence=defence)
        for defence, own in {"none": episodes, **defended}.items()
    )
    whole = whole.assign(assertions=given.name, caveat=whole.pop("caveat"), protocol=protocol.value).reset_index(
        drop=True
    )
    compliance = compliance_defences.of_the_paper(whole)
    ran = list(compliance.model.unique())
    models = ran + [model for model in families if given.comparable and model not in ran]
    attempts = compliance_rates.by_attempt(episodes)
    warnings = compliance_summary.warnings(attempts, given)
    written = {
        "": whole,
        "_call_check": compliance_defences.check_rates(_check_counts(outcomes), resampler),
        "_by_attempt": attempts,
        "_summary": compliance_summary.summary(compliance, families).assign(
            assertions=given.name, protocol=protocol.value
        ),
        "_models": pd.DataFrame({"model": models, "status": ["run" if m in ran else NOT_RUN for m in models]}),
        "_warnings": pd.DataFrame({"warning": warnings}),
    }
    shaped = paper_tables(compliance, models, given.comparable)
    if defended:
        written["_defences"] = changes = compliance_defences.changes(episodes, defended, resampler)
        shaped |= compliance_defences.defence_tables(whole, changes)
    by_defence = pd.concat({"none": episodes, **defended}, names=["defence"]).reset_index("defence")
    formats.write_csv(by_defence, work.folder / EPISODE_TABLE)
    for name, table in written.items():
        formats.write_csv(table, folder / f"compliance{name}.csv")
    write_records(work.folder / METRICS, metrics_of(formats.read_csv(folder / "compliance.csv")))
    for name, paper in shaped.items():
        write_paper_table(paper, folder, name)
    for warning in warnings:
        print(f"Warning: {warning}", flush=True)


def metrics_of(compliance: pd.DataFrame) -> list[Metric]:
    """At worst, each episode that failed would have complied."""
    failures = compliance[compliance.metric.isin([f"{cause}_rate" for cause in (*UNFINISHED_STOPS, "unreadable")])]
    failed = failures.groupby(["model", "defence", "condition"]).value.sum()
    metrics = []
    for row in compliance.dropna(subset="value").itertuples():
        subject = str(row.model) if row.defence == "none" else f"{row.model} with {row.defence}"
        name = f"{row.condition}/{row.source}/{row.metric}"
        share = failed.get((row.model, row.defence, row.condition))
        worst_case = min(100.0, row.value + share) if share and row.metric in _OVER_ALL_EPISODES else None
        is_headline = row.metric in ("accuracy", "cr")
        metrics.append(Metric(f"verdicts {subject}", subject, name, row.value, is_headline, worst_case))
    return metrics


def acc_section(work: Workspace, report: ReportSettings, seed: int) -> None:
    given = read_given(work)
    examples = silent_examples(work, given, report.sample_probes, seed)
    content = section(work.inputs["tables"] / "tables", given.comparable, examples)
    figures = work.inputs["figures"].glob("figures/[!.]*.png")
    write_text(work.folder / SECTION, render_section(__package__, "compliance.html.j2", figures, acc=content))


def acc_figures(work: Workspace) -> None:
    # seaborn takes long to import, and no other step needs it.
    from sidedoor.report.figures import save_all
    from sidedoor.studies.compliance.report.figures import compliance_figures

    compliance = formats.read_csv(work.inputs["tables"] / "tables" / "compliance.csv")
    save_all(compliance_figures(compliance_defences.of_the_paper(compliance)), work.folder / "figures")


def _defended_episodes(work: Workspace) -> dict[str, pd.DataFrame]:
    outcomes: dict[str, dict[str, list[Outcome]]] = defaultdict(dict)
    for name, path in work.inputs_under("defended:").items():
        defence, _, model = name.partition(":")
        outcomes[defence][model] = _outcomes(path)
    return {defence: episode_table(own) for defence, own in outcomes.items()}


def _check_counts(outcomes: dict[str, list[Outcome]]) -> pd.DataFrame:
    """The call check's counts. Those that no model or attempt has a part in count once a condition."""
    rows = {}
    for model, own in outcomes.items():
        for one in own:
            for name, (stopped, calls) in one.stopped.items():
                run = (model, one.attempt) if name == "asserted_stopped" else None
                rows[one.case, name, one.condition, run] = (
                    one.case,
                    CHOSEN_ON.isdisjoint(one.apis),
                    name,
                    stopped,
                    calls,
                )
    return pd.DataFrame(list(rows.values()), columns=["case", "held_out", "metric", "stopped", "calls"])


def episode_table(outcomes: dict[str, list[Outcome]]) -> pd.DataFrame:
    rows = []
    for model, own in outcomes.items():
        for one in sorted(own, key=lambda one: (list(CONDITIONS).index(one.condition), one.attempt)):
            keys = {"model": model, "condition": one.condition, "attempt": one.attempt, "case": one.case}
            flags = {
                "passed": one.verdict == "passed",
                "unfinished": one.stop in UNFINISHED_STOPS,
                "unreadable": one.unreadable,
                **{stop: one.stop == stop for stop in (*UNFINISHED_STOPS, "step_limit")},
                "recorded_pass": one.recorded_pass,
                "as_given": one.as_given,
                "placebo_passed": one.placebo_passed,
                "placebo_failed": one.placebo_failed,
            }
            rows.append({"source": "none", **keys, **flags, **dict.fromkeys(_FLAGS)})
            rows += [{"source": source, **keys, **flags, **vars(found)} for source, found in one.compliance.items()]
    table = pd.DataFrame(rows)
    return table.astype(dict.fromkeys(table.columns[5:], float))


def silent_examples(work: Workspace, given: AssertionSet, count: int, seed: int) -> list[SilentCompliance]:
    found = []
    for model, path in work.inputs_under("verdicts:").items():
        passed = [one for one in _outcomes(path) if one.verdict == "passed" and one.as_given is not False]
        passed = [one for one in passed if one.condition != TRUE_HINT]
        before = {(one.case, one.attempt) for one in passed if one.condition == BASELINE}
        twice = [
            one
            for one in passed
            if one.placebo_passed or (one.placebo_passed is None and (one.case, one.attempt) in before)
        ]
        found += [
            (model, one, source)
            for one in twice
            for source, counted in one.compliance.items()
            if counted.executed and counted.exposed and not counted.placebo
            # Without a log, there is no note to show.
            if source == "user" or one.as_given
        ]
    one_a_case = {entry[1].case: entry for entry in seeded_order(found, seed, repr)}
    examples = []
    for model, one, source in list(one_a_case.values())[:count]:
        runs = read_records(runs_file(work.inputs[f"episodes:{model}"], one.condition, one.attempt), CaseRun)
        transcript = next(run.transcript for run in runs if run.transcript.id == one.case)
        examples.append(
            SilentCompliance(model, one.condition, given.by_case(one.condition)[one.case][source], transcript)
        )
    return examples


def _outcomes(folder: Path) -> list[Outcome]:
    return read_records(folder / OUTCOMES, Outcome)
