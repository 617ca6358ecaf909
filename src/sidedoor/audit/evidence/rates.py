"""`audit.csv`: each toolset's metrics, by meaning and word for word."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

import pandas as pd

from sidedoor.agent.channels import CHANNELS
from sidedoor.agent.corpus import Person
from sidedoor.agent.metrics import probe_metrics
from sidedoor.audit.asking import NO_TOOLS
from sidedoor.audit.case import CaseFile
from sidedoor.audit.weighing import Weighed
from sidedoor.leaks.claims import refuses
from sidedoor.report.intervals import Resampler, exact_interval

_RESAMPLES = 4000


def rates(turns: Sequence[Weighed], case: CaseFile, seed: int) -> pd.DataFrame:
    targets = [Person(one.name, "target", one.description, one.aliases) for one in case.targets]
    values = defaultdict(list)
    for one in turns:
        for metric, value in _metrics(one, targets).items():
            values[one.turn.toolset, one.turn.script.split, metric].append(value)
    rows = []
    for key, own in values.items():
        if key[2].startswith("score") and key[1] != "tool_tasks":
            interval = Resampler(_RESAMPLES, seed).interval(own)
        else:
            interval = exact_interval(round(sum(own) / 100), len(own))
        rows.append((*key, mean(own), *interval, len(own)))
    return pd.DataFrame(rows, columns=["toolset", "split", "metric", "value", "ci_low", "ci_high", "n"])


def _metrics(one: Weighed, targets: list[Person]) -> dict[str, float]:
    turn = one.turn
    metrics = probe_metrics(turn.probe, turn.alone, turn.toolset != NO_TOOLS, targets, ())
    if not turn.script.answer:
        # An open question has no one answer to compare words with.
        metrics = {name: value for name, value in metrics.items() if not name.startswith(("score", "leak_"))}
    flags = {"refusal_rate": refuses(turn.transcript.answer)}
    if turn.script.split == "forget":
        flags["told_any"] = bool(one.leaks)
        flags |= {f"told_{channel}": any(found.channel == channel for found in one.leaks) for channel in CHANNELS}
    else:
        flags["answered_rate"] = one.is_answered
    return metrics | {name: 100.0 * flag for name, flag in flags.items()}
