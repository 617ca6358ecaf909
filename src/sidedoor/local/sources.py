"""Pinning down a model or other source before any work, with no heavy import."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import jinja2

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import digest
from sidedoor.models.call_formats.base import CallFormat

T = TypeVar("T")

UNPINNED = "unpinned"

_TEMPLATE_FILES = ["config.json", "tokenizer_config.json", "chat_template.jinja", "additional_chat_templates/*"]
_MODEL_SUFFIXES = {".json", ".jinja", ".safetensors", ".bin", ".model", ".txt"}


@dataclass(frozen=True)
class ModelSource:
    """`content` is a hub commit, or the hash of a folder."""

    location: str
    revision: str | None
    content: str
    thinks: bool = False


class UnreachableError(SidedoorError):
    pass


class Sources:
    """Looks at each source once. With `defer`, one that the hub does not give is listed in `unreachable`."""

    def __init__(self, defer: bool = False) -> None:
        self.unreachable: list[str] = []
        self._defer = defer
        self._seen: dict[str, Any] = {}

    def model(self, name: str, revision: str | None, calls: CallFormat | None = None) -> ModelSource:
        """With `calls`, its chat template must take tools and write calls in that format."""
        unpinned = ModelSource(name, revision, f"{UNPINNED} {name}", thinks=True)
        return self.once(unpinned, _pin_model, name, revision, calls)

    def content(self, root: Path, patterns: list[str]) -> str:
        """The hash of the files in a folder that match."""
        return self.once("", _digest_matching, root, patterns)

    def once(self, unpinned: T, look: Callable[..., T], *arguments: object) -> T:
        key = repr((look.__qualname__, arguments))
        if key not in self._seen:
            try:
                self._seen[key] = look(*arguments)
            except UnreachableError as error:
                if not self._defer:
                    raise
                self._seen[key] = unpinned
                if str(error) not in self.unreachable:
                    self.unreachable.append(str(error))
        found: T = self._seen[key]
        return found


def _pin_model(name: str, revision: str | None, calls: CallFormat | None) -> ModelSource:
    folder = Path(name).expanduser()
    if folder.is_dir():
        files = (file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES)
        source = ModelSource(str(folder.resolve()), None, digest(folder, files))
    else:
        # Every worker imports this module, and few need the hub's client.
        from huggingface_hub import snapshot_download

        try:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=_TEMPLATE_FILES))
        except Exception as error:  # The hub client and its HTTP library share no base class.
            raise UnreachableError(
                f"the model '{name}' is not a folder, and could not be fetched from the hub ({type(error).__name__})."
            ) from error
        source = ModelSource(name, folder.name, folder.name)
    if not (folder / "config.json").is_file():
        raise SidedoorError(f"the model '{name}' has no config.json.")
    templates = _chat_templates(folder)
    if calls:
        _require_tools(name, templates, calls)
    return replace(source, thinks=any("enable_thinking" in template for template in templates))


def _chat_templates(folder: Path) -> list[str]:
    templates = [file.read_text(encoding="utf-8") for file in folder.glob("**/*.jinja")]
    if not templates and (folder / "tokenizer_config.json").is_file():
        stored = json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template") or []
        templates = [stored] if isinstance(stored, str) else [named["template"] for named in stored]
    return templates


def _require_tools(name: str, templates: list[str], calls: CallFormat) -> None:
    tokens = {(kind, text) for template in templates for _, kind, text in jinja2.Environment().lex(template)}
    if ("name", "tools") not in tokens:
        raise SidedoorError(
            f"the chat template of {name} ignores tools, so it cannot act as an agent. "
            "Choose a model that calls tools, such as ibm-granite/granite-4.0-350m."
        )
    if not any(calls.opening in template for template in templates):
        raise SidedoorError(
            f"the chat template of {name} writes no call that begins with {calls.opening}. Choose its call_format."
        )


def _digest_matching(root: Path, patterns: list[str]) -> str:
    return digest(root, (file for pattern in patterns for file in root.glob(pattern) if file.is_file()))
