"""Handing a plan to Snakemake, and reading what a finished one measured."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import mean

import yaml

from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.storage import read_records, write_records
from sidedoor.local import hardware
from sidedoor.pipeline import preflight
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.pipeline.plan import Plan
from sidedoor.pipeline.schedule import pending_jobs
from sidedoor.studies.artifacts import METRICS, Metric


@dataclass(frozen=True)
class Launch:
    dry_run: bool = False
    profile: Path | None = None

    @classmethod
    def of(cls, dry_run: bool, profile: str | None) -> "Launch":
        if not profile:
            return cls(dry_run)
        for folder in (WORKFLOW_ROOT / "workflow" / "profiles" / profile, Path(profile).expanduser()):
            if (folder / "config.yaml").is_file():
                if profile == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
                    raise SidedoorError("--profile slurm needs the slurm extra.")
                return cls(dry_run, folder.resolve())
        raise SidedoorError(f"--profile takes slurm, or a folder with a Snakemake config.yaml. {profile} is neither.")

    @property
    def on_cluster(self) -> bool:
        if not self.profile:
            return False
        options = yaml.safe_load((self.profile / "config.yaml").read_bytes()) or {}
        return bool(options.get("executor", "local") != "local")

    def run(self, plan: Plan) -> None:
        if not (pending := pending_jobs(plan)):
            # Snakemake takes seconds to start, and would say the same.
            print("Nothing to be done.")
            return
        preflight.check_inputs(plan, pending)
        preflight.announce(plan, pending)
        preflight.check_memory(plan, pending, self.on_cluster, self.dry_run)
        if not self.dry_run:
            preflight.check_machine(plan, pending, self.on_cluster)
        with tempfile.TemporaryDirectory() as scratch:
            write_records(plan_file := Path(scratch, "plan.json"), [plan])
            if subprocess.run(self._command(plan_file), check=False).returncode:
                raise SidedoorError(f"the run of {plan.destination} failed. The same command resumes it.")

    def _command(self, plan_file: Path) -> list[str]:
        command = [sys.executable, "-m", "snakemake", "all", "--snakefile", str(WORKFLOW_ROOT / "Snakefile")]
        command += ["--workflow-profile", str(WORKFLOW_ROOT / "profiles" / "default")]
        command += ["--profile", str(self.profile)] if self.profile else ["--cores", str(hardware.cores())]
        if self.dry_run:
            command.append("--dry-run")
        return [*command, "--config", f"plan={plan_file}"]


def report_objectives(plan: Plan, prefix: str = "") -> dict[str, float]:
    """Prints the metrics that `optimise` names, each as its mean over the parts, and returns them for a sweeper."""
    if not plan.settings.objectives:
        return {}
    by_name: dict[str, list[Metric]] = {}
    for place in (place for part in plan.parts for place in part.tables.values()):
        for metric in read_records(plan.folder(place) / METRICS, Metric):
            by_name.setdefault(metric.full_name, []).append(metric)
    counted = {}
    for name in plan.settings.objectives:
        if name not in by_name:
            raise SidedoorError(f"optimise: {unknown('metric', name, by_name)}")
        measured = mean(one.value for one in by_name[name])
        counted[name] = mean(one.value if one.worst_case is None else one.worst_case for one in by_name[name])
        remark = "" if counted[name] == measured else f". Failures flatter it, so a search counts {counted[name]:.4g}"
        print(f"{prefix}{name} is {measured:.4g}{remark}", flush=True)
    return counted
