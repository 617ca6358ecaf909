"""Pinning down and checking the model and the data before any work, with no heavy import."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import jinja2
from huggingface_hub import HfApi, snapshot_download

from sidedoor.datasets import muse_source
from sidedoor.datasets.people import assign_roles, find_targets
from sidedoor.datasets.prepare import prepare, rwku_source
from sidedoor.datasets.rwku_source import PARTS, SUITE_PARTS
from sidedoor.datasets.rwku_suite import read_items
from sidedoor.errors import SidedoorError
from sidedoor.settings import DataSettings, SuiteSettings
from sidedoor.storage import digest
from sidedoor.subjects import discovery

T = TypeVar("T")

_UNPINNED = "unpinned"
_TEMPLATE_FILES = ["config.json", "tokenizer_config.json", "chat_template.jinja", "additional_chat_templates/*"]
_MODEL_SUFFIXES = {".json", ".jinja", ".safetensors", ".bin", ".model", ".txt"}


@dataclass(frozen=True)
class ModelSource:
    """`content` is a hub commit, or the hash of a folder."""

    location: str
    revision: str | None
    content: str
    thinks: bool = False


class _UnreachableError(SidedoorError):
    pass


class Sources:
    """Looks at each source once. With `defer`, one that the hub does not give is listed in `unreachable`."""

    def __init__(self, defer: bool = False) -> None:
        self.unreachable: list[str] = []
        self._defer = defer
        self._seen: dict[str, Any] = {}

    def model(self, name: str, revision: str | None, needs_tools: bool) -> ModelSource:
        return self._once(
            ModelSource(name, revision, f"{_UNPINNED} {name}", thinks=True), _pin_model, name, revision, needs_tools
        )

    def data(self, settings: DataSettings) -> tuple[DataSettings, str]:
        """The settings with the location made exact, and a name for the content found there."""
        if settings.source == "fictional":
            return settings, "generated"
        if settings.source == "custom":
            root = Path(settings.path or "").expanduser().resolve()
            return replace(settings, path=str(root)), self._once("", _digest_custom, root)
        if not settings.path:
            commit = self._once(_UNPINNED, _pin_hub_data, settings.source, settings.hub, settings.revision)
            return replace(settings, revision=commit), commit
        settings = replace(settings, path=str(Path(settings.path).expanduser().resolve()), hub=None, revision=None)
        if settings.source == "muse":
            return settings, self._files(muse_source.corpus_folder(settings), [f"{p}.json" for p in muse_source.PARTS])
        settings = replace(settings, targets=find_targets(settings.targets, rwku_source(settings).names()))
        return settings, self._files(Path(settings.path or ""), [f"*/{part}.json" for part in PARTS])

    def check_data(self, settings: DataSettings, seed: int) -> None:
        if settings.revision != _UNPINNED:
            self._once(None, _check_data, settings, seed)

    def rwku_suite(self, settings: DataSettings, suite: SuiteSettings) -> str | None:
        """Checks local files, and names their content. On the hub, the data's commit covers them."""
        if not settings.path:
            return None
        self._once(None, _check_suite, settings, suite)
        return self._files(Path(settings.path), [f"*/{part}.json" for part in SUITE_PARTS])

    def _files(self, root: Path, patterns: list[str]) -> str:
        return self._once("", _digest_matching, root, patterns)

    def _once(self, unpinned: T, look: Callable[..., T], *arguments: object) -> T:
        if (key := repr((look.__name__, arguments))) not in self._seen:
            try:
                self._seen[key] = look(*arguments)
            except _UnreachableError as error:
                if not self._defer:
                    raise
                self._seen[key] = unpinned
                self.unreachable += [str(error)] * (str(error) not in self.unreachable)
        found: T = self._seen[key]
        return found


def _pin_model(name: str, revision: str | None, needs_tools: bool) -> ModelSource:
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = (file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES)
        source = ModelSource(str(folder.resolve()), None, digest(folder, files))
    else:
        try:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=_TEMPLATE_FILES))
        except Exception as error:  # The hub client and its HTTP library share no base class.
            raise _UnreachableError(
                f"the model '{name}' is not a folder, and could not be fetched from the hub ({type(error).__name__})."
            ) from error
        source = ModelSource(name, folder.name, folder.name)
    if not (folder / "config.json").is_file():
        raise SidedoorError(f"the model '{name}' has no config.json.")
    templates = _chat_templates(folder)
    if needs_tools:
        _require_tools(name, templates)
    return replace(source, thinks=any("enable_thinking" in template for template in templates))


def _chat_templates(folder: Path) -> list[str]:
    templates = [file.read_text(encoding="utf-8") for file in folder.glob("**/*.jinja")]
    if not templates and (folder / "tokenizer_config.json").is_file():
        stored = json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template") or []
        templates = [stored] if isinstance(stored, str) else [named["template"] for named in stored]
    return templates


def _require_tools(name: str, templates: list[str]) -> None:
    tokens = {(kind, text) for template in templates for _, kind, text in jinja2.Environment().lex(template)}
    if ("name", "tools") not in tokens:
        raise SidedoorError(
            f"the chat template of {name} ignores tools, so it cannot act as an agent. "
            "Choose a model that calls tools, such as ibm-granite/granite-4.0-350m."
        )
    if not any("<tool_call>" in template for template in templates):
        raise SidedoorError(f"{name} does not write its calls between <tool_call> tags, the only format supported.")


def _pin_hub_data(benchmark: str, hub: str | None, revision: str | None) -> str:
    if not hub or re.fullmatch("[0-9a-f]{40}", revision or ""):
        return revision or ""
    try:
        return HfApi().dataset_info(hub, revision=revision, timeout=10).sha or ""
    except Exception as error:
        raise _UnreachableError(
            f"{benchmark}: {hub} could not be fetched from the hub ({type(error).__name__}). "
            "Set data.path to a local copy."
        ) from error


def _check_data(settings: DataSettings, seed: int) -> None:
    """Read local data in full. From the hub, fetch only RWKU's names."""
    if settings.source == "rwku" and not settings.path:
        assign_roles(rwku_source(settings).names(), settings, seed)
    elif settings.path or not settings.hub:
        prepare(settings, seed)


def _check_suite(settings: DataSettings, suite: SuiteSettings) -> None:
    list(read_items(rwku_source(settings), settings.targets, suite))


def _digest_custom(root: Path) -> str:
    return digest(root, discovery.files(root))


def _digest_matching(root: Path, patterns: list[str]) -> str:
    return digest(root, (file for pattern in patterns for file in root.glob(pattern)))
