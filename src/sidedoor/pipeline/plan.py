"""From overrides to the graph of jobs. Each job gets only the settings that affect it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sidedoor.errors import SidedoorError
from sidedoor.pipeline import hardware
from sidedoor.pipeline.compliance_plan import CompliancePlanner
from sidedoor.pipeline.config import results_folder, to_yaml
from sidedoor.pipeline.jobs import Job, Order
from sidedoor.pipeline.parts import expand, folder_name
from sidedoor.pipeline.resources import needs_of
from sidedoor.pipeline.served_pins import Run, asks_anew
from sidedoor.pipeline.sources import Sources
from sidedoor.pipeline.unlearning_plan import UnlearningPlanner
from sidedoor.settings import Config


class Planner:
    def __init__(self, config: Config, sources: Sources | None = None) -> None:
        self._config = config = replace(config, runtime=hardware.resolve(config.runtime))
        self._sources = sources or Sources()
        # The tiny model is built from the unlearning study's data.
        needs_data = "atu" in config.studies or config.model.random_weights or config.acc.checkpoints
        self._unlearning = UnlearningPlanner(config, self._sources) if needs_data else None

    def publish(self, destination: Path) -> Job:
        """The last job, from which all others can be reached."""
        config = self._config
        report = self._report()
        jobs = {f"job:{job.label}": job for job in report.with_upstream()}
        described = {"name": config.name, "config": to_yaml(config)}
        track = Job("track", "track", described, jobs, {"results": results_folder(config)})
        return Job("publish", "publish", described, {**jobs, "track": track}, {"destination": destination})

    def _report(self) -> Job:
        config = self._config
        shown: dict[str, Job] = {}
        if "atu" in config.studies and self._unlearning:
            shown |= self._unlearning.for_report()
        if "acc" in config.studies:
            shown |= CompliancePlanner(config, self._unlearning, self._sources).for_report()
        return Job("report", "report", {"name": config.name, "report": config.report, "seed": config.seed}, shown)


@dataclass(frozen=True)
class Plan:
    """The last order publishes the results to `destination`."""

    config: Config
    destination: Path
    orders: list[Order]
    has_parts: bool


def make_plan(overrides: Sequence[str], sources: Sources, point: str = "") -> Plan:
    """`point` is the subfolder for one point of a multirun."""
    config, parts = expand(overrides)
    if "audit" in config.studies:
        raise SidedoorError("an audit is no part of the pipeline. Give the same settings to `sidedoor audit`.")
    results = results_folder(config)
    destination = results / config.name / point
    lasts = [Planner(part.config, sources).publish(destination) for part in parts]
    last, has_parts = lasts[0], bool(parts[0].values)
    if has_parts:
        values = {folder_name(number, part.values): part.values for number, part in enumerate(parts)}
        last = _publish_parts(config, values, dict(zip(values, lasts, strict=True)), destination)
    # The points of a multirun share one pin, so it is the command that finishes their run.
    if not point and any(asks_anew(part.config) for part in parts):
        last = replace(last, options={**last.options, "finishes": Run.under_way(config)})
    asked = {
        job.key: part.config.resources for part, own in zip(parts, lasts, strict=True) for job in own.with_upstream()
    }
    orders = [
        Order.of(job, results, needs_of(job, asked.get(job.key, config.resources))) for job in last.with_upstream()
    ]
    return Plan(config, destination, orders, has_parts)


def finish_sweep(plans: Sequence[Plan]) -> None:
    """After the last point of a multirun, so that the next command asks its servers again."""
    if asking := [plan.config for plan in plans if asks_anew(plan.config)]:
        Run.under_way(asking[0]).finish(results_folder(asking[0]))


def _publish_parts(config: Config, values: dict[str, dict[str, str]], parts: dict[str, Job], destination: Path) -> Job:
    inputs = {f"{part}/{name}": job for part, own in parts.items() for name, job in own.inputs.items()}
    tables = {name: job for name, job in inputs.items() if job.step in ("tables", "acc_tables")}
    summary = Job("summary", "summary", {"name": config.name, "parts": list(values.items())}, tables)
    configs = {part: own.settings["config"] for part, own in parts.items()}
    described = {"name": config.name, "config": to_yaml(config), "parts": configs}
    return Job("publish", "publish", described, {"job:summary": summary, **inputs}, {"destination": destination})
