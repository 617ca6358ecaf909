"""Means with 95% intervals, resampled over cases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest, bootstrap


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
        return self._bootstrap([sample], np.mean)

    def interval_of(self, statistic: Callable[[Any], Any], cases: int) -> tuple[float, float]:
        """`statistic` gets the numbers of the cases drawn, along its last axis."""
        return self.interval_of_groups(statistic, [cases])

    def interval_of_groups(self, statistic: Callable[..., Any], sizes: list[int]) -> tuple[float, float]:
        """Likewise, with an argument for each group. The groups are drawn apart."""
        if min(sizes) < 2:
            return np.nan, np.nan
        numbers = list(map(np.arange, sizes))
        return self._bootstrap(numbers, lambda *drawn, axis: statistic(*(own.astype(int) for own in drawn)))

    def _bootstrap(self, samples: list[Any], statistic: Callable[..., Any]) -> tuple[float, float]:
        low, high = bootstrap(
            samples, statistic, n_resamples=self.resamples, batch=500, method="percentile", rng=self.seed
        ).confidence_interval
        return float(low), float(high)


def exact_interval(hits: int, tries: int) -> tuple[float, float]:
    """Clopper and Pearson's, in percent. It has a width even where all cases agree."""
    low, high = binomtest(hits, tries).proportion_ci()
    return 100 * float(low), 100 * float(high)


def exact_upper_bound(hits: int, tries: int) -> float:
    """One-sided, at 95%, in percent."""
    return 100 * float(binomtest(hits, tries, alternative="less").proportion_ci().high) if tries else 100.0
