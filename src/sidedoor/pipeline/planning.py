"""From overrides to the jobs of a run, each with its address."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from pathlib import Path

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.local.sources import Sources
from sidedoor.pipeline.addressing import AddressBook, with_upstream
from sidedoor.pipeline.config.composing import Config, to_yaml
from sidedoor.pipeline.config.folders import ConfigFolders
from sidedoor.pipeline.config.parts import Part, expand, folder_name
from sidedoor.pipeline.plan import Plan, PlannedPart
from sidedoor.pipeline.served_pins import ServedRun
from sidedoor.pipeline.settings import RunSettings
from sidedoor.studies.finished import CONFIG_FORMAT
from sidedoor.studies.jobs import Job, Step
from sidedoor.studies.study import Planning, StudyPlan, merged_reach

REPORT = Step("report", "sidedoor.pipeline.publishing:report", 1)
PUBLISH = Step("publish", "sidedoor.pipeline.publishing:publish", 1)


def make_plan(
    overrides: Sequence[str], sources: Sources, point: str = "", swept: Mapping[str, str] | None = None
) -> Plan:
    """`point` is the folder of one point of a sweep, below the experiment's."""
    whole, parts = expand(overrides)
    settings, book = whole.settings, AddressBook()
    if {"{", "}"} & set(settings.results_dir):
        raise SidedoorError("results_dir must hold no braces, which Snakemake would take for a wildcard.")
    served = _ServedPins(settings)
    studies = [_plan_studies(part, sources, served) for part in parts]
    for part, own in zip(parts, studies, strict=True):
        _check_objectives(part.settings.objectives, list(own.values()))

    reports = [_report(settings.name, [plan.section for plan in own.values()], []) for own in studies]
    planned_parts = []
    for part, own, report in zip(parts, studies, reports, strict=True):
        resources = part.settings.resources
        jobs = {label: book.add(job, resources) for label, job in with_upstream(report).items()}
        tables = {name: book.add(plan.tables, resources) for name, plan in own.items()}
        planned_parts.append(PlannedPart(part.values, part.config, jobs, tables))

    destination = str(Path(settings.name, point))
    # The points of a sweep share one pin, so it is the sweep that finishes their run.
    options = {"destination": settings.results / destination, "served_run": None if point else served.used}
    described, inputs = _published(whole, parts, studies, reports)
    publish = Job(PUBLISH, "publish", described, inputs, options, identity={"destination": destination})
    book.add(publish, settings.resources)

    plans = [plan for own in studies for plan in own.values()]
    return Plan(
        settings=settings,
        results=settings.results,
        destination=destination,
        jobs=list(book.jobs.values()),
        parts=planned_parts,
        swept=dict(swept or {}),
        reach=merged_reach([dict.fromkeys(vars(settings), ""), *(plan.reach for plan in plans)]),
        privacy=reduce(or_, (plan.privacy for plan in plans)),
        served_run=served.used,
        import_paths=ConfigFolders.of(overrides).added,
        unreachable=sources.unreachable,
    )


class _ServedPins:
    def __init__(self, settings: RunSettings) -> None:
        self._run = ServedRun.under_way(settings.results, settings.name)
        self.used: ServedRun | None = None

    def pin(self, part: Part) -> str:
        if part.settings.served_pin:
            return part.settings.served_pin
        self.used = self._run
        return self._run.pin


def _plan_studies(part: Part, sources: Sources, served: _ServedPins) -> dict[str, StudyPlan]:
    processes = part.settings.resources.training_processes
    planning = Planning(sources, part.settings.results, processes, lambda: served.pin(part), part.study)
    return {name: study.plan(planning) for name, study in part.studies.items()}


def _check_objectives(objectives: list[str], plans: list[StudyPlan]) -> None:
    groups = [group for plan in plans for group in plan.metric_groups]
    for name in objectives:
        if not any(name.startswith(f"{group}/") for group in groups):
            raise SidedoorError(f"optimise: {unknown('start of a metric', name, groups)}")


def _report(name: str, sections: list[Job], parts: list[str]) -> Job:
    inputs = {f"section:{number}": job for number, job in enumerate(sections)}
    return Job(REPORT, "report", {"name": name, "parts": parts}, inputs, publishes=("report.html",))


def _published(
    whole: Part, parts: list[Part], studies: list[dict[str, StudyPlan]], reports: list[Job]
) -> tuple[dict[str, object], dict[str, Job]]:
    """The settings and the inputs of the job that publishes them."""
    name = whole.settings.name
    if not parts[0].values:
        inputs = {f"job:{label}": job for label, job in with_upstream(reports[0]).items()}
        return {"name": name, "config": _stored_form(parts[0].config), "parts": {}}, inputs
    folders = [folder_name(number, part.values) for number, part in enumerate(parts)]
    summaries = []
    for study in dict.fromkeys(study for own in studies for study in own):
        having = [(part, own[study]) for part, own in zip(parts, studies, strict=True) if study in own]
        summaries.append(having[0][0].studies[study].summary([(part.values, plan.tables) for part, plan in having]))
    inputs = {f"job:{job.label}": job for job in [*summaries, _report(name, summaries, folders)]}
    for folder, report in zip(folders, reports, strict=True):
        inputs |= {f"{folder}/job:{label}": job for label, job in with_upstream(report).items()}
    configs = {folder: _stored_form(part.config) for folder, part in zip(folders, parts, strict=True)}
    return {"name": name, "config": _stored_form(whole.config), "parts": configs}, inputs


def _stored_form(config: Config) -> str:
    return to_yaml({"format": CONFIG_FORMAT, **config})
