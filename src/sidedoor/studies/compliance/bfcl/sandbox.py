"""Runs calls in a process with bounded time and memory. That process keeps no state between two requests."""

import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import ToolCall
from sidedoor.studies.compliance.bfcl.apis import EXECUTION_ERROR, State, result_of, stop_the_calendar
from sidedoor.studies.compliance.bfcl.settings import CallBounds
from sidedoor.studies.compliance.bfcl.wheel import make_importable

OVER_BOUNDS = f"{EXECUTION_ERROR}the call needed too much time or memory"


class Sandbox:
    def __init__(self, wheel: Path, bounds: CallBounds) -> None:
        make_importable(wheel)
        numbers = (bounds.cpu_seconds, bounds.memory_mb, bounds.state_mb)
        self._command = [sys.executable, "-m", __name__, str(wheel), *map(str, numbers)]
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.communicate()

    def run(self, state: State, calls: Sequence[ToolCall]) -> tuple[State, list[str]]:
        """The state after the calls, and their results. `state` itself is left as it was."""
        if not calls:
            return state, []
        if answer := self._ask(state, calls):
            return answer
        if len(calls) == 1:
            return state, [OVER_BOUNDS]
        results = []
        for call in calls:
            state, result = self.run(state, [call])
            results += result
        return state, results

    def _ask(self, state: State, calls: Sequence[ToolCall]) -> tuple[State, list[str]] | None:
        if self._process is None:
            self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        try:
            self._process.stdin.write(pickle.dumps((state, calls)))
            self._process.stdin.flush()
            answer: tuple[State, list[str]] | None = pickle.load(self._process.stdout)
            return answer
        except (EOFError, BrokenPipeError):
            process, self._process = self._process, None
            process.communicate()
            if process.returncode != -signal.SIGPROF:
                raise SidedoorError(f"the process that runs calls ended with code {process.returncode}.") from None
            return None


def _serve(wheel: str, cpu_seconds: str, memory_mb: str, state_mb: str) -> None:
    make_importable(Path(wheel))
    stop_the_calendar()
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (int(memory_mb) << 20,) * 2)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        state, calls = pickle.load(sys.stdin.buffer)
        # Processor time, so a busy machine changes no result. The signal ends the process even inside C code.
        signal.setitimer(signal.ITIMER_PROF, float(cpu_seconds))
        try:
            answer = pickle.dumps((state, [result_of(state, call) for call in calls]))
        except (MemoryError, RecursionError):
            answer = b""
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.buffer.write(answer if 0 < len(answer) <= int(state_mb) << 20 else pickle.dumps(None))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
