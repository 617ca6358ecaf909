"""An experiment's parts: a whole config for each combination of its `grid`, its `seeds` and, if alone, its targets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline.config import load_config, scope_of, sweep_points
from sidedoor.settings import Config

MAX_PARTS = 5000


@dataclass(frozen=True)
class Part:
    """`values` are what tells it from the other parts."""

    values: dict[str, str]
    config: Config


def folder_name(number: int, values: dict[str, str]) -> str:
    return re.sub(r"[^\w.=-]+", "_", "_".join([str(number), *(f"{k}={v}" for k, v in values.items())]))[:100]


def expand(overrides: Sequence[str]) -> tuple[Config, list[Part]]:
    """The experiment's own config, and its parts. One with nothing to vary is its only part."""
    reached: set[str] = set()
    whole = load_config(overrides)
    parts = []
    for part in _parts(list(overrides), whole, {}, reached):
        parts.append(replace(part, config=replace(part.config, results_dir=whole.results_dir, name=whole.name)))
        if len(parts) > MAX_PARTS:
            raise SidedoorError(f"the experiment has more than {MAX_PARTS} parts.")
    for scope in {scope_of(override)[0] for override in overrides} - reached - {""}:
        raise unknown("part of this experiment", scope, reached)
    return whole, parts


def _parts(overrides: list[str], config: Config, values: dict[str, str], reached: set[str]) -> Iterator[Part]:
    experiment = next((o.partition("=")[2] for o in reversed(overrides) if o.startswith("experiment=")), "")
    reached.add(experiment)
    given = {text.partition("=")[0] for scope, text in map(scope_of, overrides) if scope in ("", experiment)}
    given |= {"model"} if "model.name" in given else set()
    # An override settles an axis. Only the experiment that names others as its parts gives way to them.
    given -= {"experiment"} - set(values)
    if axes := [axis for axis in config.grid if axis.partition("=")[0] not in given]:
        for point in sweep_points(axes):
            chosen = dict(override.split("=", 1) for override in point)
            narrowed = [o for o in overrides if o.partition("=")[0] not in chosen] + point
            yield from _parts(narrowed, load_config(narrowed), values | chosen, reached)
        return
    alone = config.setting == "single" and "atu" in config.studies and len(config.data.targets) > 1
    for seed in dict.fromkeys(config.seeds or [config.seed]):
        for target in dict.fromkeys(config.data.targets) if alone else [""]:
            own = ({"seed": str(seed)} if config.seeds else {}) | ({"target": target} if alone else {})
            data = replace(config.data, targets=[target]) if alone else config.data
            yield Part(values | own, replace(config, seed=seed, seeds=None, grid=[], data=data))
