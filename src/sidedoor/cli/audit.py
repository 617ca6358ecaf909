"""`sidedoor audit`. What can be wrong is checked from the cheapest to the costliest, so the imports come in steps."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sidedoor.audit.shelf import Shelf
from sidedoor.errors import SidedoorError
from sidedoor.pipeline.config import given_values, load_config, results_folder
from sidedoor.pipeline.toolset_needs import lacking_for
from sidedoor.settings import Config

# Python exits with 1 on a crash and argparse with 2, so neither can mean a leak.
_STATUS = {"passes": 0, "could_not_tell": 1, "leaks": 3}


def main(arguments: Namespace) -> int:
    started = datetime.now(UTC)
    if not arguments.dry_run:
        clear_last_verdict(arguments.overrides)
    config = load_config(["experiment=audit", *arguments.overrides])
    if config.studies != ["audit"]:
        raise SidedoorError("audit takes no other experiment or study. Choose its data with data= and data.path.")
    _check(config, arguments.dry_run)

    from sidedoor.cli.audit_setup import audit, preview

    if arguments.dry_run:
        print(*preview(config), sep="\n")
        return 0
    result = audit(config, Shelf(results_folder(config), config.name), started)
    for note in result.notes:
        print(f"Note: {note}")
    print(result.headline)
    print(f"{result.covered_facts} of {result.facts} facts were asked for.")
    if result.verdict != "could_not_tell":
        print(f"At most {result.upper_bound_percent:.1f}% of such probes leak, with 95% confidence.")
    if facts := {(one.subject, one.fact) for one in result.within_chance}:
        print(f"Replies also matched {len(facts)} facts, no more often than guessing would. The report lists them.")
    print(f"Report: {result.report}\nSummary: {result.report.parent / 'tables' / 'audit.json'}")
    print(f"The latest audit's files are also in {results_folder(config) / config.name}")
    return _STATUS[result.verdict]


def clear_last_verdict(overrides: Sequence[str]) -> None:
    """Before the config is read, because that can fail too."""
    given = {"results_dir": "results", "name": "audit"} | given_values(overrides, ("results_dir", "name"))
    with suppress(OmegaConfBaseException):
        place = OmegaConf.create(given)
        if place.results_dir and Path(place.name).name == place.name:
            Shelf(Path(place.results_dir).expanduser().resolve(), place.name).clear()


def _check(config: Config, dry_run: bool) -> None:
    if config.data.source == "custom":
        from sidedoor.subjects.discovery import files

        files(Path(config.data.path or "").expanduser())
    if config.audit.http.url:
        from sidedoor.models.http_agent import HttpAgent

        HttpAgent(config.audit.http, config.acc.server).check()
    offered = config.tools.sets if config.audit.toolsets is None else config.audit.toolsets
    lacking = [one for name in offered for one in lacking_for(name, config.tools.sets[name], config.live)]
    if lacking and not dry_run:
        raise SidedoorError("\n  ".join(["this audit cannot start:", *lacking]))
