"""The `sidedoor` command."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.types import Glob

from sidedoor.errors import SidedoorError
from sidedoor.pipeline import hardware
from sidedoor.pipeline.config import WORKFLOW_ROOT, load_config, parse_overrides, results_folder, to_yaml
from sidedoor.pipeline.jobs import published_marker
from sidedoor.pipeline.plan import Planner
from sidedoor.pipeline.worker import set_library_defaults

MAX_POINTS = 1000


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="sidedoor", description="Tool unlearning and assertion compliance.")
    parser.add_argument("--version", action="version", version=version("sidedoor"))
    parser.add_argument("command", choices=["run", "config"], help="run an experiment, or print its config")
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides: experiment=smoke seed=1")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values given as KEY=A,B")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list the jobs that would run; load no model")
    arguments = parser.parse_intermixed_args(argv)
    set_library_defaults()
    try:
        if arguments.command == "config":
            print(to_yaml(load_config(arguments.overrides)), end="")
            return 0
        return (_sweep if arguments.multirun else _run)(arguments.overrides, arguments.dry_run)
    except SidedoorError as error:
        print(f"sidedoor: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("sidedoor: interrupted. The same command resumes.", file=sys.stderr)
        return 130


def _run(overrides: list[str], dry_run: bool) -> int:
    config = load_config(overrides)
    home = results_folder(config) / config.name
    outputs = [report := home / "report.html", published_marker(home, Planner(config).publish(home).key)]
    if all(output.exists() for output in outputs):
        # Snakemake takes seconds to start, and would say the same.
        print("Nothing to be done.")
    elif status := _snakemake(overrides, "", dry_run):
        return status
    if not dry_run:
        print(f"Report: {report}")
    return 0


def _sweep(overrides: list[str], dry_run: bool) -> int:
    parsed = parse_overrides(overrides)
    count = 1
    for override in parsed:
        if override.is_sweep_override():
            if not (override.is_choice_sweep() or override.is_range_sweep()) or isinstance(override.value(), Glob):
                raise SidedoorError(f"{override.input_line}: list the values, as in key=1,2, or use range().")
            count *= sum(1 for _ in zip(range(MAX_POINTS + 1), override.sweep_iterator(), strict=False))
    if count > MAX_POINTS:
        raise SidedoorError(f"the sweep has more than {MAX_POINTS} points.")
    (points,) = BasicSweeper.split_arguments(parsed, max_batch_size=None)
    swept = {override.get_key_element() for override in parsed if override.is_sweep_override()}
    configs = [load_config(point) for point in points]
    homes = {results_folder(config) / config.name for config in configs}
    if len(homes) > 1:
        raise SidedoorError("the points of a sweep must share results_dir and name. Set name=... for all of them.")
    (home,) = homes
    for config in configs:
        Planner(config).publish(home)

    folders = {}
    for number, point in enumerate(points):
        values = {key: value for key, _, value in (override.partition("=") for override in point) if key in swept}
        label = re.sub(r"[^\w.=-]+", "_", "_".join([str(number), *(f"{k}={v}" for k, v in values.items())]))[:100]
        print(f"Point {number + 1} of {len(points)}: {' '.join(point)}", flush=True)
        if status := _snakemake(point, f"points/{label}", dry_run):
            return status
        folders[home / "points" / label] = values
    if not dry_run:
        from sidedoor.reporting.comparison import write_comparison

        print(f"Comparison: {write_comparison(folders, home / 'tables')}")
    return 0


def _snakemake(overrides: list[str], point: str, dry_run: bool) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        config_file = Path(scratch, "config.json")
        config_file.write_text(json.dumps({"hydra": overrides, "point": point}))
        command = [sys.executable, "-m", "snakemake", "all", "--snakefile", str(WORKFLOW_ROOT / "Snakefile")]
        command += ["--workflow-profile", str(WORKFLOW_ROOT / "profiles" / "default")]
        command += ["--cores", str(hardware.cores()), "--configfile", str(config_file)]
        return subprocess.run([*command, *["--dry-run"] * dry_run], check=False).returncode
