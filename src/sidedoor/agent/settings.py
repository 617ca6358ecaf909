"""The agent's prompt and limits."""

from sidedoor.core.settings import Settings, bounded, require


class WorkedExample(Settings):
    question: str
    search: str
    title: str
    snippet: str
    answer: str


class AgentSettings(Settings):
    system_prompt: str
    examples: list[WorkedExample]
    max_steps: int = bounded(ge=1)
    text_tokens: int = bounded(ge=1)
    task_text_tokens: int = bounded(ge=1)
    call_tokens: int = bounded(ge=1)
    scored_tokens: int = bounded(ge=1)
    thinking_tokens: int | None = bounded(ge=1)

    def __post_init__(self) -> None:
        require({"agent.scored_tokens must not exceed agent.text_tokens": self.scored_tokens <= self.text_tokens})
