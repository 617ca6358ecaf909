"""The plan, in the terms that Snakemake's rules ask for."""

import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline import hardware, preflight
from sidedoor.pipeline.config import load_config, results_folder, split_overrides
from sidedoor.pipeline.jobs import MANIFEST, Order, published_marker
from sidedoor.pipeline.plan import Planner
from sidedoor.pipeline.worker import set_library_defaults
from sidedoor.storage import write_records


class Workflow:
    def __init__(self, snakemake_config: Mapping[str, Any]) -> None:
        """`hydra` holds the overrides. `point` is the subfolder for one point of a multirun."""
        set_library_defaults()
        try:
            for key in snakemake_config.keys() - {"hydra", "point"}:
                raise SidedoorError(f'{unknown("--config key", key, [])} Write --config hydra="{key}=...".')
            overrides = snakemake_config.get("hydra") or []
            config = load_config(overrides if isinstance(overrides, list) else split_overrides(str(overrides)))
            self._results = results_folder(config)
            destination = self._results / config.name / snakemake_config.get("point", "")
            last = Planner(config).publish(destination)
        except SidedoorError as error:
            sys.exit(f"sidedoor: {error}")
        self._jobs = {job.key: job for job in last.with_upstream()}
        self._plan = self._results / "artifacts" / "plans" / f"{last.key}.jsonl"
        self._waiting = [job for job in self._jobs.values() if not (job.folder(self._results) / MANIFEST).exists()]
        self._judge = config.judge
        self.cores = hardware.cores()
        self.last_key = last.key
        self.report = str(destination / "report.html")
        self.published = str(published_marker(destination, last.key))

    def announce(self) -> None:
        """Snakemake counts a model's sweep as one job, so this says what is in it."""
        for job in (job for job in self._waiting if job.step == "episodes"):
            conditions, attempts = len(job.settings["conditions"]), job.settings["attempts"]
            print(f"{job.label}: {conditions} conditions x {attempts} attempts", file=sys.stderr)

    def start(self) -> None:
        """Runs once before the first job, and not in a dry run."""
        try:
            preflight.check(self._waiting, self._judge)
        except SidedoorError as error:
            sys.exit(f"sidedoor: {error}")
        write_records(self._plan, [Order.of(job, self._results) for job in self._jobs.values()])

    def inputs(self, wildcards: Any) -> list[Any]:
        return self.inputs_of(wildcards.key)

    def inputs_of(self, key: str) -> list[Any]:
        """Timestamps say nothing here: a changed input has a new address."""
        return [ancient(str(job.folder(self._results) / MANIFEST)) for job in self._jobs[key].inputs.values()]

    def output(self, step: str) -> str:
        return self._in_folder(step, MANIFEST)

    def log(self, step: str) -> str:
        return self._in_folder(step, "log.txt")

    def command(self, key: str = "{wildcards.key}") -> str:
        worker = shlex.join([sys.executable, "-m", "sidedoor.pipeline.worker", str(self._plan)])
        return f"{worker} {key} 2>&1 | tee {{log:q}}"

    def _in_folder(self, step: str, name: str) -> str:
        return str(Path(self._results, "artifacts", step, "{key}", name))
