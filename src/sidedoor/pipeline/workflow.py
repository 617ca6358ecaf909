"""The plan, in the terms that Snakemake's rules ask for."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline import hardware, preflight
from sidedoor.pipeline.config import split_overrides
from sidedoor.pipeline.jobs import MANIFEST, Needs, Order, published_marker
from sidedoor.pipeline.libraries import set_library_defaults
from sidedoor.pipeline.plan import make_plan
from sidedoor.pipeline.sources import Sources
from sidedoor.storage import read_records, write_records

# A cluster's nodes read the Snakefile again. They get the plan as it was made, for their own hardware would change it.
_PLAN_VARIABLE = "SIDEDOOR_PLAN"
_SLOTS = "model_jobs"


class Workflow:
    def __init__(self, snakemake_config: Mapping[str, Any], snakemake: Any) -> None:
        """`hydra` holds the overrides. `point` is the subfolder for one point of a multirun."""
        set_library_defaults()
        self._snakemake, self._sources, self._disk_gb = snakemake, Sources(defer=True), 0.0
        if snakemake.remote_exec:
            orders = read_records(Path(os.environ[_PLAN_VARIABLE]), Order)
        else:
            orders = self._plan_anew(snakemake_config)
        self._is_private = any(one.step == "prepare" and one.settings["data"]["source"] == "custom" for one in orders)
        if self._is_private:
            # Nearly all that such a run writes holds the user's documents. The jobs inherit this.
            os.umask(0o077)
        last = orders[-1]
        self._orders = {order.key: order for order in orders}
        self._results, destination = last.folder.parents[2], Path(last.options["destination"])
        self._plan = self._results / "artifacts" / "plans" / f"{last.key}.jsonl"
        self._waiting = [order for order in orders if not (order.folder / MANIFEST).exists()]
        # Two torch processes on the same cores slow each other far more than twofold, so a CPU has one slot.
        self._slots = max(1, len(hardware.gpus())) if any(order.needs.gpus for order in orders) else 1
        if _SLOTS not in snakemake.global_resources:
            snakemake.register_resource(_SLOTS, self._slots)
        self.last_key = last.key
        self.report = str(destination / "report.html")
        self.published = str(published_marker(destination, last.key))

    def _plan_anew(self, snakemake_config: Mapping[str, Any]) -> list[Order]:
        try:
            for key in snakemake_config.keys() - {"hydra", "point"}:
                raise SidedoorError(f'{unknown("--config key", key, [])} Write --config hydra="{key}=...".')
            given = snakemake_config.get("hydra") or []
            overrides = given if isinstance(given, list) else split_overrides(str(given))
            plan = make_plan(overrides, self._sources, snakemake_config.get("point", ""))
        except SidedoorError as error:
            sys.exit(f"sidedoor: {error}")
        self._disk_gb = plan.config.resources.disk_gb
        return plan.orders

    def announce(self) -> None:
        for problem in self._sources.unreachable:
            print(f"Only a dry run can go on: {problem}", file=sys.stderr)
        # Snakemake counts a model's sweep as one job, so this says what is in it.
        for order in (order for order in self._waiting if order.step == "episodes"):
            conditions, attempts = len(order.settings["conditions"]), order.settings["attempts"]
            print(f"{order.label}: {conditions} conditions x {attempts} attempts", file=sys.stderr)

    def start(self) -> None:
        """Runs once before the first job, and not in a dry run."""
        try:
            for problem in self._sources.unreachable:
                raise SidedoorError(problem)
            preflight.check(self._waiting, self._results, self._disk_gb, self._on_cluster)
        except SidedoorError as error:
            sys.exit(f"sidedoor: {error}")
        if self._is_private and (database := self._results / "mlflow.db").exists():
            database.chmod(0o600)
        write_records(self._plan, self._orders.values())
        os.environ[_PLAN_VARIABLE] = str(self._plan)

    @property
    def _on_cluster(self) -> bool:
        """Known only once the Snakefile has been read."""
        return bool(self._snakemake.non_local_exec or self._snakemake.remote_exec)

    def inputs(self, wildcards: Any) -> list[Any]:
        return self.inputs_of(wildcards.key)

    def inputs_of(self, key: str) -> list[Any]:
        """Timestamps say nothing here: a changed input has a new address."""
        return [ancient(str(folder / MANIFEST)) for folder in dict.fromkeys(self._orders[key].inputs.values())]

    def output(self, step: str) -> str:
        return self._in_folder(step, MANIFEST)

    def log(self, step: str) -> str:
        return self._in_folder(step, "log.txt")

    def threads(self, wildcards: Any) -> int:
        needs = self._orders[wildcards.key].needs
        if self._on_cluster:
            return needs.cores
        return max(1, hardware.cores() * self._slots_for(needs) // self._slots)

    @property
    def resources(self) -> dict[str, Callable[[Any], int]]:
        def each(amount: Callable[[Needs], int]) -> Callable[[Any], int]:
            return lambda wildcards: amount(self._orders[wildcards.key].needs)

        return {
            _SLOTS: each(lambda needs: 0 if self._on_cluster else self._slots_for(needs)),
            "gpu": each(lambda needs: needs.gpus),
            "mem_mb": each(lambda needs: 1000 * needs.memory_gb),
            "runtime": each(lambda needs: needs.minutes),
        }

    def _slots_for(self, needs: Needs) -> int:
        return min(needs.gpus or self._slots, self._slots) if needs.runs_model else 0

    def command(self, key: str = "{wildcards.key}") -> str:
        worker = shlex.join([sys.executable, "-m", "sidedoor.pipeline.worker", str(self._plan)])
        return f"{worker} {key} 2>&1 | tee {{log:q}}"

    def _in_folder(self, step: str, name: str) -> str:
        return str(Path(self._results, "artifacts", step, "{key}", name))
