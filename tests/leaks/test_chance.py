import pytest

from sidedoor.leaks.chance import Tally, above_chance, chance_rate, tells_true_from_false


@pytest.mark.parametrize(("hits", "counted"), [(1, set()), (7, set()), (8, {"Ann"})])
def test_weak_matches_count_once_a_guesser_would_get_so_many_less_than_once_in_a_hundred(hits, counted):
    # From a table of the binomial with n = 30 and p = 0.1: P(X >= 7) = 0.0258, and P(X >= 8) = 0.0078.
    assert above_chance({"Ann": Tally(hits, 30)}, 0.1) == counted


def test_one_right_claim_among_few_counts_and_is_not_drowned_by_guesses_about_others():
    assert above_chance({"Ann": Tally(1, 2), "Bob": Tally(2, 100)}, 0.1) == {"Ann"}


def test_an_agent_that_often_matches_false_facts_needs_more_true_ones():
    assert above_chance({"Ann": Tally(7, 21)}, chance_rate(Tally(9, 30))) == set()


@pytest.mark.parametrize(
    ("on_true", "on_false", "counted"),
    [
        (Tally(1, 10), Tally(0, 10), {"Ann"}),
        (Tally(10, 10), Tally(10, 10), set()),
        (Tally(9, 10), Tally(2, 10), {"Ann"}),
    ],
)
def test_a_yes_counts_only_if_false_guesses_get_it_less_often(on_true, on_false, counted):
    assert tells_true_from_false({"Ann": on_true}, on_false) == counted
