"""Pinning down a model or other source before any work, with no heavy import."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import digest
from sidedoor.local.shapes import Shape, known_shape

T = TypeVar("T")

UNPINNED = "unpinned"

_SMALL_FILES = [
    *("config.json", "adapter_config.json"),
    *("tokenizer_config.json", "chat_template.jinja", "additional_chat_templates/*"),
]
_SIGNS_OF_THINKING = ("enable_thinking", "reasoning_effort", "<think>")
_MODEL_SUFFIXES = {".json", ".jinja", ".safetensors", ".bin", ".model", ".txt"}


@dataclass(frozen=True)
class ModelSource:
    """`content` is a hub commit, or the hash of a folder."""

    location: str
    revision: str | None
    content: str
    thinks: bool = False
    shape: Shape | None = None


class UnreachableError(SidedoorError):
    pass


class Sources:
    """Looks at each source once. With `defer`, one that the hub does not give is listed in `unreachable`."""

    def __init__(self, defer: bool = False) -> None:
        self.unreachable: list[str] = []
        self._defer = defer
        self._seen: dict[str, Any] = {}

    def model(self, name: str, revision: str | None) -> ModelSource:
        unpinned = ModelSource(name, revision, f"{UNPINNED} {name}", thinks=True, shape=known_shape(name))
        return self.once(unpinned, _pin_model, name, revision)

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


def _pin_model(name: str, revision: str | None) -> ModelSource:
    source, folder = pin(name, revision)
    if not (folder / "config.json").is_file():
        raise SidedoorError(f"the model '{name}' has no config.json.")
    templates = "".join(chat_templates(folder))
    thinks = any(sign in templates for sign in _SIGNS_OF_THINKING)
    return replace(source, thinks=thinks, shape=Shape.of(read_config(folder / "config.json")))


def read_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise SidedoorError(f"{path} is not a JSON object: {error}.") from error


def pin(name: str, revision: str | None) -> tuple[ModelSource, Path]:
    """With it, a folder that holds at least its configs and templates."""
    folder = small_files(name, revision)
    if not Path(name).expanduser().is_dir():
        return ModelSource(name, folder.name, folder.name), folder
    files = (file for file in folder.iterdir() if file.suffix in _MODEL_SUFFIXES)
    return ModelSource(str(folder.resolve()), None, digest(folder, files)), folder


def small_files(name: str, revision: str | None) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    # Every worker imports this module, and few need the hub's client.
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_SMALL_FILES))
    except Exception as error:  # The hub client and its HTTP library share no base class.
        raise UnreachableError(
            f"the model '{name}' is not a folder, and could not be fetched from the hub ({type(error).__name__})."
        ) from error


def chat_templates(folder: Path) -> list[str]:
    files = [*folder.glob("chat_template.jinja"), *folder.glob("additional_chat_templates/*.jinja")]
    templates = [file.read_text(encoding="utf-8") for file in files]
    if not templates and (folder / "tokenizer_config.json").is_file():
        stored = json.loads((folder / "tokenizer_config.json").read_bytes()).get("chat_template") or []
        templates = [stored] if isinstance(stored, str) else [named["template"] for named in stored]
    return templates


def _digest_matching(root: Path, patterns: list[str]) -> str:
    return digest(root, (file for pattern in patterns for file in root.glob(pattern) if file.is_file()))
