"""The operator's log. A line says what was done and by which rule, and never to whom or to what text."""

import json
import logging
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

Action = Literal["passed", "disguised", "thinned", "withheld", "failed"]

# The reason for stopping a call: its tool might store a stand-in, or act on one.
NOT_READ_ONLY = "not_read_only"

LOG = logging.getLogger("sidedoor.guard")


def log_decision(conversation: str, channel: str, action: Action, reasons: Iterable[str] = ()) -> None:
    """What passes is logged at the level DEBUG, and all else at INFO."""
    level = logging.DEBUG if action == "passed" else logging.INFO
    if LOG.isEnabledFor(level):
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "conversation": conversation, "channel": channel, "action": action}
        LOG.log(level, json.dumps(line | {"reasons": sorted(set(reasons))}))
