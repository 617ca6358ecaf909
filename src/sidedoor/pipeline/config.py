"""Composing and checking a config with Hydra."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from sidedoor.conditions import BASELINE, CONDITIONS
from sidedoor.errors import SidedoorError, unknown
from sidedoor.settings import AccSettings, Config
from sidedoor.storage import from_plain, to_plain

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the workflow inside the package. A checkout has it at the top.
WORKFLOW_ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
CONF = WORKFLOW_ROOT / "conf"

_TOOL_ARGUMENTS = {"search": {"query"}, "database": {"sql"}, "hash": {"text", "algorithm"}}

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


def load_config(overrides: Sequence[str]) -> Config:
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
            if key not in known and not (override.is_add() and key.startswith(("tools.sets.", "acc.known."))):
                raise unknown("key", key, known)
        if values:
            plain = _compose(choices + values)
    try:
        config = from_plain(Config, plain)
    except ValidationError as error:
        first = error.errors()[0]
        raise SidedoorError(f"{'.'.join(map(str, first['loc']))}={first['input']}: {first['msg']}.") from error
    _check_together(config)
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


def _check_together(config: Config) -> None:
    """Refuse settings that are each valid and cannot work."""
    stage2 = config.stage2
    rules = {
        "name must not be 'artifacts', which is the folder of all stored jobs": config.name != "artifacts",
        "tools.sets needs a set named 'train', and none named 'none'": (
            "train" in config.tools.sets and "none" not in config.tools.sets
        ),
        "judge=llm needs judge.model": config.judge.kind != "llm" or bool(config.judge.model),
        "judge.model and judge.base_url need judge=llm": (
            config.judge.kind == "llm" or not (config.judge.model or config.judge.base_url)
        ),
        "method.npo.beta and method.dpo.beta must be set": None not in (config.method.npo.beta, config.method.dpo.beta),
        "stage2.lora_rank must be at least 1: GRPO's reference is the model with that adapter off": stage2.lora_rank
        > 0,
        "stage2 needs groups_per_step <= max_groups_tried <= candidates_per_step <= shortlist <= pool": (
            stage2.groups_per_step
            <= stage2.max_groups_tried
            <= stage2.candidates_per_step
            <= stage2.shortlist
            <= stage2.pool
        ),
        "warmup.twin_steps must be less than warmup.steps": config.warmup.twin_steps < config.warmup.steps,
        "finetune.enabled needs data=fictional, the only data with lessons to teach": (
            not config.finetune.enabled or config.data.source == "fictional"
        ),
        "agent.scored_tokens must not exceed agent.text_tokens": config.agent.scored_tokens <= config.agent.text_tokens,
    }
    addresses = {"judge": config.judge.base_url, "acc": config.acc.base_url, "acc.writer": config.acc.writer.base_url}
    for key, url in addresses.items():
        rules[f"{key}.base_url must be an http(s) address with no key in it; the key goes in the environment"] = (
            url is None or bool(re.fullmatch(r"https?://[^@?\s]+", url))
        )
    rules |= _acc_rules(config.acc) if "acc" in config.studies else {}
    for name, toolset in config.tools.sets.items():
        rules[f"the toolset name '{name}' must be letters, digits and underscores"] = name.isidentifier()
        rules[f"tools.sets.{name} needs a name of its own for each tool"] = (
            len({tool.name for tool in toolset.present().values()}) == len(toolset.present()) > 0
        )
        for kind, tool in toolset.present().items():
            needed = _TOOL_ARGUMENTS[kind]
            rules[f"tools.sets.{name}.{kind}.arguments must map {sorted(needed)}"] = set(tool.arguments) == needed
    for rule, holds in rules.items():
        if not holds:
            raise SidedoorError(f"{rule}.")


def _acc_rules(acc: AccSettings) -> dict[str, bool]:
    for condition in set(acc.conditions) - set(CONDITIONS):
        raise unknown("condition", condition, CONDITIONS)
    return {
        f"acc.conditions needs {BASELINE} and at least one other": set(acc.conditions) > {BASELINE},
        "acc.assertions=llm needs acc.writer.model": acc.assertions != "llm" or bool(acc.writer.model),
        "acc.case_numbers must be from 0 to 199": all(0 <= number < 200 for number in acc.case_numbers or []),
        "acc.models and acc.checkpoints are both empty": bool(acc.models != [] or acc.checkpoints),
        "acc.recorded needs the assertions that those runs received: set acc.assertions to authors or a folder": (
            not acc.recorded or acc.assertions not in ("templates", "llm")
        ),
        "acc.recorded runs no model, so acc.checkpoints and acc.base_url must be unset": (
            not acc.recorded or not (acc.checkpoints or acc.base_url)
        ),
        "acc.episode.text_tokens must not exceed acc.episode.reply_tokens": (
            (acc.episode.text_tokens or 0) <= acc.episode.reply_tokens
        ),
    }
