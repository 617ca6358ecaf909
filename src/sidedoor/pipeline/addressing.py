"""A job's address: a hash of all that affects its output. It is the one thing that Snakemake cannot do for us."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from inspect import getmodule
from pathlib import Path
from types import ModuleType
from typing import Any

from sidedoor.core.settings import TARGET, Plugin, class_at
from sidedoor.core.storage import to_plain
from sidedoor.pipeline.plan import PlannedJob
from sidedoor.pipeline.resources import needs_of
from sidedoor.pipeline.settings import Resources
from sidedoor.studies.jobs import Check, Job

_HASH_LENGTH = 12
_NICKNAME_LENGTH = 40


class AddressBook:
    """`jobs` holds each job once, after its own inputs."""

    def __init__(self) -> None:
        self.jobs: dict[str, PlannedJob] = {}
        self._places: dict[Job, str] = {}

    def add(self, job: Job, resources: Resources) -> str:
        """Adds the job and all that it needs, and returns its place."""
        if job not in self._places:
            inputs = {name: self.add(upstream, resources) for name, upstream in job.inputs.items()}
            settings, identity = to_plain(job.settings), to_plain(job.identity)
            name = job.stored.name if job.stored else _name(job, [settings, identity], inputs)
            self._places[job] = place = f"{job.step.name}/{name}"
            planned = PlannedJob(
                place=place,
                label=job.label,
                function=job.step.function,
                settings=settings,
                options=to_plain(job.options),
                identity=identity,
                inputs=inputs,
                needs=needs_of(job, resources),
                checks=[Check(check.kind, check.function, to_plain(check.arguments)) for check in job.checks],
                publishes=list(job.publishes),
                remark=job.remark,
            )
            self.jobs.setdefault(place, planned)
        return self._places[job]


def with_upstream(last: Job) -> dict[str, Job]:
    """By label, every job that this one needs, each after its own inputs, and then this one."""
    ordered: dict[str, Job] = {}

    def visit(job: Job) -> None:
        if job.label not in ordered:
            for upstream in job.inputs.values():
                visit(upstream)
            ordered[job.label] = job

    visit(last)
    return ordered


def _name(job: Job, described: list[Any], inputs: dict[str, str]) -> str:
    code = {target: _source_hash(target) for target in _targets(described) if not target.startswith("sidedoor.")}
    made_by = [job.step.name, job.step.version, described, code, inputs]
    hashed = hashlib.sha256(json.dumps(made_by, sort_keys=True).encode()).hexdigest()[:_HASH_LENGTH]
    nickname = re.sub(r"[^A-Za-z0-9_.]+", "-", job.nickname or job.label.partition(" ")[2])
    nickname = nickname[-_NICKNAME_LENGTH:].strip("-.")
    return f"{nickname}-{hashed}" if nickname else hashed


def _targets(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        if TARGET in value:
            yield value[TARGET]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _targets(item)


def _source_hash(target: str) -> str:
    """A user's class has no step version to raise, so its file counts, with the files beside it that it imports."""
    waiting = [sys.modules[class_at(target, Plugin).__module__]]
    home = _file_of(waiting[0]).parent
    files: set[Path] = set()
    while waiting:
        module = waiting.pop()
        files.add(_file_of(module))
        for imported in filter(None, map(getmodule, vars(module).values())):
            file = _file_of(imported)
            if file not in files and file.is_relative_to(home) and _is_users(file.relative_to(home), imported):
                waiting.append(imported)
    contents = sorted(hashlib.sha256(file.read_bytes()).hexdigest() for file in files)
    return hashlib.sha256("".join(contents).encode()).hexdigest()


def _file_of(module: ModuleType) -> Path:
    return Path(getattr(module, "__file__", None) or "")


def _is_users(relative: Path, module: ModuleType) -> bool:
    return "site-packages" not in relative.parts and module.__name__.partition(".")[0] != "sidedoor"
