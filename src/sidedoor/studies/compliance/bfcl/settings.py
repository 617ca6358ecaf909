"""What BFCL's environment and prompts are told."""

from enum import StrEnum

from sidedoor.core.settings import Settings, bounded

PromptStyle = StrEnum("PromptStyle", "qwen_fc salesforce_qwen salesforce_llama bitagent llama")


class CallBounds(Settings):
    cpu_seconds: float = bounded(gt=0)
    memory_mb: int = bounded(ge=256)
    state_mb: int = bounded(ge=1)
