"""Reading Hydra's overrides."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice, product
from math import prod

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override
from hydra.errors import HydraException

from sidedoor.core.errors import SidedoorError

MAX_POINTS = 1000


def split_overrides(line: str) -> list[str]:
    """Split where a new `key=` begins, so that a name with a space in it needs no quotes."""
    return [part for part in re.split(r"\s+(?=[+~]*[\w./@]+=)", line.strip()) if part]


def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_overrides([override])[0]
    except HydraException as error:
        raise SidedoorError(
            f"cannot read the override {override!r}. Write key=value, and quote a value that has "
            """punctuation or accents: 'data.targets=["Beyoncé"]'."""
        ) from error


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def last_value(overrides: Sequence[str], key: str) -> str:
    return next((text.partition("=")[2] for text in reversed(overrides) if key_of(text) == key), "")


def is_for_hydra(override: str) -> bool:
    """Whether it sets a launcher, a sweeper or the like."""
    key = key_of(override)
    return key.startswith(("hydra.", "hydra/")) and key != "hydra.searchpath"


def given_values(overrides: Sequence[str], keys: Sequence[str]) -> dict[str, str]:
    """What these keys are set to, even where other overrides cannot be read."""
    values = {}
    for text in overrides:
        if key_of(text) in keys:
            with suppress(SidedoorError):
                values[key_of(text)] = str(parse(text).value())
    return values


def scope_of(override: str) -> tuple[str, str]:
    """`paper_muse/data.path=DIR` applies to that experiment alone. Any other override has the scope ""."""
    scoped = re.fullmatch(r"(?!hydra/)(\w+)/([+~]*[\w.]+=.*)", override, re.DOTALL)
    return (scoped[1], scoped[2]) if scoped else ("", override)


def is_sweep(override: str) -> bool:
    scope, text = scope_of(override)
    if scope and parse(text).is_sweep_override():
        raise SidedoorError(f"{override}: a setting for one experiment alone cannot be swept.")
    return parse(text).is_sweep_override()


def points_of(overrides: Sequence[str], may_sample: bool = False) -> list[list[str]]:
    """Each combination of the values that the overrides list.

    With `may_sample`, a sweeper will choose among them. The points then hold each listed value, and each end of an
    interval, at least once.
    """
    axes = [_values_of(text, may_sample) if is_sweep(text) else [text] for text in overrides]
    if may_sample:
        longest = min(max(map(len, axes), default=1), MAX_POINTS)
        return [[axis[number % len(axis)] for axis in axes] for number in range(longest)]
    if prod(map(len, axes)) > MAX_POINTS:
        raise SidedoorError(f"the sweep has more than {MAX_POINTS} points.")
    return list(map(list, product(*axes)))


def _values_of(text: str, may_sample: bool) -> list[str]:
    override = parse(text)
    sweep, key = override.value(), override.get_key_element()
    if isinstance(sweep, IntervalSweep) and may_sample:
        return [f"{key}={sweep.start}", f"{key}={sweep.end}"]
    if isinstance(sweep, IntervalSweep | Glob):
        raise SidedoorError(f"{text}: list the values, as in key=1,2, or use range(). An interval needs a sweeper.")
    values = list(islice(override.sweep_string_iterator(), MAX_POINTS + 1))
    if not values:
        raise SidedoorError(f"{text} has no values.")
    # A sweeper's range may be long, and its ends are enough to check.
    if may_sample and override.is_range_sweep():
        values = [values[0], values[-1]]
    return [f"{key}={value}" for value in values]
