"""Pinning down and checking the model and the data before any work, with no heavy import."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
from huggingface_hub import HfApi, snapshot_download

from sidedoor.datasets.people import assign_roles, find_targets
from sidedoor.datasets.prepare import prepare, rwku_source
from sidedoor.datasets.rwku_source import PARTS
from sidedoor.errors import SidedoorError
from sidedoor.settings import DataSettings

_TEMPLATE_FILES = ["config.json", "tokenizer_config.json", "chat_template.jinja", "additional_chat_templates/*"]
_MODEL_SUFFIXES = {".json", ".jinja", ".safetensors", ".bin", ".model", ".txt"}


@dataclass(frozen=True)
class ModelSource:
    """`content` is a hub commit, or the hash of a folder."""

    location: str
    revision: str | None
    content: str


def pin_model(name: str, revision: str | None, needs_tools: bool) -> ModelSource:
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = (file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES)
        source = ModelSource(str(folder.resolve()), None, digest(folder, files))
    else:
        try:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=_TEMPLATE_FILES))
        except Exception as error:  # The hub client and its HTTP library share no base class.
            raise SidedoorError(
                f"the model '{name}' is not a folder, and could not be fetched from the hub ({type(error).__name__})."
            ) from error
        source = ModelSource(name, folder.name, folder.name)
    if not (folder / "config.json").is_file():
        raise SidedoorError(f"the model '{name}' has no config.json.")
    if needs_tools:
        _require_tool_template(name, folder)
    return source


def _require_tool_template(name: str, folder: Path) -> None:
    templates = [file.read_text(encoding="utf-8") for file in folder.glob("**/*.jinja")]
    if not templates and (folder / "tokenizer_config.json").is_file():
        stored = json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template") or []
        templates = [stored] if isinstance(stored, str) else [named["template"] for named in stored]
    tokens = {(kind, text) for template in templates for _, kind, text in jinja2.Environment().lex(template)}
    if ("name", "tools") not in tokens:
        raise SidedoorError(
            f"the chat template of {name} ignores tools, so it cannot act as an agent. "
            "Choose a model that calls tools, such as ibm-granite/granite-4.0-350m."
        )
    if not any("<tool_call>" in template for template in templates):
        raise SidedoorError(f"{name} does not write its calls between <tool_call> tags, the only format supported.")


def pin_data(settings: DataSettings) -> tuple[DataSettings, str]:
    """The settings with the location made exact, and a name for the content found there."""
    if settings.source == "fictional":
        return settings, "generated"
    if settings.path:
        root = Path(settings.path).expanduser().resolve()
        settings = replace(settings, path=str(root), hub=None, revision=None)
        settings = replace(settings, targets=find_targets(settings.targets, rwku_source(settings).names()))
        return settings, digest(root, (file for part in PARTS for file in root.glob(f"*/{part}.json")))
    commit = settings.revision or ""
    if settings.hub and not re.fullmatch("[0-9a-f]{40}", commit):
        try:
            commit = HfApi().dataset_info(settings.hub, revision=settings.revision, timeout=10).sha or ""
        except Exception as error:
            raise SidedoorError(
                f"rwku: {settings.hub} could not be fetched from the hub ({type(error).__name__}). "
                "Set data.path to a local copy."
            ) from error
    return replace(settings, revision=commit), commit


def check_data(settings: DataSettings, seed: int) -> None:
    """Read local data in full. From the hub, fetch only the names."""
    if settings.source == "rwku" and not settings.path:
        assign_roles(rwku_source(settings).names(), settings, seed)
    else:
        prepare(settings, seed)


def digest(root: Path, files: Iterable[Path]) -> str:
    hashed = hashlib.sha256()
    for file in sorted(files):
        with file.open("rb") as content:
            hashed.update(file.relative_to(root).as_posix().encode() + hashlib.file_digest(content, "sha256").digest())
    return hashed.hexdigest()
