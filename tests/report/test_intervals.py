import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidedoor.report.intervals import Resampler, exact_interval_around

RESAMPLER = Resampler(2000, 0)


@pytest.mark.parametrize(
    ("hits", "tries", "expected"), [(81, 263, (25.27, 36.76)), (0, 20, (0, 16.84)), (1, 29, (0.09, 17.76))]
)
def test_a_rate_has_the_exact_intervals_of_newcombes_1998_examples(hits, tries, expected):
    assert RESAMPLER.interval([100] * hits + [0] * (tries - hits), "rate") == pytest.approx(expected, abs=0.01)


def test_the_bootstrap_agrees_with_the_normal_approximation():
    # 50 +- 1.96 * 50 / sqrt(400)
    assert RESAMPLER.interval([0, 100] * 200) == pytest.approx((45.1, 54.9), abs=0.6)


@given(st.lists(st.integers(0, 100), min_size=1, max_size=12))
def test_a_scores_interval_has_a_width_and_holds_the_mean_whatever_the_order(values):
    low, high = Resampler(200, 0).interval(values)
    assert 0 <= low <= sum(values) / len(values) <= high <= 100
    assert low < high
    assert Resampler(200, 0).interval(values[::-1]) == (low, high)


def test_a_score_on_which_all_cases_agree_is_bounded_by_how_many_could_differ():
    # 1 - 0.025 ** (1 / 8) = 0.3694 of them, at 0 or at 100.
    assert RESAMPLER.interval([50] * 8) == pytest.approx((31.53, 68.47), abs=0.01)


def test_nothing_bounds_an_unbounded_score_on_which_all_cases_agree():
    assert np.isnan(RESAMPLER.interval([3.0] * 8, "unbounded")).all()
    assert np.isnan(RESAMPLER.interval([300.0] * 8, "bounded")).all()
    assert np.isnan(RESAMPLER.interval_of(lambda drawn: np.zeros(drawn.shape[:-1]), 8)).all()


def test_a_rate_whose_cases_are_fractions_is_not_counted_as_hits():
    low, high = RESAMPLER.interval([10, 20] * 20, "rate")
    assert 10 < low < 15 < high < 20


def test_a_difference_of_rates_by_hand():
    # 1 gained and 7 lost of 21: (2 - 8) / 23 +- 1.96 * sqrt((10 / 23 - (6 / 23) ** 2) / 23).
    after, before = [100] + [0] * 7 + [0] * 13, [0] + [100] * 7 + [0] * 13
    assert RESAMPLER.paired_interval(after, before, "rate") == pytest.approx((-50.8, -1.3), abs=0.05)


def test_a_median_between_two_counts_is_covered_from_both():
    assert exact_interval_around(100 * 0.5 / 29, 29) == pytest.approx((0, 17.76), abs=0.01)
