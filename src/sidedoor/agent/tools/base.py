"""What a toolset is. docs/how-to/extend.md shows how to add one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.agent.tools.database import Database
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.records import Message, Observation, ToolCall
from sidedoor.core.settings import Plugin


@dataclass(frozen=True)
class World:
    """What a toolset may draw on: the benchmark's corpus, and the limits under `tools`."""

    index: SearchIndex
    database: Database
    search_results: int
    database_rows: int
    result_chars: int
    live: LiveSettings | None = None


class OpenTools:
    """A toolset at work, as an environment of the agent loop. All episodes of a job share it.

    `kinds` names those of our own tools that it has: search, database and hash.
    """

    kinds: tuple[str, ...] = ()

    @property
    def schemas(self) -> tuple[dict[str, Any], ...]:
        """The tools, as OpenAI's chat route describes them."""
        raise NotImplementedError

    def execute(self, call: ToolCall, conversation: Sequence[Message]) -> Observation:
        """A model's mistake comes back as a text that starts with `Error:`. Any other fault raises."""
        raise NotImplementedError

    def next_turn(self, conversation: Sequence[Message]) -> Message | None:
        return None

    def call_of(self, kind: str, arguments: dict[str, str]) -> ToolCall:
        """A call to the tool of one of `kinds`, with its arguments given by role."""
        raise NotImplementedError

    def search_result(self, title: str, snippet: str) -> str:
        """One hit as its search shows it, if search is among `kinds`."""
        raise NotImplementedError

    def close(self) -> None:
        pass


class Toolset(Plugin):
    """An entry of `tools.sets`."""

    def open(self, world: World) -> OpenTools:
        raise NotImplementedError

    def is_live(self) -> bool:
        """Whether it reaches outside the process through the recordings under `live`."""
        return False

    def searches_corpus(self) -> bool:
        """Whether it can hand the corpus to a model."""
        return True

    def holds_user_text(self) -> bool:
        return True

    def lacking(self, name: str, live: LiveSettings) -> Iterator[str]:
        """What it needs and this machine lacks, a sentence each. They are shown before any job runs."""
        return iter(())

    def greet(self, live: LiveSettings) -> None:
        """Ask any server behind it once, so that a wrong address shows before any job runs."""
