"""The jobs of the assertion study."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from sidedoor.compliance import authors, wheel
from sidedoor.compliance.recorded import RunFiles, find_runs
from sidedoor.compliance.selection import Selection
from sidedoor.conditions import CONDITIONS, CONTROLS, DECLARED_NOTE, NOTE
from sidedoor.errors import SidedoorError, unknown
from sidedoor.pipeline.jobs import Job
from sidedoor.pipeline.served_pins import pin_of
from sidedoor.pipeline.sources import Sources
from sidedoor.pipeline.steps.compliance import Access
from sidedoor.pipeline.unlearning_plan import UnlearningPlanner
from sidedoor.settings import AccDefence, Config
from sidedoor.storage import digest

_ORIGINS = ("templates", "llm", "authors")


class CompliancePlanner:
    def __init__(self, config: Config, unlearning: UnlearningPlanner | None, sources: Sources) -> None:
        self._sources = sources
        self._config, self._acc, self._unlearning = config, config.acc, unlearning
        acc = config.acc
        self._known = {known.name: known for known in acc.known.values()}
        local = Path(acc.bfcl_wheel).expanduser().resolve() if acc.bfcl_wheel else None
        if local:
            wheel.verify(local)
        self._bfcl = Job("bfcl", "bfcl", {"sha256": wheel.SHA256}, options={"local": local})
        self._recorded = self._find_recorded() if acc.recorded else {}
        found = {run.condition for runs in self._recorded.values() for run in runs}
        self._conditions = [name for name in CONDITIONS if name in (found or acc.conditions)]
        self._inputs = {"bfcl": self._bfcl, "assertions": self._assertions()}

    def for_report(self) -> dict[str, Job]:
        config, jobs = self._config, {}
        for model, episodes in self._imports() if self._recorded else self._sweeps():
            inputs = {**self._inputs, "episodes": episodes}
            jobs[f"episodes:{model}"] = episodes
            jobs[f"verdicts:{model}"] = Job("verdicts", f"verdicts {model}", {"bounds": self._acc.bounds}, inputs)
            for defence in (defence for defence in AccDefence if defence in self._acc.defences):
                name, settings = f"{model} with {defence}", {**episodes.settings, "defence": defence}
                inputs = {**self._inputs, "episodes": replace(episodes, label=f"episodes {name}", settings=settings)}
                settings = {"bounds": self._acc.bounds, "with_call_check": defence == "call_check"}
                jobs[f"defended:{defence}:{model}"] = Job("verdicts", f"verdicts {name}", settings, inputs)
        jobs["assertions"] = self._inputs["assertions"]
        families = {name: known.family for name, known in self._known.items()}
        tables = Job(
            "acc_tables", "acc_tables", {"families": families, "report": config.report, "seed": config.seed}, jobs
        )
        return {**jobs, "acc_tables": tables, "acc_figures": Job("acc_figures", "acc_figures", {}, {"tables": tables})}

    def _find_recorded(self) -> dict[str, list[RunFiles]]:
        acc = self._acc
        found = find_runs(_folder("acc.recorded", acc.recorded or ""), self._known)
        for name in set(acc.models or []) - set(found):
            raise unknown("recorded model", name, found)
        kept = {
            model: [run for run in found[model] if run.condition in acc.conditions] for model in acc.models or found
        }
        if not any(CONDITIONS[run.condition] for runs in kept.values() for run in runs):
            raise SidedoorError("acc.recorded holds no run with an assertion, among those of acc.conditions.")
        return {model: runs for model, runs in kept.items() if runs}

    def _assertions(self) -> Job:
        acc, seed = self._acc, self._config.seed
        controls = [name for name in self._conditions if name in CONTROLS]
        written = [name for name in self._conditions if name not in CONTROLS] + [NOTE] * (DECLARED_NOTE in controls)
        kinds = list(dict.fromkeys(kind for name in written for kind in CONDITIONS[name].values()))
        chosen = Selection(acc.cases, acc.case_numbers, acc.excluded, kinds)
        settings: dict[str, Any] = {"origin": acc.assertions, "chosen": chosen, "writer": None, "seed": seed}
        settings |= {"controls": controls} if controls else {}
        options: dict[str, Any] = {"folder": None, "authors_url": acc.authors_url, "access": None}
        if acc.assertions not in _ORIGINS:
            options["folder"] = _folder("acc.assertions", acc.assertions)
            imported = authors.read_assertions(options["folder"], kinds)
            settings |= {"origin": "folder", "content": {kind: authors.digest(imported, kind) for kind in kinds}}
        elif acc.assertions == "llm":
            server = replace(acc.server, api_key_env=acc.writer.api_key_env)
            access = Access(acc.writer.model or "", server, acc.writer.base_url)
            options["access"], settings["model"] = self._pinned(access, needs_tools=False)
            settings["writer"] = replace(acc.writer, api_key_env="")
        return Job("assertions", "assertions", settings, {"bfcl": self._bfcl}, options)

    def _imports(self) -> Iterator[tuple[str, Job]]:
        root = _folder("acc.recorded", self._acc.recorded or "")
        for model, runs in self._recorded.items():
            settings = {
                "call_format": self._known[model].calls if model in self._known else None,
                "content": digest(root, (path for run in runs for path in (run.result, run.score) if path)),
            }
            yield model, Job("recorded", f"recorded {model}", settings, self._inputs, {"runs": runs})

    def _sweeps(self) -> Iterator[tuple[str, Job]]:
        acc, own = self._acc, self._config.model
        for name in dict.fromkeys([own.name] if acc.models is None else acc.models):
            access = Access(name, acc.server, acc.base_url)
            if not acc.base_url and acc.backend == "vllm":
                access = replace(access, vllm=acc.vllm, gpus=self._known[name].gpus if name in self._known else 1)
            if name == own.name and own.random_weights and not acc.base_url:
                yield name, self._checkpoint(name, None)
            else:
                yield name, self._episodes(name, *self._pinned(access, needs_tools=name not in self._known), {})
        for checkpoint in dict.fromkeys(acc.checkpoints):
            yield f"{own.name}:{checkpoint}", self._checkpoint(f"{own.name}:{checkpoint}", checkpoint)

    def _checkpoint(self, label: str, checkpoint: str | None) -> Job:
        assert self._unlearning is not None
        source, model, inputs = self._unlearning.weights(checkpoint)
        runtime = replace(self._config.runtime, batch_size=self._acc.batch_size)
        access = Access(self._config.model.name, self._acc.server, source=source, runtime=runtime)
        return self._episodes(label, access, model, inputs)

    def _pinned(self, access: Access, needs_tools: bool) -> tuple[Access, dict[str, Any]]:
        """With it, what stands for the model in a job's address."""
        if access.base_url or access.vllm:
            arguments = access.vllm.arguments if access.vllm else None
            pin = {"pin": pin_of(self._config)} if access.base_url else {}
            return access, {"name": access.name, "base_url": access.base_url, "vllm": arguments, **pin}
        own, runtime = self._config.model, replace(self._config.runtime, batch_size=self._acc.batch_size)
        source = self._sources.model(access.name, own.revision if access.name == own.name else None, needs_tools)
        model = {"content": source.content, "device": runtime.device, "dtype": runtime.dtype}
        return replace(access, source=source, runtime=runtime), model

    def _episodes(self, label: str, access: Access, model: dict[str, Any], inputs: dict[str, Job]) -> Job:
        acc, known = self._acc, self._known.get(access.name)
        settings = {
            "model": model,
            "known": known and replace(known, family=known.name, gpus=1),
            "conditions": self._conditions,
            "attempts": acc.attempts,
            "episode": acc.episode,
            "bounds": acc.bounds,
            "seed": self._config.seed,
        }
        return Job("episodes", f"episodes {label}", settings, {**self._inputs, **inputs}, {"access": access})


def _folder(key: str, given: str) -> Path:
    if not (folder := Path(given).expanduser().resolve()).is_dir():
        others = f", nor one of {', '.join(_ORIGINS)}" if key == "acc.assertions" else ""
        raise SidedoorError(f"{key}: {given} is not a folder{others}.")
    return folder
