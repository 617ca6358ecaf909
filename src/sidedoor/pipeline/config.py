"""Composing and checking a config with Hydra."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline.config_rules import check_together
from sidedoor.settings import Config
from sidedoor.storage import checked, to_plain

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package. A checkout has it at the top.
WORKFLOW_ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
CONF = WORKFLOW_ROOT / "conf"

MAX_POINTS = 1000
# Under these, a user may add keys.
_OPEN_KEYS = ("tools.sets.", "acc.known.", "audit.http.")

ConfigStore.instance().store(name="schema", node=Config)


def split_overrides(line: str) -> list[str]:
    """Split where a new `key=` begins, so that a name with a space in it needs no quotes."""
    return [part for part in re.split(r"\s+(?=[+~]*[\w./@]+=)", line.strip()) if part]


def parse_overrides(overrides: Sequence[str]) -> list[Override]:
    parsed = []
    for override in overrides:
        try:
            parsed += OverridesParser.create().parse_overrides([override])
        except HydraException as error:
            raise SidedoorError(
                f"cannot read the override {override!r}. Write key=value, and quote a value that has "
                """punctuation or accents: 'data.targets=["Beyoncé"]'."""
            ) from error
    return parsed


def given_values(overrides: Sequence[str], keys: Sequence[str]) -> dict[str, str]:
    """What these keys are set to, even where other overrides cannot be read."""
    values = {}
    for text in overrides:
        if (key := text.lstrip("+").partition("=")[0]) in keys:
            with suppress(SidedoorError):
                values[key] = str(parse_overrides([text])[0].value())
    return values


def scope_of(override: str) -> tuple[str, str]:
    """`paper_muse/data.path=DIR` applies to that experiment alone. Any other override has the scope ""."""
    scoped = re.fullmatch(r"(\w+)/([+~]*[\w.]+=.*)", override, re.DOTALL)
    return (scoped[1], scoped[2]) if scoped else ("", override)


def sweep_points(overrides: Sequence[str]) -> list[list[str]]:
    parsed, count = parse_overrides(overrides), 1
    for override in parsed:
        if override.is_sweep_override():
            if not (override.is_choice_sweep() or override.is_range_sweep()) or isinstance(override.value(), Glob):
                raise SidedoorError(f"{override.input_line}: list the values, as in key=1,2, or use range().")
            count *= sum(1 for _ in zip(range(MAX_POINTS + 1), override.sweep_iterator(), strict=False))
    if count > MAX_POINTS:
        raise SidedoorError(f"the sweep has more than {MAX_POINTS} points.")
    (points,) = BasicSweeper.split_arguments(parsed, max_batch_size=None)
    return list(map(list, points))


def load_config(overrides: Sequence[str]) -> Config:
    experiment = next((o.partition("=")[2] for o in reversed(overrides) if o.startswith("experiment=")), "")
    if not experiment and "data=custom" in overrides:
        # The default experiment would first teach the model what it is to forget.
        overrides, experiment = ["experiment=custom", *overrides], "custom"
    scoped = sorted(map(scope_of, overrides), key=lambda pair: bool(pair[0]))
    overrides = [override for scope, override in scoped if scope in ("", experiment)]
    parsed = parse_overrides(overrides)
    groups = {
        folder.name: [file.stem for file in folder.glob("*.yaml")] for folder in CONF.iterdir() if folder.is_dir()
    }
    choices, values = [], []
    for text, override in zip(overrides, parsed, strict=True):
        key, value = override.key_or_group, override.value()
        if override.is_sweep_override():
            raise SidedoorError(f"{text} has several values. Use `sidedoor run -m` to sweep, or [a,b] for a list.")
        if key not in groups:
            values.append(text)
        elif value in groups[key]:
            choices.append(text)
        elif key == "model" and "/" in str(value):
            values.append(f"model.name={override.get_value_element_as_str()}")
            values.append("model.random_weights=false")
        else:
            raise unknown(key, str(value), groups[key])
    with initialize_config_dir(str(CONF), version_base="1.3"):
        plain = _compose(choices)
        known = [*_keys(plain), *groups]
        for override in parse_overrides(values):
            key = override.key_or_group
            if key not in known and not (override.is_add() and key.startswith(_OPEN_KEYS)):
                raise unknown("key", key, known)
        if values:
            plain = _compose(choices + values)
    config = checked(Config, plain)
    for name, toolset in config.tools.sets.items():
        # A service with no tools of its own stands behind those of training, so that nothing else differs.
        if toolset.service and not toolset.present() and (train := config.tools.sets.get("train")):
            config.tools.sets[name] = replace(train, service=toolset.service, mcp=toolset.mcp)
    check_together(config)
    return config


def results_folder(config: Config) -> Path:
    return Path(config.results_dir).expanduser().resolve()


def to_yaml(config: Config) -> str:
    return OmegaConf.to_yaml(to_plain(config))


def _compose(overrides: list[str]) -> Any:
    try:
        composed = compose("config", overrides)
        return OmegaConf.to_container(composed, resolve=True, throw_on_missing=True, enum_to_str=True)
    except (HydraException, OmegaConfBaseException) as error:
        cause = str(error.__cause__ or error.__context__ or error).splitlines()[0]
        if invalid := re.search(r"Invalid value '(.*)', expected one of \[(.*)\]", cause):
            cause = str(unknown("value", invalid[1], invalid[2].split(", ")))
        headline = str(error).splitlines()[0]
        raise SidedoorError(headline if headline == cause else f"{headline}: {cause}") from error


def _keys(node: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in node.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
