"""`sidedoor export`."""

from argparse import Namespace

from sidedoor.pipeline.export import export


def main(arguments: Namespace) -> int:
    name = export(arguments.overrides, arguments.checkpoint, arguments.adapter, arguments.to.expanduser())
    print(f"Exported {name} to {arguments.to}")
    return 0
