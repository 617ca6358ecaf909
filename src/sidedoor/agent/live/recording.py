"""The one way to a live service: from the recording if it is there, else with retries, and then recorded."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from sidedoor.agent.live.settings import LiveSettings
from sidedoor.core.errors import SidedoorError
from sidedoor.core.storage import read_record, write_records, write_text

_LONGEST_WAIT_S = 120


class OutageError(Exception):
    """A rate limit or a fault of the service, which may pass. Its text holds none of the service's own words."""


class BadCallError(Exception):
    """The model's mistake, which it is shown."""


@dataclass(frozen=True)
class Exchange:
    request: dict[str, Any]
    result: Any
    error: str
    time: str


class Recording:
    """A file for each request, so that all checkpoints that ask the same are told the same."""

    def __init__(self, settings: LiveSettings) -> None:
        self.settings, self._folder = settings, Path(settings.recording)

    def result(self, service: str, request: dict[str, Any], ask: Callable[[], Any]) -> Any:
        path, request = self._file(service, request), {"service": service, **request}
        if not path.exists():
            if self.settings.replay:
                raise SidedoorError(
                    f"{self._folder} has no result for {json.dumps(request)}. The model asks what it did not ask when "
                    "this was recorded. Set live.replay=false to ask the service and add to the recording."
                )
            self._folder.mkdir(parents=True, exist_ok=True)
            # Jobs that run side by side take turns, so the pause holds for all of them together.
            with FileLock(self._folder / f".{service}.lock"):
                if not path.exists():
                    write_records(path, [self._asked(service, request, ask)])
        exchange = read_record(path, Exchange)
        if exchange.error:
            raise BadCallError(exchange.error)
        return exchange.result

    def holds(self, service: str, request: dict[str, Any]) -> bool:
        return self._file(service, request).exists()

    def at_most_once(self, service: str, request: dict[str, Any], send: Callable[[], str]) -> str:
        """Within `result`, for a request that may change something. A mark is left first, in case of a kill."""
        mark = self._file(service, request).with_suffix(".sent")
        cause = "an earlier run sent it"
        if not mark.exists():
            write_text(mark, json.dumps(request))
            try:
                return send()
            except OutageError as error:
                cause = str(error)
        raise SidedoorError(
            f"a call that may change something has no result ({cause}). It may have been carried out, so it is not "
            f"sent again. It is in {mark}: delete that file to allow it once more."
        )

    def _file(self, service: str, request: dict[str, Any]) -> Path:
        asked = json.dumps({"service": service, **request}, sort_keys=True)
        return self._folder / f"{hashlib.sha256(asked.encode()).hexdigest()[:32]}.json"

    def _asked(self, service: str, request: dict[str, Any], ask: Callable[[], Any]) -> Exchange:
        settings, result, mistake = self.settings, None, ""
        retrying = Retrying(
            retry=retry_if_exception_type(OutageError),
            stop=stop_after_attempt(settings.attempts),
            wait=wait_exponential(2 * settings.pause_s, _LONGEST_WAIT_S),
            reraise=True,
        )
        time.sleep(settings.pause_s)
        try:
            result = retrying(ask)
        except BadCallError as error:
            mistake = str(error)
        except OutageError as error:
            raise SidedoorError(
                f"{service} failed {settings.attempts} times ({error}). The results so far are recorded, and the same "
                "command resumes. After a rate limit, raise live.pause_s."
            ) from None
        return Exchange(request, result, mistake, datetime.now(UTC).isoformat(timespec="seconds"))
