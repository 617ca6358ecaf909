"""`sidedoor prune`."""

from argparse import Namespace
from pathlib import Path

from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.overrides import given_values
from sidedoor.pipeline.housekeeping.pruning import prune


def main(arguments: Namespace) -> int:
    results = results_folder(arguments)
    deletes = arguments.delete and not arguments.dry_run
    unneeded = prune(results, deletes, arguments.unfinished)
    for one in unneeded:
        print(f"{one.size / 1e6:10.1f} MB  {one.folder.relative_to(results)}  ({one.label})")
    total = f"{len(unneeded)} artifacts, {sum(one.size for one in unneeded) / 1e6:.1f} MB"
    if not unneeded:
        print("Every artifact is needed by a run.")
    elif deletes:
        print(f"Removed {total}.")
    else:
        print(f"No run needs these {total}. Add --delete to remove them.")
    return 0


def results_folder(arguments: Namespace, advice: str = "") -> Path:
    """For a command that takes no other setting."""
    given = given_values(arguments.overrides, ("results_dir",))
    if len(given) != len(arguments.overrides):
        raise SidedoorError(f"{arguments.command} takes no setting but results_dir. {advice}".strip())
    results = Path(given.get("results_dir", "results")).expanduser().resolve()
    if not (results / "artifacts").is_dir():
        raise SidedoorError(f"{results} is no results folder: it has no artifacts/. Set results_dir.")
    return results
