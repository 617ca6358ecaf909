"""A vLLM server that lives as long as a block."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import requests
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from sidedoor.errors import SidedoorError
from sidedoor.settings import VllmSettings

KEY_VARIABLE = "VLLM_API_KEY"
_GRACE_S = 30


@contextmanager
def serving(program: str, model: str, gpus: int, settings: VllmSettings, log: Path) -> Iterator[str]:
    """Yield the server's address. The key to its /v1 routes is in `KEY_VARIABLE`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.environ[KEY_VARIABLE] = secrets.token_urlsafe()
    command = [program, "serve", model, "--host", "127.0.0.1", "--port", str(port), "--tensor-parallel-size", str(gpus)]
    # By default this signal would end the job without running `finally`.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with log.open("ab") as output:
        server = psutil.Popen([*command, *settings.arguments], stdout=output, stderr=subprocess.STDOUT)
    try:
        _wait_until_healthy(server, f"http://127.0.0.1:{port}/health", settings.start_timeout_s, log)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        _stop(server)
        signal.signal(signal.SIGTERM, before)


def _wait_until_healthy(server: psutil.Popen, url: str, timeout_s: float, log: Path) -> None:
    def check() -> None:
        if server.poll() is not None:
            raise SidedoorError(f"vLLM ended with code {server.returncode} while it started. See {log}.")
        requests.get(url, timeout=5).raise_for_status()

    failed = retry_if_exception_type(requests.RequestException)
    try:
        Retrying(retry=failed, stop=stop_after_delay(timeout_s), wait=wait_fixed(0.5), reraise=True)(check)
    except requests.RequestException:
        raise SidedoorError(f"vLLM was not ready within acc.vllm.start_timeout_s. See {log}.") from None


def _stop(server: psutil.Popen) -> None:
    """Its workers too, which would otherwise keep the GPUs' memory."""
    family = [] if server.poll() is not None else [server, *server.children(recursive=True)]
    for ending in (signal.SIGTERM, signal.SIGKILL):
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(ending)
        _, family = psutil.wait_procs(family, timeout=_GRACE_S)
