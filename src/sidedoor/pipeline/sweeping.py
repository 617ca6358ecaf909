"""`sidedoor run -m`: Hydra's own multirun, with any of its launchers and sweepers. Each point is one Snakemake run."""

import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig

from sidedoor.core.errors import SidedoorError
from sidedoor.core.settings import TARGET, class_at
from sidedoor.core.storage import read_record, write_records
from sidedoor.local.sources import Sources
from sidedoor.pipeline import preflight
from sidedoor.pipeline.config.composing import explained, for_hydra, hydra_settings, model_option
from sidedoor.pipeline.config.folders import CONF
from sidedoor.pipeline.config.overrides import is_for_hydra, is_sweep, key_of, parse, points_of
from sidedoor.pipeline.config.parts import folder_name
from sidedoor.pipeline.config.reach import refuse_idle
from sidedoor.pipeline.launching import Launch, report_objectives
from sidedoor.pipeline.plan import Plan
from sidedoor.pipeline.planning import make_plan
from sidedoor.pipeline.schedule import pending_jobs
from sidedoor.studies.study import Study, Values, merged_reach


def sweep(overrides: Sequence[str], launch: Launch) -> list[Path]:
    """Returns each study's comparison."""
    own = [text for text in overrides if not is_for_hydra(text)]
    fixed, axes = [text for text in own if not is_sweep(text)], [text for text in own if is_sweep(text)]
    settings = hydra_settings([text for text in overrides if text not in axes])
    # A config file may hold the search space too.
    axes += [f"{key}={values}" for key, values in (settings.sweeper.get("params") or {}).items()]
    axes = [text for text in dict.fromkeys(axes) if key_of(text) not in map(key_of, fixed)]
    first = _check_points(fixed, axes, settings.runtime.choices["hydra/sweeper"] != "basic", launch)
    if first.privacy.is_personal:
        os.umask(0o077)
    # A launcher's other hosts write here too, and share no temporary folder with us.
    shared = None if launch.dry_run else first.home
    if shared:
        shared.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".sweep-", dir=shared) as scratch:
        point = _Point(fixed, axes, launch, Path(scratch))
        _multirun(point, overrides, shared or Path(scratch))
        plans = [
            read_record(path, Plan) for path in sorted(Path(scratch).glob("*.json"), key=lambda one: int(one.stem))
        ]
    if launch.dry_run:
        return []
    for served_run in {plan.served_run for plan in plans if plan.served_run}:
        served_run.finish(first.results)
    return _compare(plans, [key_of(text) for text in axes], first.home)


def _check_points(fixed: list[str], axes: list[str], sweeper_chooses: bool, launch: Launch) -> Plan:
    """Plans the points before any runs, and returns the first one's plan."""
    sources = Sources(defer=launch.dry_run)
    plans = [make_plan([*fixed, *point], sources) for point in points_of(axes, may_sample=sweeper_chooses)]
    if len({plan.home for plan in plans}) > 1:
        raise SidedoorError("the points of a sweep must share results_dir and name. Set name=... for all of them.")
    if sweeper_chooses and not plans[0].settings.objectives:
        raise SidedoorError("this sweeper needs a metric, such as optimise=npo/stage2/agent/train/forget/told_any.")
    refuse_idle([*fixed, *axes], merged_reach([plan.reach for plan in plans]))
    unchecked = {place: plan for plan in plans for place in pending_jobs(plan)}
    for plan in plans:
        preflight.check_inputs(plan, [place for place, owner in unchecked.items() if owner is plan])
    return plans[0]


@dataclass(frozen=True)
class _Point:
    """Hydra's task. It leaves its plan in `finished`, under its number."""

    fixed: list[str]
    axes: list[str]
    launch: Launch
    finished: Path

    def run(self) -> float | list[float] | None:
        job, swept = HydraConfig.get(), self._swept()
        values = {key_of(text): text.partition("=")[2] for text in swept}
        print(f"Point {job.job.num}: {' '.join(swept)}", flush=True)
        folder = f"points/{folder_name(job.job.num, values)}"
        plan = make_plan([*self.fixed, *swept], Sources(defer=self.launch.dry_run), folder, values)
        self.launch.run(plan)
        if self.launch.dry_run:
            measured = dict.fromkeys(plan.settings.objectives, 0.0)
        else:
            write_records(self.finished / f"{job.job.num}.json", [plan])
            measured = report_objectives(plan, f"Point {job.job.num}: ")
        if isinstance(plan.settings.optimise, str):
            return measured[plan.settings.optimise]
        return list(measured.values()) or None

    def _swept(self) -> list[str]:
        """The values that the sweeper chose, in the user's own spelling."""
        chosen = {key_of(text): text.partition("=")[2] for text in HydraConfig.get().overrides.task}
        swept = []
        for axis in self.axes:
            value = chosen[key_of(axis)]
            if key_of(axis) == "model":
                spellings = [point[0].partition("=")[2] for point in points_of([axis])]
                value = {model_option(str(parse(f"model={one}").value())): one for one in spellings}.get(value, value)
            swept.append(f"{axis.partition('=')[0]}={value}")
        return swept


def _multirun(point: _Point, overrides: Sequence[str], folder: Path) -> None:
    def task(_: DictConfig) -> float | list[float] | None:
        return point.run()

    escaped = str(folder).replace("'", r"\'").replace("${", r"\${")
    # Hydra reads its arguments from the command line, and would print an error itself and exit.
    arguments, sys.argv = sys.argv, ["sidedoor", "--multirun", f"hydra.sweep.dir='{escaped}'", *for_hydra(overrides)]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        hydra.main(config_path=str(CONF), config_name="config", version_base="1.3")(task)()
    except HydraException as error:
        raise explained(error) from error
    finally:
        sys.argv = arguments


def _compare(plans: list[Plan], swept: list[str], destination: Path) -> list[Path]:
    tables: dict[str, list[tuple[Values, Path]]] = {}
    for plan in plans:
        for part in plan.parts:
            for study, place in part.tables.items():
                tables.setdefault(study, []).append((plan.swept | part.values, plan.folder(place) / "tables"))
    studies = plans[0].settings.study
    return [class_at(studies[name][TARGET], Study).compare(own, swept, destination) for name, own in tables.items()]
