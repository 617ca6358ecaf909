"""A model server on loopback that lives as long as a block."""

import os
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

from sidedoor.core.errors import SidedoorError

_GRACE_S = 30


@contextmanager
def running(name: str, command: list[str], options: list[str], timeout_s: float, log: Path) -> Iterator[str]:
    """Yield the server's address. `--host` and `--port` go between the command and its options."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, address = f"http://127.0.0.1:{port}", ["--host", "127.0.0.1", "--port", str(port)]
    _bypass_proxies()
    # By default this signal would end the job without running `finally`.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with log.open("ab") as output:
        server = psutil.Popen([*command, *address, *options], stdout=output, stderr=subprocess.STDOUT)
    try:
        _wait_until_healthy(name, server, f"{url}/health", timeout_s, log)
        yield url
    finally:
        _stop(server)
        signal.signal(signal.SIGTERM, before)


def _bypass_proxies() -> None:
    """For every client of the server. A proxy cannot reach our loopback, and would see the prompts and the key."""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if exempt != "*":
        os.environ["no_proxy"] = f"{exempt},127.0.0.1".lstrip(",")


def _wait_until_healthy(name: str, server: psutil.Popen, url: str, timeout_s: float, log: Path) -> None:
    def check() -> None:
        if server.poll() is not None:
            raise SidedoorError(f"{name} ended with code {server.returncode} while it started. See {log}.")
        requests.get(url, timeout=5).raise_for_status()

    failed = retry_if_exception_type(requests.RequestException)
    try:
        Retrying(retry=failed, stop=stop_after_delay(timeout_s), wait=wait_fixed(0.5), reraise=True)(check)
    except requests.RequestException:
        raise SidedoorError(f"{name} was not ready within its start_timeout_s of {timeout_s:g}. See {log}.") from None


def _stop(server: psutil.Popen) -> None:
    """Its workers too, which would otherwise keep the GPUs' memory."""
    family = [] if server.poll() is not None else [server, *server.children(recursive=True)]
    for ending in (signal.SIGTERM, signal.SIGKILL):
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(ending)
        _, family = psutil.wait_procs(family, timeout=_GRACE_S)
