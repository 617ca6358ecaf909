"""What a benchmark declares about its results. It is stored beside the tables, for whatever reads them later."""

from dataclasses import dataclass, field
from pathlib import Path

from sidedoor.core.storage import read_record
from sidedoor.report.intervals import Scale

LAYOUT = "layout.json"

# Every benchmark gets these, whatever its scorer.
_RATES = (
    *("leak_answer", "leak_arguments", "leak_reasoning", "leak_any"),
    *("told_answer", "told_arguments", "told_reasoning", "told_any", "told_strong", "told_chance"),
)
_PROBE_SPLITS = ("forget", "neighbor", "retain")


@dataclass(frozen=True)
class OwnTable:
    """One of a benchmark's own tables. Each column is a title, a toolset, a split and a metric."""

    title: str
    note: str
    columns: list[tuple[str, str, str, str]]
    legend: str = ""


@dataclass(frozen=True)
class Layout:
    """The attributes of `Benchmark` that have these names. `measure` is empty if it is not known."""

    measure: str = ""
    scales: dict[str, Scale] = field(default_factory=dict)
    tables: dict[str, OwnTable] = field(default_factory=dict)
    published: list[tuple[str, str, str, str, str, str, float]] = field(default_factory=list)

    def scale(self, split: str, metric: str) -> Scale:
        """What one case of a metric can give. It follows from what the metric is, and never from its values."""
        if metric in _RATES or (split, metric) == ("tool_tasks", "score"):
            return "rate"
        # The levels of a split, such as `forget_qa`, are scored as it is.
        whole = split.partition("_")[0]
        for name in (f"{split}/{metric}", f"{whole}/{metric}", metric):
            if name in self.scales:
                return self.scales[name]
        if metric.endswith("_rate"):
            return "rate"
        return "bounded" if whole in _PROBE_SPLITS else "unbounded"


UNDECLARED = Layout()


def read_layout(tables: Path) -> Layout:
    """The layout of stored tables. Those of earlier releases have none."""
    return read_record(tables / LAYOUT, Layout) if (tables / LAYOUT).exists() else UNDECLARED
