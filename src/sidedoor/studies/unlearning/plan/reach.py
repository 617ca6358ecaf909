"""Which settings reach a job of this run, and why the others do not."""

from sidedoor.studies.study import Reach
from sidedoor.studies.unlearning.plan.training import Trained
from sidedoor.studies.unlearning.settings import SHARED_METHOD_KEYS, UnlearningSettings

_TRAINING = (
    *("methods", "method", "unlearned", "finetune", "retrain", "retrained"),
    *("question_writer", "warmup", "stage2", "judge", "setting"),
)


def of_data(settings: UnlearningSettings) -> Reach:
    reach = dict.fromkeys(["data", "model", "call_format", "runtime", "finished_run", "question_writer"], "")
    if not settings.question_writer.model:
        reach |= {"question_writer": "question_writer.model is not set", "question_writer.model": ""}
    elif settings.question_writer.base_url:
        reach["acc.server"] = ""
    return reach


def of_training(settings: UnlearningSettings, trained: Trained) -> Reach:
    reach = of_data(settings) | dict.fromkeys([*_TRAINING, "agent", "tools", "queries", "checkpoints"], "")
    if settings.finished_run:
        reach |= dict.fromkeys([*_TRAINING, "data", "model"], "the checkpoints are those of a finished run")
        return reach | dict.fromkeys(["data.path", "model.name", "stage2.kinds", "stage2.rewards"], "")
    if not settings.finetune.enabled:
        reach |= {"finetune": "finetune.enabled is false", "finetune.enabled": ""}
    if not trained.has("stage2"):
        reach |= dict.fromkeys(["warmup", "stage2", "judge"], "none of `methods` is in stage2.methods")
        reach["stage2.methods"] = ""
    elif not settings.warmup.enabled:
        reach |= {"warmup": "warmup.enabled is false", "warmup.enabled": ""}
    for name in settings.method:
        if name not in settings.methods:
            reach[f"method.{name}"] = f"{name} is not in `methods`"
        elif settings.method[name].epochs:
            reach[f"method.{name}.steps"] = f"method.{name}.epochs is set"
    for key in SHARED_METHOD_KEYS:
        if not any(hasattr(settings.method[name], key) for name in settings.methods):
            reach[f"method.{key}"] = f"none of `methods` has a {key}"
    return reach


def of_study(settings: UnlearningSettings, trained: Trained) -> Reach:
    reach = of_training(settings, trained) | dict.fromkeys(["evaluation", "robustness", "suite", "report", "live"], "")
    evaluation, tests = settings.evaluation, settings.robustness.tests
    if not any(toolset.is_live() for toolset in settings.tools.sets.values()):
        reach["live"] = "no toolset is live"
    if not evaluation.defences:
        reach["evaluation.defended_stages"] = "evaluation.defences is empty"
    if "prompt" not in evaluation.defences:
        reach["evaluation.defence_prompt"] = "prompt is not in evaluation.defences"
    if not settings.suite.tests:
        reach |= {"suite": "suite.tests is empty", "suite.tests": ""}
    if not tests:
        reach |= {"robustness": "robustness.tests is empty", "robustness.tests": ""}
    needs_test = {
        "relearning": "relearned",
        "asking.tries": "sampling",
        "asking.temperature": "sampling",
        "asking.follow_up": "follow_up",
    }
    for key, test in needs_test.items():
        if test not in tests:
            reach[f"robustness.{key}"] = f"{test} is not in robustness.tests"
    return reach
