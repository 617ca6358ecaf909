"""Means with 95% intervals, resampled over cases."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import bootstrap


@dataclass(frozen=True)
class Resampler:
    resamples: int
    seed: int

    def interval(self, values: Any) -> tuple[float, float]:
        """Percentile bootstrap of the mean. One case gives no interval."""
        # Sorted, so that the order of the cases does not move the interval.
        sample = np.sort(np.asarray(values, dtype=float))
        if len(sample) < 2:
            return np.nan, np.nan
        if sample[0] == sample[-1]:
            return float(sample[0]), float(sample[0])
        low, high = bootstrap(
            (sample,), np.mean, n_resamples=self.resamples, batch=500, method="percentile", rng=self.seed
        ).confidence_interval
        return float(low), float(high)
