"""How a study describes its work. The pipeline gives each job an address, and Snakemake runs it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from sidedoor.local.footprint import Footprint

# Which entry of `resources` a job gets. One that is `waiting`, for a server or a judge, gets a model job's minutes.
Work = Literal["training", "inference", "waiting", "other"]


@dataclass(frozen=True)
class Step:
    """A Snakemake rule's name, and the function that does its work, as `module:function`.

    Raise `version` when a change to the code changes the output. All that depends on it is then made anew.
    """

    name: str
    function: str
    version: int


@dataclass(frozen=True)
class Check:
    """A function to call before any job runs, unless the job that asks for it is done.

    An `input` check runs in a dry run too. A `machine` check yields a sentence for each thing that is lacking, and all
    are reported at once. A `server` check runs only if nothing is.
    """

    kind: Literal["input", "machine", "server"]
    function: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Job:
    """The step's function is called with a `Workspace`, `settings` and `options`.

    The address covers `settings`, `identity` and `inputs`. So an option, such as a path or a batch size, must change no
    result, or else have its effect stated in `identity`, as the hash of what a path holds does.
    """

    step: Step
    label: str
    settings: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, "Job"] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)
    identity: dict[str, Any] = field(default_factory=dict)
    work: Work = "other"
    gpus: int = 0
    # An estimate of its peak memory, if its model's size is known.
    footprint: Footprint | None = None
    checks: tuple[Check, ...] = ()
    # Patterns of its files that go to the experiment's folder, such as `tables/*`.
    publishes: tuple[str, ...] = ()
    # What its folder is called before the hash, where the label will not do.
    nickname: str = ""
    # What a dry run says of its size, as Snakemake counts it as one job.
    remark: str = ""
    # The folder of a finished run's job, which is used as it is.
    stored: Path | None = None


@dataclass(frozen=True)
class Workspace:
    """Where a step writes, and the folders of its inputs. After a kill, it finds there what it had written."""

    folder: Path
    inputs: dict[str, Path]

    def inputs_under(self, prefix: str) -> dict[str, Path]:
        return {name.removeprefix(prefix): path for name, path in self.inputs.items() if name.startswith(prefix)}
