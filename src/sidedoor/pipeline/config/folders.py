"""The config folders: ours, and any that a user adds with `--config-dir` or `hydra.searchpath`."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml
from hydra.core.config_store import ConfigStore

from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.overrides import key_of, parse

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries the workflow inside the package. A checkout has it at the top.
WORKFLOW_ROOT = _PACKAGE / "_workflow" if (_PACKAGE / "_workflow").is_dir() else _PACKAGE.parents[1]
CONF = WORKFLOW_ROOT / "conf"

_SEARCH_PATH = "hydra.searchpath"


def search_path_override(folders: Sequence[Path]) -> str:
    addresses = [f"file://{folder.expanduser().resolve()}" for folder in folders]
    return f"{_SEARCH_PATH}={json.dumps(addresses, ensure_ascii=False)}"


@dataclass(frozen=True)
class ConfigFolders:
    """`options` lists the files of each group. One whose name begins with `_` is only there to be included."""

    added: list[Path]
    options: dict[str, list[str]]

    @classmethod
    def of(cls, overrides: Sequence[str]) -> "ConfigFolders":
        added = [folder for text in overrides if key_of(text) == _SEARCH_PATH for folder in _folders_in(text)]
        options: dict[str, list[str]] = {}
        for file in (file for folder in [CONF, *added] for file in sorted(folder.glob("[!.]*/[!._]*.yaml"))):
            names = options.setdefault(file.parent.name, [])
            if file.stem in names:
                raise SidedoorError(f"{file} would never be read, as another file has that name. Rename it.")
            names.append(file.stem)
        return cls(added, options)

    def options_with(self, group: str, key: str) -> list[str]:
        """Those whose own file has that key."""
        files = [file for folder in [CONF, *self.added] for file in sorted(folder.glob(f"{group}/[!._]*.yaml"))]
        return [file.stem for file in files if key.partition(".")[0] in (yaml.safe_load(file.read_bytes()) or {})]

    def register(self) -> None:
        """Make users' modules importable, and give each group the option `_all`, which holds its files by name."""
        sys.path += [str(folder) for folder in self.added if str(folder) not in sys.path]
        for group, names in self.options.items():
            defaults = [{f"/{group}@{name}": name} for name in names]
            ConfigStore.instance().store(group=group, name="_all", node={"defaults": [*defaults, "_self_"]})


def _folders_in(override: str) -> list[Path]:
    listed = parse(override).value()
    folders = []
    for address in map(str, listed if isinstance(listed, list) else [listed]):
        folder = Path(address.removeprefix("file://")).expanduser().resolve()
        if not folder.is_dir():
            raise SidedoorError(f"the config folder {address} does not exist. Give a folder, not a package.")
        folders.append(folder)
    return folders
