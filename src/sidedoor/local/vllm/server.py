"""Starting vLLM for one model."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sidedoor.local.settings import VllmSettings
from sidedoor.local.vllm.launcher import running

KEY_VARIABLE = "VLLM_API_KEY"


@contextmanager
def serving(
    program: str, model: str, gpus: int, settings: VllmSettings, log: Path, takes_adapters: bool = False
) -> Iterator[str]:
    """Yield the server's address. The key to its /v1 routes is in `KEY_VARIABLE`."""
    os.environ[KEY_VARIABLE] = secrets.token_urlsafe()
    os.environ["VLLM_NO_USAGE_STATS"] = "1"
    if takes_adapters:
        os.environ["VLLM_ALLOW_RUNTIME_LORA_UPDATING"] = "1"
    options = ["--tensor-parallel-size", str(gpus), *settings.arguments]
    with running("vLLM", [program, "serve", model], options, settings.start_timeout_s, log) as url:
        yield f"{url}/v1"
