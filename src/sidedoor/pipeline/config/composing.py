"""Composing a config with Hydra."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml
from hydra import compose as hydra_compose
from hydra import initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from sidedoor.audit.settings import AuditSettings
from sidedoor.core.errors import SidedoorError, unknown
from sidedoor.core.settings import TARGET
from sidedoor.core.storage import to_plain
from sidedoor.core.text import stable_seed
from sidedoor.pipeline.config.folders import CONF, ConfigFolders
from sidedoor.pipeline.config.overrides import is_for_hydra, is_sweep, key_of, last_value, parse, scope_of

# A config as plain dictionaries and lists. Each study takes its own sections from it.
Config = dict[str, Any]

# Under these, a key that no file has may be set with no `+`.
_OPEN_KEYS = ("tools.sets.", "audit.http.", "unlearned.")

OmegaConf.register_new_resolver(
    "first_set", lambda *values: next((value for value in values if value is not None), None), replace=True
)
OmegaConf.register_new_resolver("unless_set", lambda other, value: value if other is None else None, replace=True)
# The Python API has no config, so an audit's defaults stand in its dataclass.
ConfigStore.instance().store(group="audit", name="_defaults", node=to_plain(AuditSettings()))


def compose(overrides: Sequence[str]) -> Config:
    for text in overrides:
        if is_for_hydra(text):
            raise SidedoorError(f"{text} is a setting of sweeps. Use it with `sidedoor run -m`.")
        if is_sweep(text):
            raise SidedoorError(f"{text} has several values. Use `sidedoor run -m` to sweep, or [a,b] for a list.")
    return _resolved(_composed(for_hydra(overrides)))


def hydra_settings(overrides: Sequence[str]) -> DictConfig:
    """What Hydra itself is set to, such as its sweeper."""
    settings: DictConfig = _composed(for_hydra(overrides), with_hydra=True).hydra
    return settings


def for_hydra(overrides: Sequence[str]) -> list[str]:
    """The overrides as Hydra takes them. A key or a choice that does not exist is refused here, with the nearest."""
    folders = ConfigFolders.of(overrides)
    folders.register()
    overrides = _in_scope(overrides, folders)
    choices, values = [], []
    for text in overrides:
        if key_of(text) in folders.options:
            choices.append(_as_choice(text, folders))
        elif key_of(text) == "hydra.searchpath":
            choices.append(text)
        else:
            values.append(text)
    if any(not is_for_hydra(text) for text in values):
        base = OmegaConf.to_container(_composed([_first_value(text) for text in choices]))
        assert isinstance(base, dict)
        known = [*_keys(base), *folders.options]
        values = [text if is_for_hydra(text) else _as_value(text, known, folders) for text in values]
    return choices + values


def add_option(group: str, node: Mapping[str, Any], package: str | None = None) -> str:
    """Give a group one more option for this process. Returns its name."""
    name = f"_{stable_seed(group, node):x}"
    ConfigStore.instance().store(group=group, name=name, node=_escaped(dict(node)), package=package)
    return name


def model_option(location: str) -> str:
    """A hub id or a folder stands for a file in `conf/model/`."""
    return add_option("model", {"name": location, "revision": None, "random_weights": False})


def to_yaml(config: Mapping[str, Any]) -> str:
    return yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)


def flattened(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Its values by their dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        flat |= flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def _in_scope(overrides: Sequence[str], folders: ConfigFolders) -> list[str]:
    experiment = last_value(overrides, "experiment")
    if not experiment and (data := last_value(overrides, "data")) in folders.options["experiment"]:
        # Data with an experiment of its own name gets it. The default one would first teach what is to be forgotten.
        overrides, experiment = [f"experiment={data}", *overrides], data
    general_first = sorted(map(scope_of, overrides), key=lambda scoped: bool(scoped[0]))
    return [text for scope, text in general_first if scope in ("", experiment)]


def _as_choice(text: str, folders: ConfigFolders) -> str:
    override, group = parse(text), key_of(text)
    if override.is_delete():
        raise SidedoorError(f"{text}: a run needs a choice of {group}.")
    names = []
    for value in override.sweep_iterator() if override.is_sweep_override() else [override.value()]:
        name = str(getattr(value, "text", value))
        if group == "model" and "/" in name:
            name = model_option(name)
        elif name not in folders.options[group] and not name.startswith("_"):
            raise unknown(group, name, folders.options[group])
        names.append(name)
    return f"{override.get_key_element()}={','.join(names)}"


def _first_value(choice: str) -> str:
    return choice.partition(",")[0] if is_sweep(choice) else choice


def _as_value(text: str, known: list[str], folders: ConfigFolders) -> str:
    key = key_of(text)
    if key in known or (text.startswith("+") and "." in key):
        return text
    if key.startswith(_OPEN_KEYS) and key.rpartition(".")[0] in known:
        return f"+{text}"
    raise _unknown_key(key, known, folders)


def _unknown_key(key: str, known: list[str], folders: ConfigFolders) -> SidedoorError:
    group, _, rest = key.partition(".")
    if others := folders.options_with(group, rest):
        choices = " or ".join(f"{group}={name}" for name in others)
        return SidedoorError(f"{key} is not a key of the {group} that is chosen. It needs {choices}.")
    return unknown("key", key, [one for one in known if not one.endswith(TARGET)])


def _composed(overrides: list[str], with_hydra: bool = False) -> DictConfig:
    try:
        # A point of a sweep is composed while Hydra runs, and Hydra can be set up only once.
        if GlobalHydra.instance().is_initialized():
            return hydra_compose("config", overrides, return_hydra_config=with_hydra)
        with initialize_config_dir(str(CONF), version_base="1.3"):
            return hydra_compose("config", overrides, return_hydra_config=with_hydra)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise explained(error) from error


def _resolved(composed: DictConfig) -> Config:
    try:
        plain = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except OmegaConfBaseException as error:
        raise explained(error) from error
    assert isinstance(plain, dict)
    return {str(key): value for key, value in plain.items()}


def explained(error: Exception) -> SidedoorError:
    if isinstance(error, yaml.YAMLError):
        return SidedoorError(" ".join(str(error).split()))
    if isinstance(error, MissingMandatoryValue):
        return SidedoorError(f"{error.full_key} is not set, and has no default.")
    headline = str(error).strip().splitlines()[0]
    cause = str(error.__cause__ or error.__context__ or error).strip().partition("\n")[0]
    return SidedoorError(headline if cause in (headline, "") else f"{headline}: {cause}")


def _keys(node: dict[Any, Any], prefix: str = "") -> Iterator[str]:
    for key, value in node.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")


def _escaped(value: Any) -> Any:
    """So that `${` in a stored text stays text."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value
