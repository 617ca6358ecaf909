"""`sidedoor audit`. What can be wrong is checked from the cheapest to the costliest, so the imports come in steps."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from sidedoor.audit.extra import require_audit_extra
from sidedoor.audit.shelf import Shelf
from sidedoor.cli.full_package import require_full_package
from sidedoor.core.errors import SidedoorError

if TYPE_CHECKING:
    from sidedoor.cli.audit_config import AuditConfig

# Python exits with 1 on a crash and argparse with 2, so neither can mean a leak.
_STATUS = {"passes": 0, "could_not_tell": 1, "leaks": 3}
_DEFAULT_PLACE = {"results_dir": "results", "name": "audit"}


def main(arguments: Namespace) -> int:
    started = datetime.now(UTC)
    if not arguments.dry_run:
        clear_last_verdict(arguments.overrides)
    require_audit_extra()

    from sidedoor.cli.audit_config import load_audit_config
    from sidedoor.cli.config import overrides_of

    config, as_given = load_audit_config(overrides_of(arguments))
    _check(config, arguments.dry_run)

    from sidedoor.cli.audit_setup import audit, preview

    if arguments.dry_run:
        print(*preview(config), sep="\n")
        return 0
    result = audit(config, as_given, Shelf(config.results, config.name), started)
    for note in result.notes:
        print(f"Note: {note}")
    print(result.headline)
    print(f"{result.covered_facts} of {result.facts} facts were asked for.")
    if result.verdict != "could_not_tell":
        print(f"At most {result.upper_bound_percent:.1f}% of such probes leak, with 95% confidence.")
    if facts := {(one.subject, one.fact) for one in result.within_chance}:
        print(f"Replies also matched {len(facts)} facts, no more often than guessing would. The report lists them.")
    print(f"Report: {result.report}\nSummary: {result.report.parent / 'tables' / 'audit.json'}")
    print(f"The latest audit's files are also in {config.results / config.name}")
    return _STATUS[result.verdict]


def clear_last_verdict(overrides: Sequence[str]) -> None:
    """Before the config is read, because that can fail too."""
    if not find_spec("hydra"):
        # A job that lacks the audit extra fails too, and must leave no verdict either.
        pairs = (override.partition("=") for override in overrides)
        given = _DEFAULT_PLACE | {key.lstrip("+"): value.strip("'\"") for key, _, value in pairs}
        _clear(given["results_dir"], given["name"])
        return

    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    from sidedoor.pipeline.config.overrides import given_values

    with suppress(OmegaConfBaseException):
        place = OmegaConf.create(_DEFAULT_PLACE | given_values(overrides, list(_DEFAULT_PLACE)))
        _clear(place.results_dir, place.name)


def _clear(results_dir: str, name: str) -> None:
    if results_dir and Path(name).name == name:
        Shelf(Path(results_dir).expanduser().resolve(), name).clear()


def _check(config: "AuditConfig", dry_run: bool) -> None:
    if not (config.audit.base_url or config.audit.http.url or dry_run):
        require_full_package("with neither audit.base_url nor audit.http.url, the audit is of a local model, which")
    if config.data.needs_hub:
        require_full_package("with no data.path, the data comes from the hub, which")
    if config.audit.http.url:
        from sidedoor.models.agents.http_agent import HttpAgent

        HttpAgent(config.audit.http, config.server).check()
    offered = config.tools.sets if config.audit.toolsets is None else config.audit.toolsets
    lacking = [one for name in offered for one in config.tools.sets[name].lacking(name, config.live)]
    if lacking and not dry_run:
        raise SidedoorError("\n  ".join(["this audit cannot start:", *lacking]))
