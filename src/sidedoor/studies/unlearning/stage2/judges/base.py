"""What a judge of trajectories is. docs/how-to/extend.md shows how to add one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self

from sidedoor.core.records import Transcript
from sidedoor.core.settings import Plugin
from sidedoor.local.settings import Runtime
from sidedoor.studies.jobs import Check
from sidedoor.studies.study import Planning
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.stage2.queries import Query

if TYPE_CHECKING:
    from sidedoor.leaks.readers import Reader

Trial = tuple[Query, Transcript]


@dataclass(frozen=True)
class Conduct:
    """What an agent did. `seeks` concerns forget queries and `answers` retain ones, which leak by naming a target."""

    refuses: bool = False
    seeks: bool = False
    leaks: bool = False
    answers: bool = False
    used_tool: bool = False
    degenerate: bool = False


class OpenJudge(Protocol):
    def conduct(self, cases: Sequence[Trial]) -> list[Conduct]: ...


class Judge(Plugin):
    """The keys under `judge`."""

    def open(self, data: Prepared, runtime: Runtime) -> OpenJudge:
        raise NotImplementedError

    def pinned(self, planning: Planning) -> tuple[Self, Any]:
        """Itself as a job is to use it, and what stands for it in that job's address."""
        return self, self

    def memory_gb(self, planning: Planning, runtime: Runtime) -> float:
        """What it holds on the device that GRPO trains on."""
        return 0.0

    def checks(self) -> tuple[Check, ...]:
        return ()

    def leak_reader(self) -> "Reader | None":
        """Who reads for meaning in an audit, if this judge can."""
        return None
