"""Reading the command line, and turning errors into an exit status."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from sidedoor import __version__
from sidedoor.cli import guard
from sidedoor.cli.full_package import require_full_package
from sidedoor.errors import SidedoorError
from sidedoor.pipeline.libraries import set_library_defaults

_COMMANDS = {
    "run": "an experiment",
    "config": "print its settings",
    "audit": "test a model or an agent for leaks, and exit with 3 if it leaks",
    "guard": "make people vanish from an agent at run time; see `sidedoor guard --help`",
    "export": "save a checkpoint of a finished run",
    "erase": "remove a person's data from a results folder",
}
_LIGHT_COMMANDS = ("audit", "guard")
_AFTER_INTERRUPT = {"audit": " There is no verdict.", "guard": ""}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    arguments = guard.parse(argv[1:]) if argv and argv[0] == "guard" else _parse(argv)
    set_library_defaults()
    try:
        if arguments.command not in _LIGHT_COMMANDS:
            require_full_package(f"`sidedoor {arguments.command}`")
        status: int = import_module(f"sidedoor.cli.{arguments.command}").main(arguments)
    except SidedoorError as error:
        print(f"sidedoor: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        advice = _AFTER_INTERRUPT.get(arguments.command, " The same command resumes.")
        print(f"sidedoor: interrupted.{advice}", file=sys.stderr)
        return 130
    return status


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="sidedoor", description="Tool unlearning and assertion compliance.")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("command", choices=list(_COMMANDS), help="; ".join(map(": ".join, _COMMANDS.items())))
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides: experiment=smoke seed=1")
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values given as KEY=A,B")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list what would be run, asked or erased")
    parser.add_argument("--profile", help="run: slurm, or the folder of a Snakemake profile")
    parser.add_argument("--to", type=Path, metavar="DIR", help="export: the new folder")
    parser.add_argument("--checkpoint", help="export: such as npo/stage2; the default is the run's best")
    parser.add_argument("--adapter", action="store_true", help="export: a LoRA adapter in place of merged weights")
    parser.add_argument("--person", metavar="NAME", help="erase: whose data")
    arguments, strays = parser.parse_known_intermixed_args(argv)
    if mistake := _mistake(arguments, strays):
        if arguments.command == "audit" and not arguments.dry_run:
            import_module("sidedoor.cli.audit").clear_last_verdict(arguments.overrides)
        parser.error(mistake)
    return arguments


def _mistake(arguments: argparse.Namespace, strays: list[str]) -> str:
    command = arguments.command
    if strays:
        return f"unrecognized arguments: {' '.join(strays)}"
    if command == "guard":
        return "options go after `sidedoor guard ACTION`."
    if bool(arguments.to) != (command == "export"):
        return "export needs --to, which is for export alone."
    if (arguments.checkpoint or arguments.adapter) and command != "export":
        return "--checkpoint and --adapter are for export alone."
    if bool(arguments.person) != (command == "erase"):
        return "erase needs --person, which is for erase alone."
    if (arguments.multirun or arguments.profile) and command in ("audit", "export", "erase"):
        return f"{command} takes neither --multirun nor --profile."
    if arguments.dry_run and command == "export":
        return "export takes no --dry-run."
    return ""
