"""Refusing an override that changes nothing."""

from collections.abc import Sequence

from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.folders import ConfigFolders
from sidedoor.pipeline.config.overrides import is_for_hydra, key_of, scope_of
from sidedoor.studies.study import Reach, why_idle


def refuse_idle(overrides: Sequence[str], reach: Reach) -> None:
    """Otherwise it would pass for a setting that was tried and has no effect."""
    groups = ConfigFolders.of(overrides).options
    for text in (scope_of(text)[1] for text in overrides):
        key = key_of(text)
        if key in groups or key == "hydra.searchpath" or is_for_hydra(text):
            continue
        # A mapping may set any key below its own.
        below = [other for other in reach if other.startswith(f"{key}.")]
        if all(why_idle(one, reach) for one in (key, *below)):
            raise SidedoorError(f"{key} reaches nothing in this run: {why_idle(key, reach)}. Leave it out.")
