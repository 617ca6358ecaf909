"""`sidedoor export`."""

import re
from argparse import Namespace
from pathlib import Path
from typing import Any

from sidedoor.cli.config import overrides_of
from sidedoor.cli.evaluate import as_experiment
from sidedoor.cli.run import run_once
from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.composing import compose, flattened
from sidedoor.pipeline.config.overrides import given_values, key_of, scope_of
from sidedoor.pipeline.config.parts import expand
from sidedoor.pipeline.launching import Launch
from sidedoor.studies.compliance.resistance.export import resistant_export, sweep_settings
from sidedoor.studies.compliance.resistance.stored import trained_in
from sidedoor.studies.compliance.settings import TRAINED
from sidedoor.studies.exporting import Export
from sidedoor.studies.finished import FinishedRun, runs_named
from sidedoor.studies.unlearning.export import unlearned_export
from sidedoor.studies.unlearning.finished import current_config, evaluation_settings

_IN_FLOAT32: dict[str, Any] = {"runtime": {"dtype": "float32", "engine": "local"}}
# Only the checkpoint and the base, on the training tools: what an unlearned model's card shows.
_ON_THE_CARD: dict[str, Any] = {
    "evaluation": {"defences": [], "unseen_splits": []},
    "robustness": {"tests": [], "defences": []},
    "suite": {"tests": []},
}
# These say where and how fast a run goes.
_NO_BEARING = (
    *("results_dir", "seeds", "grid", "optimise", "resources.", "tracking.", "studies", "study."),
    *("runtime.batch_size", "runtime.prefill_tokens", "runtime.cache_gb", "runtime.recompute", "runtime.checkpoint"),
)


def main(arguments: Namespace) -> int:
    destination, overrides = arguments.to.expanduser(), overrides_of(arguments)
    if destination.exists() and not (destination.is_dir() and not any(destination.iterdir())):
        raise SidedoorError(f"{destination} exists. Export to a new or empty folder.")
    if arguments.run and any(key_of(text) != "model.name" for text in arguments.overrides):
        raise SidedoorError("with the folder of a run, export takes no setting but model.name, if the model has moved.")
    run = FinishedRun.open(arguments.run) if arguments.run else _run_with(overrides)
    model = given_values(overrides, ["model.name"]).get("model.name", run.config["model"]["name"])
    export = _chosen(run, arguments)
    if not export.was_scored_as_exported:
        print(
            f"An export is in float32, and {export.name} was scored otherwise. It is now scored as it will be exported."
        )
        kept = [text for text in overrides if key_of(text) in ("hydra.searchpath", "model.name")]
        plan = run_once([*_as_exported(export), *kept], Launch())
        # The best may earn a flag in float32, or no longer beat the base.
        export = _chosen(FinishedRun.open(plan.home), arguments)
    export.save(arguments.adapter, destination, model)
    print(f"Exported {export.name} to {arguments.to}")
    return 0


def _chosen(run: FinishedRun, arguments: Namespace) -> Export:
    """In a run that both studies trained in, the unlearning study's unless the other's is named."""
    against_hints, given = trained_in(run), arguments.checkpoint
    is_against_hints = given in against_hints or (against_hints and "tables" not in run.jobs)
    export = resistant_export(run, given) if is_against_hints else unlearned_export(run, given)
    export.check(arguments.adapter)
    return export


def _as_exported(export: Export) -> list[str]:
    """The overrides of the experiment that scores it again."""
    run, name = export.run, f"{export.run.config['name']}_exported"
    if export.name in trained_in(run):
        return [as_experiment(run, name, sweep_settings(run), _IN_FLOAT32)]
    experiment = as_experiment(run, name, evaluation_settings(run), _IN_FLOAT32 | _ON_THE_CARD)
    return [experiment, f"checkpoints=[{export.name}]"]


def _run_with(overrides: list[str]) -> FinishedRun:
    """The latest finished run that these overrides describe.

    A run of an earlier release had other defaults, so it need only agree on what the overrides change.
    """
    _, parts = expand(overrides)
    if len(parts) > 1:
        raise SidedoorError(
            f"this experiment has {len(parts)} parts. Choose one by overriding {', '.join(parts[0].values)}, "
            "or give the folder of that part."
        )
    settings, config = parts[0].settings, parts[0].config
    # The assertion study bears on a checkpoint only where it trains one.
    against_hints = "acc" in settings.studies and TRAINED in config["acc"]["defences"]
    wanted = {key: value for key, value in _comparable(config).items() if against_hints or not key.startswith("acc.")}
    bare = _comparable(compose([text for text in overrides if key_of(text) in ("experiment", "hydra.searchpath")]))
    named = {key_of(scope_of(text)[1]) for text in overrides}
    chosen = {key for key, value in wanted.items() if key in named or bare.get(key) != value}
    candidates = []
    for run in runs_named(settings.results, settings.name):
        stored = _comparable(current_config(run))
        differing = sorted(key for key in wanted.keys() & stored.keys() if wanted[key] != stored[key])
        if run.config["format"] == 1:
            # It stored a method's own value even where a shared key had replaced it.
            differing = [key for key in differing if key in named or not re.fullmatch(r"method\.\w+\.\w+", key)]
        if chosen.isdisjoint(differing) and ("acc_tables" if against_hints else "tables") in run.jobs:
            candidates.append((differing, run))
    if not candidates:
        raise SidedoorError("no finished run has these settings. Give the folder of a run, such as results/custom.")
    differing, run = min(candidates, key=lambda candidate: len(candidate[0]))
    if differing and run.config["format"] > 1:
        raise SidedoorError(
            f"no finished run has these settings. The nearest differs in {', '.join(differing)}. "
            "Give the same overrides, or the folder of the run."
        )
    if differing:
        print(f"This run of an earlier release differs from today's defaults in {', '.join(differing)}.")
    return run


def _comparable(config: dict[str, Any]) -> dict[str, Any]:
    """Its values by their keys, without those that have no bearing on a checkpoint or its scores."""
    flat = {key: value for key, value in flattened(config).items() if not key.startswith(_NO_BEARING)}
    if flat.get("data.path"):
        flat["data.path"] = Path(str(flat["data.path"])).expanduser().resolve()
    return flat
