"""The plan, in the terms that Snakemake's rules ask for. A rule's wildcard `job` is the name of an artifact."""

import atexit
import filecmp
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

from snakemake.io import ancient

from sidedoor.core.errors import SidedoorError
from sidedoor.core.libraries import set_library_defaults
from sidedoor.core.storage import read_record
from sidedoor.local import hardware
from sidedoor.local.sources import Sources
from sidedoor.pipeline import preflight, publishing
from sidedoor.pipeline.config.overrides import split_overrides
from sidedoor.pipeline.config.reach import refuse_idle
from sidedoor.pipeline.plan import Plan, PlannedJob
from sidedoor.pipeline.planning import make_plan
from sidedoor.pipeline.resources import Needs
from sidedoor.pipeline.schedule import Reservation, Run, pending_jobs, run_file
from sidedoor.pipeline.tracking.watcher import Watcher
from sidedoor.studies.artifacts import MANIFEST

# A cluster's nodes read the Snakefile again. They get the run as it was planned, as their hardware would change it.
_RUN_VARIABLE = "SIDEDOOR_RUN"
_SLOTS = "model_jobs"


class Workflow:
    def __init__(self, config: Mapping[str, Any], snakemake: Any) -> None:
        """`config` holds the overrides under `hydra`, or under `plan` the file of a plan that has been checked."""
        set_library_defaults()
        self._snakemake, self._is_checked = snakemake, "plan" in config
        self._reservation: Reservation | None = None
        if snakemake.remote_exec:
            self._run = read_record(Path(os.environ[_RUN_VARIABLE]), Run)
            self._plan, self._run_id = self._run.plan, self._run.id
        else:
            with _plain_errors():
                self._plan, self._run_id = _plan_from(config), uuid4().hex[:16]
        if self._plan.privacy.is_personal:
            # Nearly all that such a run writes holds the user's documents. The jobs inherit this.
            os.umask(0o077)
        # As the user wrote it, so that a table can be asked for by a relative path.
        self._results = Path(self._plan.settings.results_dir).expanduser()
        self._home = self._results / self._plan.destination
        # Two torch processes on the same cores slow each other far more than twofold, so a CPU has one slot.
        self._slots = max(1, len(hardware.gpus())) if any(job.needs.gpus for job in self._plan.jobs) else 1
        if _SLOTS not in snakemake.global_resources:
            snakemake.register_resource(_SLOTS, self._slots)

    def artifact(self, path: str) -> str:
        """The pattern of a rule's output, from `<step>/<file>`."""
        step, _, file = path.partition("/")
        return f"{self._results}/artifacts/{step}/{{job}}/{file}"

    def upstream(self, *paths: str) -> Callable[[Any], list[Any]]:
        """An input: each `<step>/<file>` of the jobs of that step on which this job depends. There may be none."""

        def files(wildcards: Any) -> list[Any]:
            places = dict.fromkeys(self._job(wildcards).inputs.values())
            wanted = [path.partition("/") for path in paths]
            return [self._input(at, file) for step, _, file in wanted for at in places if at.startswith(f"{step}/")]

        return files

    def result(self, path: str) -> str:
        """The pattern of a file in the experiment's folder."""
        return f"{self._home}/{path}"

    def every_job(self, wildcards: Any) -> list[Any]:
        return [self._input(place, MANIFEST) for place in dict.fromkeys(self._plan.jobs[-1].inputs.values())]

    def source_of_result(self, wildcards: Any) -> Any:
        """The folder of tables or figures that holds the file asked for."""
        wanted = f"{wildcards.folder}/{wildcards.name}"
        own = [
            self._plan.by_place[place] for key, place in self._plan.jobs[-1].inputs.items() if key.startswith("job:")
        ]
        matches = [(len(pattern), job.place) for job in own for pattern in job.publishes if fnmatch(wanted, pattern)]
        if not matches:
            raise SidedoorError(f"no job of this experiment makes {wanted}.")
        place = max(matches)[1]
        made, shown = self._plan.folder(place) / wanted, self._home / wanted
        if not (made.exists() and shown.exists() and filecmp.cmp(made, shown, shallow=False)):
            self._snakemake.dag.forcefiles.add(str(shown))
        return self._input(place, wildcards.folder)

    @property
    def publication(self) -> str:
        """The folder of the job that publishes the results."""
        return f"{self._results}/artifacts/{self._plan.jobs[-1].place}"

    @property
    def marker(self) -> str:
        return str(publishing.marker(self._home, self._plan.jobs[-1].name))

    def command(self, step: str) -> str:
        place = self._plan.jobs[-1].place if step == "publish" else f"{step}/{{wildcards.job}}"
        worker = [sys.executable, "-m", "sidedoor.pipeline.worker", str(run_file(self._plan.results, self._run_id))]
        return f"{_literal(shlex.join(worker))} {place} 2>&1 | tee {{log:q}}"

    @property
    def copy_command(self) -> str:
        program = _literal(shlex.join([sys.executable, "-m", "sidedoor.pipeline.publishing"]))
        return f"{program} {{input:q}} {{output:q}} {shlex.quote(self.marker)} 2>&1 | tee {{log:q}}"

    def cores(self, wildcards: Any) -> int:
        needs = self._job(wildcards).needs
        if self._on_cluster:
            return needs.cores
        return max(1, hardware.cores() * self._slots_for(needs) // self._slots)

    def gpus(self, wildcards: Any) -> int:
        return self._job(wildcards).needs.gpus

    def model_jobs(self, wildcards: Any) -> int:
        return 0 if self._on_cluster else self._slots_for(self._job(wildcards).needs)

    def memory_mb(self, wildcards: Any) -> int:
        return 1000 * self._job(wildcards).needs.memory_gb

    def minutes(self, wildcards: Any) -> int:
        return self._job(wildcards).needs.minutes

    def start(self) -> None:
        """Runs once before the first job, and not in a dry run."""
        run = self._run
        assert self._reservation
        with _plain_errors():
            if not self._is_checked:
                preflight.check_memory(run.plan, run.pending, run.on_cluster, is_dry=False)
                preflight.check_machine(run.plan, run.pending, run.on_cluster)
            self._watcher = Watcher(run, self._reservation.superseded)
        atexit.register(self._watcher.stop, "KILLED")
        os.environ[_RUN_VARIABLE] = str(run_file(run.plan.results, run.id))

    def succeed(self) -> None:
        assert self._reservation
        self._reservation.release()
        if failure := self._watcher.stop("FINISHED"):
            # With no marker, the same command has something to do, and logs all jobs as reused.
            publishing.withdraw_markers(self._plan.home)
            sys.exit(f"sidedoor: the results are in {self._plan.home}, but {failure} Repeat the command to log them.")

    def fail(self) -> None:
        if failure := self._watcher.stop("FAILED"):
            print(f"sidedoor: {failure}", file=sys.stderr)

    @cached_property
    def _run(self) -> Run:
        """Known only once Snakemake builds its DAG, because only then does it say what the user forces."""
        dag, plan = self._snakemake.dag, self._plan
        forced_steps = {rule.name for rule in dag.forcerules}
        forced_folders = {str(folder) for file in dag.forcefiles for folder in Path(file).parents}
        forced = [job.place for job in plan.jobs if job.step in forced_steps or self._path(job.place) in forced_folders]
        run = Run(self._run_id, plan, pending_jobs(plan, forced), forced, self._on_cluster)
        if self._snakemake.execution_settings is not None and not self._snakemake.dryrun:
            self._reservation = Reservation(run)
            run = self._reservation.run
        # The manifests say what is out of date. A file's time does not, once a folder has been copied.
        dag.forcefiles.update(f"{self._path(place)}/{MANIFEST}" for place in run.pending)
        return run

    @cached_property
    def _pending(self) -> set[str]:
        return set(self._run.pending)

    @cached_property
    def _by_name(self) -> dict[str, PlannedJob]:
        return {job.name: job for job in self._plan.jobs}

    @property
    def _on_cluster(self) -> bool:
        return bool(self._snakemake.non_local_exec or self._snakemake.remote_exec)

    def _job(self, wildcards: Any) -> PlannedJob:
        if wildcards.job not in self._by_name:
            raise SidedoorError(f"these settings have no job {wildcards.job}.")
        return self._by_name[wildcards.job]

    def _path(self, place: str) -> str:
        return str(self._results / "artifacts" / place)

    def _input(self, place: str, file: str) -> Any:
        path = f"{self._path(place)}/{file}"
        return path if place in self._pending else ancient(path)

    def _slots_for(self, needs: Needs) -> int:
        return min(needs.gpus or self._slots, self._slots) if needs.runs_model else 0


def _plan_from(config: Mapping[str, Any]) -> Plan:
    if strays := sorted(config.keys() - {"hydra", "plan"}):
        raise SidedoorError(f'unknown --config key {strays[0]}. Write --config hydra="{strays[0]}=...".')
    if "plan" in config:
        return read_record(Path(config["plan"]), Plan)
    given = config.get("hydra") or []
    overrides = given if isinstance(given, list) else split_overrides(str(given))
    plan = make_plan(overrides, Sources(defer=True))
    refuse_idle(overrides, plan.reach)
    pending = pending_jobs(plan)
    preflight.check_inputs(plan, pending)
    preflight.announce(plan, pending)
    return plan


def _literal(text: str) -> str:
    """For a rule's shell command, in which braces have a meaning."""
    return text.replace("{", "{{").replace("}", "}}")


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except SidedoorError as error:
        sys.exit(f"sidedoor: {error}")
