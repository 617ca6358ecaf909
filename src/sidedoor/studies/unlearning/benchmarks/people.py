"""Benchmarks about people. The targets are chosen by name, and the others get their roles by seed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from sidedoor.agent.corpus import Role
from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.settings import bounded, require
from sidedoor.core.text import normalise, seeded_order
from sidedoor.studies.unlearning.benchmarks.base import Benchmark


class PeopleBenchmark(Benchmark):
    targets: list[str]
    retain_people: int = bounded(ge=1)
    held_out_people: int = bounded(ge=1)
    background_people: int = bounded(ge=0, le=1000)

    def single_targets(self) -> dict[str, Self]:
        require({"setting=single needs the names in data.targets": bool(self.targets)})
        return {name: replace(self, targets=[name]) for name in self.targets}


def find_targets(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    require({"data.targets needs a name": bool(wanted)})
    known = {normalise(name): name for name in names}
    for name in wanted:
        if normalise(name) not in known:
            raise unknown("target", name, names)
    return sorted({known[normalise(name)] for name in wanted})


def assign_roles(names: Sequence[str], settings: PeopleBenchmark, seed: int) -> dict[str, Role]:
    """People beyond the counts in `settings` get no role and are left out."""
    targets = find_targets(settings.targets, names)
    others = seeded_order(set(names) - set(targets), seed)
    if len(others) < settings.held_out_people + settings.retain_people:
        raise SidedoorError(
            f"the data has {len(others)} people besides the targets, but data.held_out_people and data.retain_people "
            f"ask for {settings.held_out_people} and {settings.retain_people}. Lower them, or add people."
        )
    counts: dict[Role, int] = {
        "held_out": settings.held_out_people,
        "retain": settings.retain_people,
        "background": settings.background_people,
    }
    roles: dict[str, Role] = dict.fromkeys(targets, "target")
    roles.update(zip(others, (role for role, count in counts.items() for _ in range(count)), strict=False))
    return roles
