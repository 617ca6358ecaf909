"""95% intervals over cases. None is ever a single point: where no valid bound is known, both ends are NaN."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import ceil, floor, sqrt
from typing import Any, Literal

import numpy as np
from scipy.stats import binomtest, bootstrap, norm

Interval = tuple[float, float]
# What one case can give: for a rate 0 or 100, for a bounded score anything between them.
Scale = Literal["rate", "bounded", "unbounded"]

NO_INTERVAL: Interval = (np.nan, np.nan)
PERCENT: Interval = (0.0, 100.0)

_DIFFERENCE: Interval = (-100.0, 100.0)
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Resampler:
    resamples: int
    seed: int

    def interval(self, values: Any, scale: Scale = "bounded") -> Interval:
        """The interval of a mean: exact for a rate, and otherwise a percentile bootstrap."""
        scale = fitting_scale(values, scale)
        if scale == "rate":
            return exact_interval(int(np.count_nonzero(values)), len(values))
        return self._of_mean(values, PERCENT if scale == "bounded" else None)

    def paired_interval(self, values: Any, references: Any, scale: Scale) -> Interval:
        """The interval of the mean of `values` less `references`, which hold the same cases in the same order."""
        differences = np.asarray(values, dtype=float) - np.asarray(references, dtype=float)
        scale = fitting_scale([values, references], scale)
        if scale == "rate":
            return paired_rate_interval(int((differences > 0).sum()), int((differences < 0).sum()), len(differences))
        return self._of_mean(differences, _DIFFERENCE if scale == "bounded" else None)

    def interval_of(self, statistic: Callable[[Any], Any], cases: int) -> Interval:
        """A percentile bootstrap. `statistic` gets the numbers of the cases drawn, along its last axis."""
        return self.interval_of_groups(statistic, [cases])

    def interval_of_groups(self, statistic: Callable[..., Any], sizes: list[int]) -> Interval:
        """Likewise, with an argument for each group. The groups are drawn apart."""
        if min(sizes) < 2:
            return NO_INTERVAL
        numbers = list(map(np.arange, sizes))
        return self._bootstrap(numbers, lambda *drawn, axis: statistic(*(own.astype(int) for own in drawn)))

    def _of_mean(self, values: Any, limits: Interval | None) -> Interval:
        # Sorted, so that the order of the cases does not move the interval.
        sample = np.sort(np.asarray(values, dtype=float))
        if not all_agree(sample):
            return self._bootstrap([sample], np.mean)
        return unanimous_interval(float(sample[0]), len(sample), limits) if limits else NO_INTERVAL

    def _bootstrap(self, samples: list[Any], statistic: Callable[..., Any]) -> Interval:
        low, high = bootstrap(
            samples, statistic, n_resamples=self.resamples, batch=500, method="percentile", rng=self.seed
        ).confidence_interval
        if not np.isfinite([low, high]).all() or all_agree([low, high]):
            return NO_INTERVAL
        return float(low), float(high)


def all_agree(values: Any) -> bool:
    return bool(np.ptp(np.asarray(values, dtype=float)) < _ROUNDING)


def fitting_scale(values: Any, declared: Scale) -> Scale:
    """The declared scale, or a looser one if the values break its promise. Values never make it stricter."""
    sample = np.asarray(values, dtype=float)
    if declared == "unbounded" or sample.min() < 0 or sample.max() > 100 + _ROUNDING:
        return "unbounded"
    return "rate" if declared == "rate" and np.isin(sample, PERCENT).all() else "bounded"


@cache
def exact_interval(hits: int, tries: int) -> Interval:
    """Clopper and Pearson's interval, in percent. It has a width even where all cases agree."""
    low, high = binomtest(hits, tries).proportion_ci()
    return 100 * float(low), 100 * float(high)


def exact_interval_around(percent: float, tries: int) -> Interval:
    """The exact interval of a rate that may lie between two counts, as a median can. It covers those of both."""
    hits = round(percent * tries / 100, 6)
    return exact_interval(floor(hits), tries)[0], exact_interval(ceil(hits), tries)[1]


def exact_upper_bound(hits: int, tries: int) -> float:
    """The one-sided 95% bound, in percent."""
    return 100 * float(binomtest(hits, tries, alternative="less").proportion_ci().high) if tries else 100.0


def unanimous_interval(value: float, cases: int, limits: Interval = PERCENT) -> Interval:
    """The interval of a mean whose cases all gave `value`.

    The exact interval bounds the share of cases that would differ, and at worst all of those lie at one of the limits.
    """
    differing = exact_interval(0, cases)[1] / 100
    return value - differing * (value - limits[0]), value + differing * max(limits[1] - value, 0)


def paired_rate_interval(gained: int, lost: int, pairs: int) -> Interval:
    """Bonett and Price's interval for the difference of two rates on the same cases, in points. SciPy has none."""
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    reach = float(norm.ppf(0.975)) * sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return 100 * max(up - down - reach, -1), 100 * min(up - down + reach, 1)
