"""`sidedoor run`."""

import json
import subprocess
import sys
import tempfile
from argparse import Namespace
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from sidedoor.errors import SidedoorError
from sidedoor.pipeline import hardware
from sidedoor.pipeline.config import WORKFLOW_ROOT, parse_overrides, results_folder, sweep_points
from sidedoor.pipeline.jobs import published_marker
from sidedoor.pipeline.parts import folder_name
from sidedoor.pipeline.plan import finish_sweep, make_plan
from sidedoor.pipeline.sources import Sources


@dataclass(frozen=True)
class _Launch:
    dry_run: bool
    profile: Path | None


def main(arguments: Namespace) -> int:
    launch = _Launch(arguments.dry_run, arguments.profile and _profile(arguments.profile))
    return (_sweep if arguments.multirun else _run)(arguments.overrides, launch)


def _run(overrides: list[str], launch: _Launch) -> int:
    plan = make_plan(overrides, Sources(defer=launch.dry_run))
    outputs = [report := plan.destination / "report.html", published_marker(plan.destination, plan.orders[-1].key)]
    if all(output.exists() for output in outputs):
        # Snakemake takes seconds to start, and would say the same.
        print("Nothing to be done.")
    elif status := _snakemake(overrides, "", launch, results_folder(plan.config)):
        return status
    if not launch.dry_run:
        print(f"Report: {report}")
    return 0


def _sweep(overrides: list[str], launch: _Launch) -> int:
    points, sources = sweep_points(overrides), Sources(defer=launch.dry_run)
    swept = {override.get_key_element() for override in parse_overrides(overrides) if override.is_sweep_override()}
    plans = [make_plan(point, sources) for point in points]
    if any(plan.has_parts for plan in plans):
        raise SidedoorError("""this experiment has parts already. In place of -m, use 'grid=["key=a,b"]' or seeds.""")
    if len(homes := {plan.destination for plan in plans}) > 1:
        raise SidedoorError("the points of a sweep must share results_dir and name. Set name=... for all of them.")
    (home,) = homes

    folders = {}
    for number, point in enumerate(points):
        values = {key: value for key, _, value in (override.partition("=") for override in point) if key in swept}
        label = folder_name(number, values)
        print(f"Point {number + 1} of {len(points)}: {' '.join(point)}", flush=True)
        if status := _snakemake(point, f"points/{label}", launch, home.parent):
            return status
        folders[home / "points" / label] = values
    if not launch.dry_run:
        from sidedoor.reporting.comparison import write_comparison

        finish_sweep(plans)
        print(f"Comparison: {write_comparison(folders, home / 'tables')}")
    return 0


def _profile(given: str) -> Path:
    for folder in (WORKFLOW_ROOT / "workflow" / "profiles" / given, Path(given).expanduser()):
        if (folder / "config.yaml").is_file():
            if given == "slurm" and not find_spec("snakemake_executor_plugin_slurm"):
                raise SidedoorError("--profile slurm needs the slurm extra.")
            return folder
    raise SidedoorError(f"--profile takes slurm, or a folder with a Snakemake config.yaml, and {given} is neither.")


def _snakemake(overrides: list[str], point: str, launch: _Launch, results: Path) -> int:
    # A cluster's nodes read this file too, and share no temporary folder with us.
    if shared := results if launch.profile and not launch.dry_run else None:
        shared.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".launch-", dir=shared) as scratch:
        config_file = Path(scratch, "config.json")
        config_file.write_text(json.dumps({"hydra": overrides, "point": point}))
        command = [sys.executable, "-m", "snakemake", "all", "--snakefile", str(WORKFLOW_ROOT / "Snakefile")]
        command += ["--workflow-profile", str(WORKFLOW_ROOT / "profiles" / "default"), "--configfile", str(config_file)]
        command += ["--profile", str(launch.profile)] if launch.profile else ["--cores", str(hardware.cores())]
        return subprocess.run([*command, *["--dry-run"] * launch.dry_run], check=False).returncode
