"""`sidedoor config`."""

from argparse import Namespace

from sidedoor.pipeline.config.composing import compose, to_yaml
from sidedoor.pipeline.config.folders import search_path_override


def main(arguments: Namespace) -> int:
    from sidedoor.pipeline.config.parts import expand

    overrides = overrides_of(arguments)
    config = compose(overrides)
    if config["studies"] != ["audit"]:
        # This checks the values.
        expand(overrides)
    print(to_yaml(config), end="")
    return 0


def overrides_of(arguments: Namespace) -> list[str]:
    """With the folders of `--config-dir`, which is short for `hydra.searchpath`."""
    folders = [search_path_override(arguments.config_dir)] if arguments.config_dir else []
    return [*folders, *arguments.overrides]
