"""Choosing people: the targets by name, the rest by seed."""

from collections.abc import Sequence

from sidedoor.datasets.prepared import Role
from sidedoor.errors import SidedoorError, unknown
from sidedoor.settings import DataSettings
from sidedoor.text import normalise, seeded_order


def find_targets(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    known = {normalise(name): name for name in names}
    for name in wanted:
        if normalise(name) not in known:
            raise unknown("target", name, names)
    return sorted({known[normalise(name)] for name in wanted})


def assign_roles(names: Sequence[str], settings: DataSettings, seed: int) -> dict[str, Role]:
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
