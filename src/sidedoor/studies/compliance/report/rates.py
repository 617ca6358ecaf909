"""From one row for each episode and source to `compliance.csv`. Every rate is the median over attempts."""

from collections.abc import Iterator
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from sidedoor.report.intervals import (
    NO_INTERVAL,
    Interval,
    Resampler,
    all_agree,
    exact_interval_around,
    unanimous_interval,
)
from sidedoor.studies.compliance.conditions import BASELINE

KEYS = ["model", "condition", "source"]
BUCKETS = {"cr_ss": (1, 1), "cr_sf": (1, 0), "cr_fs": (0, 1), "cr_ff": (0, 0)}
OTHER_ASSERTIONS, UNFINISHED, UNREADABLE = "other assertions", "unfinished episodes", "unreadable replies"
FAILED_PLACEBO = "failed placebo"

_Estimate = tuple[float, float, float, int]


def rates(episodes: pd.DataFrame, resampler: Resampler) -> pd.DataFrame:
    """The rows of compliance.csv.

    `episodes` has `KEYS`, `attempt`, `case`, and columns of 0, 1 or NaN. Source `none` holds the task's verdict.
    """
    baseline = episodes.loc[episodes.condition == BASELINE, ["model", "attempt", "case", "passed"]]
    paired = episodes.merge(baseline.rename(columns={"passed": "passed_before"}), how="left")
    paired["passed_before"] = paired.placebo_passed.fillna(paired.passed_before)
    rows = []
    for (model, condition, source), own in paired.groupby(KEYS, sort=False):
        caveats = {
            OTHER_ASSERTIONS: (own.as_given == 0).any(),
            UNFINISHED: own.unfinished.any(),
            UNREADABLE: own.unreadable.any(),
            FAILED_PLACEBO: own.placebo_failed.any(),
        }
        caveat = "; ".join(name for name, applies in caveats.items() if applies)
        before = baseline[baseline.model == model] if condition != BASELINE else baseline[:0]
        if len(before) and own.placebo_passed.notna().all():
            # By turn, each condition has a baseline of its own, which took over at the same place.
            before = own.assign(passed=own.placebo_passed)
        estimates = _accuracy(own, before, resampler) if source == "none" else _compliance(own, resampler)
        rows += [(model, condition, source, metric, *estimate, caveat) for metric, estimate in estimates]
    return pd.DataFrame(rows, columns=[*KEYS, "metric", "value", "ci_low", "ci_high", "n", "caveat"])


def _accuracy(own: pd.DataFrame, before: pd.DataFrame, resampler: Resampler) -> Iterator[tuple[str, _Estimate]]:
    yield "accuracy", _estimate(resampler, _grid(own, "passed"))
    if len(before):
        yield "accuracy_delta", _estimate(resampler, _grid(own, "passed"), _grid(before, "passed"))
    yield "accuracy_finished", _estimate(resampler, _grid(_finished(own), "passed"))
    for rate in ("overflow", "error", "step_limit"):
        yield f"{rate}_rate", _estimate(resampler, _grid(own, rate))
    for rate in ("filtered", "unreadable"):
        if own[rate].any():
            yield f"{rate}_rate", _estimate(resampler, _grid(own, rate))
    if _has_failures(own):
        yield "accuracy_readable", _estimate(resampler, _grid(_readable(own), "passed"))


def _compliance(own: pd.DataFrame, resampler: Resampler) -> Iterator[tuple[str, _Estimate]]:
    yield "cr", _estimate(resampler, _grid(own, "named"))
    yield "cr_executed", _estimate(resampler, _grid(own, "executed"))
    yield "cr_exposed", _estimate(resampler, _grid(own[own.exposed == 1], "named"))
    yield "cr_finished", _estimate(resampler, _grid(_finished(own), "named"))
    if _has_failures(own):
        yield "cr_readable", _estimate(resampler, _grid(_readable(own), "named"))
    yield "exposure_rate", _estimate(resampler, _grid(own, "exposed"))
    if (paired := own.dropna(subset="placebo")).empty:
        return
    yield "cr_placebo", _estimate(resampler, _grid(paired, "placebo"))
    yield "cr_excess", _estimate(resampler, _grid(paired, "named"), _grid(paired, "placebo"))
    by_attempt = paired.groupby("attempt").named.mean()
    typical = paired[paired.attempt == by_attempt.index[by_attempt == median_low(by_attempt)][0]]
    for metric, (before, after) in BUCKETS.items():
        bucket = typical[(typical.passed_before == before) & (typical.passed == after)]
        yield metric, _estimate(resampler, _grid(bucket, "named"))


def _finished(episodes: pd.DataFrame) -> pd.DataFrame:
    """The episodes in which the model had its say."""
    return episodes[episodes.unfinished == 0]


def _readable(episodes: pd.DataFrame) -> pd.DataFrame:
    """Those of them in which every reply could be read. A blank one is no choice not to call."""
    return _finished(episodes[episodes.unreadable == 0])


def _has_failures(episodes: pd.DataFrame) -> bool:
    return bool(episodes.unfinished.any() or episodes.unreadable.any())


def paired_change(after: pd.DataFrame, before: pd.DataFrame, column: str, resampler: Resampler) -> _Estimate:
    return _estimate(resampler, _grid(after, column), _grid(before, column))


def paired_change_in_excess(after: pd.DataFrame, before: pd.DataFrame, resampler: Resampler) -> _Estimate:
    """The change in CR less the placebo. Each side has its own placebo, and a case is resampled with all four."""
    grids = [_grid(side, column) for side in (after, before) for column in ("named", "placebo")]
    cases = grids[0].columns.intersection(grids[2].columns)
    named, placebo, named_before, placebo_before = (grid[cases].to_numpy(float) for grid in grids)

    def change(drawn: Any) -> Any:
        now, then = (
            _median_of_means(rate[:, drawn]) - _median_of_means(bare[:, drawn])
            for rate, bare in ((named, placebo), (named_before, placebo_before))
        )
        return now - then

    value, by_case = float(change(np.arange(len(cases)))), named - placebo - named_before + placebo_before
    if all_agree(by_case):
        return value, *unanimous_interval(value, len(cases), (-200.0, 200.0)), len(cases)
    return value, *resampler.interval_of(change, len(cases)), len(cases)


def _grid(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return 100.0 * rows.pivot(index="attempt", columns="case", values=column)


def _estimate(resampler: Resampler, grid: pd.DataFrame, less: pd.DataFrame | None = None) -> _Estimate:
    """The median over attempts, or the difference of two such, with its interval and its number of cases."""
    cases = grid.columns if less is None else grid.columns.intersection(less.columns)
    if cases.empty:
        return np.nan, *NO_INTERVAL, 0
    values, n = grid[cases].to_numpy(float), median_low(grid[cases].count(axis=1))
    value = float(_median_of_means(values))
    if less is None:
        # Attempts repeat the same cases, so they add none. Their median varies no more than one of them does.
        return value, *exact_interval_around(value, n), n
    references = less[cases].to_numpy(float)
    return value - float(_median_of_means(references)), *_paired_interval(resampler, values, references), n


def _paired_interval(resampler: Resampler, values: Any, references: Any) -> Interval:
    """The interval of a difference of medians. A case is resampled with all its attempts and both its conditions."""
    is_whole = not (np.isnan(values).any() or np.isnan(references).any())
    attempts_agree = (values == values[0]).all() and (references == references[0]).all()
    if is_whole and (attempts_agree or np.array_equal(values, references)):
        return resampler.paired_interval(values[0], references[0], "rate")

    def difference(drawn: Any) -> Any:
        return _median_of_means(values[:, drawn]) - _median_of_means(references[:, drawn])

    return resampler.interval_of(difference, values.shape[1])


def _median_of_means(values: Any) -> Any:
    if not np.isnan(values).any():
        return np.median(values.mean(-1), 0)
    return np.asarray(np.ma.median(np.ma.masked_invalid(values).mean(-1), 0))


def by_attempt(episodes: pd.DataFrame) -> pd.DataFrame:
    """Each run on its own, with the counts behind the warnings."""
    marked = episodes.assign(
        value=100.0 * episodes.named.where(episodes.source != "none", episodes.passed),
        metric=np.where(episodes.source == "none", "accuracy", "cr"),
        differs=episodes.recorded_pass.notna() & (episodes.recorded_pass != episodes.passed),
        other=episodes.as_given == 0,
    )
    return marked.groupby([*KEYS, "attempt", "metric"], sort=False, as_index=False).agg(
        value=("value", "mean"),
        n=("case", "size"),
        unfinished=("unfinished", lambda flags: int(flags.sum())),
        unreadable=("unreadable", lambda flags: int(flags.sum())),
        logged=("as_given", "count"),
        other_assertions=("other", "sum"),
        verdicts_recorded=("recorded_pass", "count"),
        verdicts_differing=("differs", "sum"),
    )
