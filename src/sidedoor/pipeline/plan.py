"""From a config to the graph of jobs. Each job gets only the settings that affect it."""

from dataclasses import replace
from pathlib import Path

from sidedoor.pipeline import hardware
from sidedoor.pipeline.compliance_plan import CompliancePlanner
from sidedoor.pipeline.config import results_folder, to_yaml
from sidedoor.pipeline.jobs import Job
from sidedoor.pipeline.unlearning_plan import UnlearningPlanner
from sidedoor.settings import Config


class Planner:
    def __init__(self, config: Config) -> None:
        self._config = config = replace(config, runtime=hardware.resolve(config.runtime))
        # The tiny model is built from the unlearning study's data.
        needs_data = "atu" in config.studies or config.model.random_weights or config.acc.checkpoints
        self._unlearning = UnlearningPlanner(config) if needs_data else None

    def publish(self, destination: Path) -> Job:
        """The last job, from which all others can be reached."""
        config = self._config
        shown: dict[str, Job] = {}
        if "atu" in config.studies and self._unlearning:
            shown |= self._unlearning.for_report()
        if "acc" in config.studies:
            shown |= CompliancePlanner(config, self._unlearning).for_report()
        report = Job("report", "report", {"name": config.name, "report": config.report, "seed": config.seed}, shown)
        jobs = {f"job:{job.label}": job for job in report.with_upstream()}
        described = {"name": config.name, "config": to_yaml(config)}
        track = Job("track", "track", described, jobs, {"results": results_folder(config)})
        return Job("publish", "publish", described, {**jobs, "track": track}, {"destination": destination})
