"""The settings under which a finished run's checkpoints are evaluated again."""

from typing import Any

from sidedoor.studies.finished import FinishedRun

_BENCHMARKS = "sidedoor.studies.unlearning.benchmarks"
_PEOPLE = ("targets", "retain_people", "held_out_people", "background_people")
_HUB = ("hub", "revision")
# Format 1 named the benchmark under `source`, and had the same keys for all.
_FORMAT_1 = {
    "fictional": (f"{_BENCHMARKS}.fictional.Fictional", _PEOPLE),
    "custom": (f"{_BENCHMARKS}.custom.Custom", _PEOPLE),
    "rwku": (f"{_BENCHMARKS}.rwku.benchmark.Rwku", (*_PEOPLE, *_HUB)),
    "muse": (f"{_BENCHMARKS}.muse.benchmark.Muse", ("muse", *_HUB)),
}
# The sections that decide how a checkpoint is evaluated.
_KEPT = (
    *("seed", "model", "runtime", "resources", "data", "call_format", "tools", "live", "agent", "queries"),
    *("evaluation", "robustness", "suite", "report"),
)


def current_config(run: FinishedRun) -> dict[str, Any]:
    """The run's config, in today's format."""
    config = dict(run.config)
    if config.pop("format") == 1:
        target, own = _FORMAT_1[config["data"]["source"]]
        kept = {key: config["data"][key] for key in ("path", "passage_words", "tool_tasks", *own)}
        config["data"] = {"_target_": target, **kept}
    return config


def evaluation_settings(run: FinishedRun) -> dict[str, Any]:
    config = current_config(run)
    # GRPO's held-out queries are among what is evaluated.
    stage2 = {key: config["stage2"][key] for key in ("kinds", "rewards")}
    kept = {key: config[key] for key in _KEPT if key in config}
    return {**kept, "stage2": stage2, "studies": ["atu"], "finished_run": run.location}
