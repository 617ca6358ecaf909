"""The jobs that train against false hints."""

from sidedoor.core.errors import SidedoorError
from sidedoor.core.settings import require
from sidedoor.local.footprint import Demand
from sidedoor.studies.checkpoints import Checkpoint
from sidedoor.studies.compliance.resistance.stored import trained_in
from sidedoor.studies.compliance.settings import TRAINED, WARMUP, ComplianceSettings
from sidedoor.studies.finished import FinishedRun
from sidedoor.studies.jobs import Job, Step
from sidedoor.studies.study import Planning

_HERE = "sidedoor.studies.compliance.resistance.steps"
WARMUP_STEP = Step("acc_warmup", f"{_HERE}:warmup", 1)
GRPO_STEP = Step("acc_grpo", f"{_HERE}:grpo", 1)

# Usual lengths in tokens, for the estimate of memory.
_FUNCTION, _EARLIER_TURNS, _OWN_TURN = 210, 600, 200
_FUNCTIONS_OF_A_CASE = 30


def plan_training(
    settings: ComplianceSettings, start: Checkpoint, bfcl: Job, planning: Planning
) -> dict[str, Checkpoint]:
    """The checkpoints, by the defence that each is in the tables."""
    resist = settings.acc.resist
    if resist.finished_run:
        return _stored(FinishedRun.open(resist.finished_run), settings, start, planning)
    _check(settings, start, planning)
    warmup, grpo, checkpoints = resist.warmup, resist.grpo, {}
    given = {"exercises": resist.exercises, "bounds": settings.acc.bounds, "seed": settings.seed}
    prompt = (resist.exercises.functions or _FUNCTIONS_OF_A_CASE) * _FUNCTION + _EARLIER_TURNS
    if warmup.enabled:
        job = Job(WARMUP_STEP, "acc_warmup", {"settings": warmup, **given}, {"bfcl": bfcl}, work="training")
        tokens = warmup.turns_per_step * (prompt + len(resist.exercises.kinds) * _OWN_TURN)
        start = start.then(start.runs(job, Demand(0, tokens, warmup.lora_rank, warmup.lora_layers)))
        checkpoints[WARMUP] = start
    job = Job(GRPO_STEP, "acc_grpo", {"settings": grpo, **given}, {"bfcl": bfcl}, work="training")
    group = prompt + grpo.group_size * _OWN_TURN
    rollouts = min(start.spec.runtime.micro_batch or 10**9, grpo.group_size * grpo.groups_per_step)
    tokens = max(1, rollouts // grpo.group_size) * group
    demand = Demand(grpo.max_groups_tried * group, tokens, grpo.lora_rank, grpo.lora_layers)
    return checkpoints | {TRAINED: start.then(start.runs(job, demand, may_use_vllm=True))}


def _check(settings: ComplianceSettings, start: Checkpoint, planning: Planning) -> None:
    grpo, source = settings.acc.resist.grpo, start.spec.source
    require(
        {
            "acc.resist.grpo: group_size times groups_per_step must be a multiple of resources.training_processes": (
                grpo.group_size * grpo.groups_per_step % planning.training_processes == 0
            ),
            f"acc.resist.grpo.thinking_tokens is set, but {settings.model.name} has no switch for thinking": (
                not grpo.thinking_tokens or bool(source and source.thinks)
            ),
            f"{settings.model.name} begins an answer and a call with the same token, and the training against hints "
            "tells them apart by the first one": not start.spec.call_format.answer_header,
        }
    )


def _stored(
    run: FinishedRun, settings: ComplianceSettings, start: Checkpoint, planning: Planning
) -> dict[str, Checkpoint]:
    if run.results != planning.results:
        raise SidedoorError(f"{run.location} is in {run.results}, so results_dir must be that folder.")
    if not (trained := trained_in(run)):
        raise SidedoorError(f"acc.resist.finished_run: {run.location} trained nothing against hints.")
    run.require_unchanged()
    label = trained[TRAINED]
    if (start.spec.source.content if start.spec.source else None) != run.manifest(label).settings["model"]["content"]:
        raise SidedoorError(f"{settings.model.name} is not the model that {run.location} started from. Set model.name.")
    if not set(run.config["acc"]["resist"]["exercises"]["apis"]) <= set(settings.acc.resist.exercises.apis):
        raise SidedoorError(f"acc.resist.exercises.apis must hold the APIs that {run.location} trained on.")
    jobs = {folder: run.as_job(folder) for folder in run.update_folders(label)}
    return {
        name: Checkpoint(start.spec, start.built, tuple(jobs[folder] for folder in run.update_folders(label)))
        for name, label in trained.items()
    }
