"""`sidedoor evaluate`: a finished run's checkpoints, evaluated again with no training."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from sidedoor.cli.config import overrides_of
from sidedoor.cli.run import launch
from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.composing import add_option
from sidedoor.pipeline.config.overrides import key_of
from sidedoor.studies.finished import FinishedRun
from sidedoor.studies.unlearning.finished import evaluation_settings

# These sections are replaced whole, where the others are merged with today's defaults.
_GROUPS = ("model", "data", "call_format", "tools")


def main(arguments: Namespace) -> int:
    overrides = overrides_of(arguments)
    if taken := [key for key in map(key_of, overrides) if key in ("experiment", "data", "model")]:
        raise SidedoorError(f"evaluate takes its {taken[0]} from the finished run. Leave it out.")
    run = FinishedRun.open(arguments.run)
    launch([as_experiment(run, f"{run.config['name']}_evaluated", evaluation_settings(run), {}), *overrides], arguments)
    return 0


def as_experiment(run: FinishedRun, name: str, settings: dict[str, Any], changes: Mapping[str, Any]) -> str:
    """The override that chooses an experiment which evaluates that run's checkpoints with these `settings`.

    `changes` holds other values for some keys, by section.
    """
    for section, values in changes.items():
        settings[section] = settings[section] | values
    defaults: list[Any] = [
        {f"override /{group}": add_option(group, settings.pop(group))} for group in _GROUPS if group in settings
    ]
    own = {"name": name, "results_dir": str(run.results)}
    experiment = {"defaults": ["_self_", *defaults], **settings, **own}
    return f"experiment={add_option('experiment', experiment, package='_global_')}"
