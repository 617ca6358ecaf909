"""Progress bars that stay readable in a log."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int, done: int = 0) -> "tqdm[Any]":
    seconds_between_updates = 0.2 if sys.stderr.isatty() else 10
    return tqdm(desc=label, total=total, initial=done, mininterval=seconds_between_updates, smoothing=0, ncols=100)
