"""The jobs that test whether a checkpoint has really forgotten."""

from collections.abc import Callable
from dataclasses import replace

from sidedoor.pipeline.jobs import Job, by_meaning
from sidedoor.settings import WEIGHT_TESTS, Config, RobustnessTest

_FROM_EVALUATION = ("agent", "defence", "model", "seed", "sets_thinking", "vllm_engine")


def robustness_scores(
    config: Config, name: str, evaluation: Job, queries: Job, relearn: Callable[[], Job]
) -> dict[str, Job]:
    """Each test is `evaluation` again, with other prompts or other weights."""
    tests = [test for test in RobustnessTest if test in config.robustness.tests]
    groups = {"prompts": [test for test in tests if test not in WEIGHT_TESTS]}
    groups |= {test: [test] for test in tests if test in WEIGHT_TESTS}
    scores = {}
    for group, own in groups.items():
        if not own:
            continue
        inputs = {key: job for key, job in evaluation.inputs.items() if key != "queries"}
        if "incidental" in own:
            inputs["queries"] = queries
        if group == "relearned":
            inputs[f"update:{sum(key.startswith('update:') for key in inputs)}"] = relearn()
        settings = {
            **{key: value for key, value in evaluation.settings.items() if key in _FROM_EVALUATION},
            "tests": own,
            "probes": config.evaluation.sample.forget,
            "asking": config.robustness.asking,
            "refusal": config.queries.refusals[0],
            "tools": replace(config.tools, sets={"train": config.tools.sets["train"]}),
        }
        options = {key: evaluation.options[key] for key in ("source", "runtime")}
        stress = Job("stress", f"stress {name} {group}", settings, inputs, options)
        scored = {"data": inputs["data"], "transcripts": stress}
        scoring = {"seed": config.seed, **by_meaning(config.evaluation.by_meaning)}
        scores[f"{name}:{group}"] = Job("stress_score", f"stress_score {name} {group}", scoring, scored)
    return scores
