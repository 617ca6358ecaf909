"""`sidedoor config`."""

from argparse import Namespace

from sidedoor.pipeline.config import load_config, to_yaml


def main(arguments: Namespace) -> int:
    print(to_yaml(load_config(arguments.overrides)), end="")
    return 0
