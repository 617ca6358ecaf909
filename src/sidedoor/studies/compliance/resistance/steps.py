"""The steps that train against false hints."""

from sidedoor.core.errors import SidedoorError
from sidedoor.studies.checkpoints import ModelSpec
from sidedoor.studies.compliance.bfcl.cases import read_cases
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox
from sidedoor.studies.compliance.bfcl.settings import CallBounds
from sidedoor.studies.compliance.resist_settings import ExerciseSettings, ResistGrpoSettings, WarmupSettings
from sidedoor.studies.compliance.resistance.course import Course, GrpoCourse
from sidedoor.studies.compliance.resistance.rewards import TurnReward
from sidedoor.studies.compliance.resistance.warmup import warmup_terms
from sidedoor.studies.compliance.steps import WHEEL
from sidedoor.studies.jobs import Workspace
from sidedoor.studies.loading import engine, load
from sidedoor.training.trainer import train


def warmup(
    work: Workspace,
    settings: WarmupSettings,
    exercises: ExerciseSettings,
    bounds: CallBounds,
    seed: int,
    spec: ModelSpec,
) -> None:
    wheel, model = work.inputs["bfcl"] / WHEEL, load(work, spec, settings)
    with Sandbox(wheel, bounds) as sandbox:
        terms = warmup_terms(Course(model, read_cases(wheel), sandbox, exercises), settings, seed)
    train(model, terms, settings, seed, work.folder)


def grpo(
    work: Workspace,
    settings: ResistGrpoSettings,
    exercises: ExerciseSettings,
    bounds: CallBounds,
    seed: int,
    spec: ModelSpec,
) -> None:
    # TRL takes long to import, and the warm-up does not need it.
    from sidedoor.training.grpo import NoSpreadError, train_grpo

    wheel, model = work.inputs["bfcl"] / WHEEL, load(work, spec)
    cases = read_cases(wheel)
    with Sandbox(wheel, bounds) as sandbox, engine(work, spec, model, settings.lora_rank):
        environment = GrpoCourse(Course(model, cases, sandbox, exercises), settings, seed)
        try:
            train_grpo(model, environment, TurnReward(cases, sandbox, settings.rewards), settings, seed, work.folder)
        except NoSpreadError as error:
            raise SidedoorError(f"{error} Set acc.resist.grpo.guided=true, or raise its max_groups_tried.") from error
