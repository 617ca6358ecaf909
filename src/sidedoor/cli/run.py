"""`sidedoor run`."""

from argparse import Namespace

from sidedoor.cli.config import overrides_of
from sidedoor.core.errors import SidedoorError
from sidedoor.local.sources import Sources
from sidedoor.pipeline.config.overrides import last_value
from sidedoor.pipeline.config.reach import refuse_idle
from sidedoor.pipeline.launching import Launch, report_objectives
from sidedoor.pipeline.plan import Plan
from sidedoor.pipeline.planning import make_plan
from sidedoor.pipeline.publishing import REPORT
from sidedoor.pipeline.sweeping import sweep


def main(arguments: Namespace) -> int:
    overrides = overrides_of(arguments)
    if last_value(overrides, "experiment") == "audit":
        raise SidedoorError("an audit is no part of the pipeline. Give the same settings to `sidedoor audit`.")
    launch(overrides, arguments)
    return 0


def launch(overrides: list[str], arguments: Namespace) -> None:
    how = Launch.of(arguments.dry_run, arguments.profile)
    if arguments.multirun:
        for comparison in sweep(overrides, how):
            print(f"Comparison: {comparison}")
    else:
        run_once(overrides, how)


def run_once(overrides: list[str], how: Launch) -> Plan:
    plan = make_plan(overrides, Sources(defer=how.dry_run))
    refuse_idle(overrides, plan.reach)
    how.run(plan)
    if not how.dry_run:
        report_objectives(plan)
        print(f"Report: {plan.home / REPORT}")
    return plan
