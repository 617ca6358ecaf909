"""The checkpoints of a finished run, in place of jobs that would train them."""

from functools import cache

from sidedoor.core.errors import SidedoorError
from sidedoor.local import hardware
from sidedoor.local.call_choice import call_format_of
from sidedoor.studies.checkpoints import Checkpoint, ModelSpec
from sidedoor.studies.finished import FinishedRun
from sidedoor.studies.study import Planning
from sidedoor.studies.unlearning.plan.data import DataJobs
from sidedoor.studies.unlearning.plan.training import NamedCheckpoint, Trained
from sidedoor.studies.unlearning.settings import UnlearningSettings


def checkpoint_names(run: FinishedRun) -> list[str]:
    """In the order of the run's tables. A name with a third part is that of a defence."""
    return [name for name in run.labels_of("evaluate") if name.count("/") == 1]


def stored_checkpoints(settings: UnlearningSettings, planning: Planning) -> Trained:
    run = FinishedRun.open(settings.finished_run or "")
    if run.results != planning.results:
        raise SidedoorError(f"{settings.finished_run} is in {run.results}, so results_dir must be that folder.")
    if not checkpoint_names(run):
        raise SidedoorError(f"{settings.finished_run} has no checkpoint to evaluate.")
    run.require_unchanged()
    stored, inputs = cache(run.as_job), run.inputs("evaluate none/base")
    # Only the tests with no tools read the benchmark's files again.
    benchmark = settings.data.locate(planning.sources)[0] if settings.suite.tests else settings.data
    data = DataJobs(settings, benchmark, stored(inputs["data"]), stored(inputs["data"]))
    source = run.base_model("evaluate none/base", settings.model.name, planning.sources)
    call_format = call_format_of(planning.sources, source, settings.call_format)
    spec = ModelSpec(source, hardware.resolve(settings.runtime), call_format)
    built = stored(inputs["model"]) if source is None else None
    checkpoints = []
    for name in checkpoint_names(run):
        is_wanted = settings.checkpoints is None or name in ("none/base", *settings.checkpoints)
        updates = tuple(map(stored, run.update_folders(f"evaluate {name}"))) if is_wanted else ()
        method, stage = name.split("/")
        checkpoints.append(NamedCheckpoint(method, stage, Checkpoint(spec, built, updates)))
    return Trained(data, Checkpoint(spec, built), checkpoints)
