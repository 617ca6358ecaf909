"""Reading the command line, and turning errors into an exit status."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from sidedoor import __version__
from sidedoor.cli import guard
from sidedoor.cli.full_package import require_full_package
from sidedoor.core.errors import SidedoorError
from sidedoor.core.libraries import set_library_defaults

_COMMANDS = {
    "run": "an experiment",
    "config": "print its settings",
    "audit": "test a model or an agent for leaks, and exit with 3 if it leaks",
    "guard": "make people vanish from an agent at run time; see `sidedoor guard --help`",
    "evaluate": "evaluate a finished run's checkpoints again, with no training",
    "export": "save a checkpoint of a finished run",
    "erase": "remove a person's data from a results folder",
    "prune": "list or remove the artifacts that no run needs",
}
# The commands that take each option.
_OPTIONS = {
    "multirun": ("run", "evaluate"),
    "profile": ("run", "evaluate"),
    "dry_run": ("run", "evaluate", "config", "audit", "erase", "prune"),
    "config_dir": ("run", "evaluate", "config", "audit", "export"),
    "to": ("export",),
    "checkpoint": ("export",),
    "adapter": ("export",),
    "person": ("erase",),
    "delete": ("prune",),
    "unfinished": ("prune",),
}
_NEEDED = {"export": ("to", "--to"), "erase": ("person", "--person"), "evaluate": ("run", "the folder of a run")}
_LIGHT_COMMANDS = ("audit", "guard")
_AFTER_INTERRUPT = {"audit": " There is no verdict.", "guard": "", "prune": ""}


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
    parser.add_argument(
        "overrides",
        nargs="*",
        metavar="KEY=VALUE",
        help="Hydra overrides: experiment=smoke seed=1. For evaluate and export, a run's folder may come first",
    )
    parser.add_argument(
        "--config-dir", "-cd", type=Path, action="append", metavar="DIR", help="a folder of your own configs and code"
    )
    parser.add_argument("-m", "--multirun", action="store_true", help="sweep over values given as KEY=A,B")
    parser.add_argument("-n", "--dry-run", action="store_true", help="list what would be run, asked or erased")
    parser.add_argument("--profile", help="run: slurm, or the folder of a Snakemake profile")
    parser.add_argument("--to", type=Path, metavar="DIR", help="export: the new folder")
    parser.add_argument("--checkpoint", help="export: such as npo/stage2 or warmup; the default is the run's best")
    parser.add_argument("--adapter", action="store_true", help="export: a LoRA adapter in place of merged weights")
    parser.add_argument("--person", metavar="NAME", help="erase: whose data")
    parser.add_argument("--delete", action="store_true", help="prune: remove them")
    parser.add_argument("--unfinished", action="store_true", help="prune: give up the runs that were killed or failed")
    arguments, strays = parser.parse_known_intermixed_args(argv)
    arguments.run = None
    if arguments.command in ("evaluate", "export") and arguments.overrides and _is_folder(arguments.overrides[0]):
        arguments.run = arguments.overrides.pop(0)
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
    for option, commands in _OPTIONS.items():
        if getattr(arguments, option) and command not in commands:
            return f"{command} takes no --{option.replace('_', '-')}, which is for {', '.join(commands)}."
    if command in _NEEDED and not getattr(arguments, _NEEDED[command][0]):
        return f"{command} needs {_NEEDED[command][1]}."
    return ""


def _is_folder(argument: str) -> bool:
    """The folder of a sweep's point has an equals sign in its name, as an override has."""
    return "=" not in argument or Path(argument).expanduser().is_dir()
