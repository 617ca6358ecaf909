"""An experiment's parts: a whole config for each combination of its `grid`, its `seeds` and its studies' variants."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from sidedoor.core.errors import SidedoorError, require_known, unknown
from sidedoor.core.settings import TARGET, class_at, sections
from sidedoor.pipeline.config.composing import Config, compose
from sidedoor.pipeline.config.overrides import key_of, last_value, points_of, scope_of
from sidedoor.pipeline.settings import RunSettings
from sidedoor.studies.study import Study

MAX_PARTS = 5000


@dataclass(frozen=True)
class Part:
    """`values` are what tells it from the other parts."""

    values: dict[str, str]
    config: Config

    @cached_property
    def settings(self) -> RunSettings:
        return sections(RunSettings, self.config)

    @cached_property
    def studies(self) -> dict[str, Study]:
        self._refuse_unknown_keys()
        return {name: self.study(name) for name in self.settings.studies}

    def study(self, name: str) -> Study:
        return sections(self._study_class(name), self.config)

    def _study_class(self, name: str) -> type[Study]:
        if name not in self.settings.study:
            raise unknown("study", name, self.settings.study)
        return class_at(self.settings.study[name][TARGET], Study)

    def _refuse_unknown_keys(self) -> None:
        readers: list[Any] = [RunSettings, *map(self._study_class, self.settings.study)]
        known = {one.name for reader in readers for one in fields(reader)}
        require_known("key", self.config, known)


def folder_name(number: int, values: Mapping[str, str]) -> str:
    spelt = "_".join([str(number), *(f"{key}={value}" for key, value in values.items())])
    return re.sub(r"[^\w.=-]+", "_", spelt)[:100]


def expand(overrides: Sequence[str]) -> tuple[Part, list[Part]]:
    """The experiment as a whole, and its parts. One with nothing to vary is its only part."""
    reached: set[str] = set()
    whole = Part({}, compose(overrides))
    home = {"results_dir": whole.settings.results_dir, "name": whole.settings.name}
    parts = []
    for point in _grid_points(list(overrides), whole, reached):
        parts += _repeats(Part(point.values, point.config | home))
        if len(parts) > MAX_PARTS:
            raise SidedoorError(f"the experiment has more than {MAX_PARTS} parts.")
    scopes = [scope for scope, _ in map(scope_of, overrides) if scope]
    require_known("part of this experiment", scopes, reached)
    return whole, parts


def _grid_points(overrides: list[str], part: Part, reached: set[str]) -> Iterator[Part]:
    experiment = last_value(overrides, "experiment")
    reached.add(experiment)
    # An override settles an axis.
    settled = {key_of(text) for scope, text in map(scope_of, overrides) if scope in ("", experiment)}
    if "model.name" in settled:
        settled.add("model")
    if "experiment" not in part.values:
        # The experiment that the user chose may name others as its parts.
        settled.discard("experiment")
    axes = [axis for axis in part.settings.grid if key_of(axis) not in settled]
    if not axes:
        yield part
        return
    for point in points_of(axes):
        chosen = {key_of(text): text.partition("=")[2] for text in point}
        narrowed = [text for text in overrides if key_of(text) not in chosen] + point
        yield from _grid_points(narrowed, Part(part.values | chosen, compose(narrowed)), reached)


def _repeats(point: Part) -> list[Part]:
    """One for each seed, and within it for each variant that a study asks for."""
    seeds = point.settings.seeds
    parts = [
        Part(point.values | ({"seed": str(seed)} if seeds else {}), point.config | _alone(seed))
        for seed in dict.fromkeys(seeds or [point.settings.seed])
    ]
    for study in point.studies.values():
        variants = study.variants()
        parts = [Part({**part.values, **values}, part.config | own) for part in parts for values, own in variants]
    return parts


def _alone(seed: int) -> Config:
    return {"seed": seed, "seeds": None, "grid": []}
