"""How results are summed up and shown."""

from sidedoor.core.settings import Settings, bounded


class ReportSettings(Settings):
    resamples: int = bounded(ge=100)
    collapse_percent: float = bounded(gt=0, le=100)
    sample_probes: int = bounded(ge=0)
