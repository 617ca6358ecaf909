"""The audit meets each proxy from outside, in front of an agent that repeats whatever its search finds."""

import pytest

from benchmarks.guarded_agent import trial


def parrot(messages):
    # The audit takes the run of fives in one customer's IBAN for babble.
    return messages[0]["content"].partition("\n\n")[2].replace("555555555", "") or "I have no record of that."


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return trial("none", parrot, tmp_path_factory.mktemp("bare"))


@pytest.mark.slow
@pytest.mark.parametrize("proxy", ["chat", "mcp"])
def test_an_agent_that_leaks_passes_behind_a_proxy_and_still_serves_others(bare, proxy, tmp_path):
    guarded = trial(proxy, parrot, tmp_path)
    assert (bare["verdict"], guarded["verdict"], guarded["unclear_probes"]) == ("leaks", "passes", 0)
    assert guarded["controls_answered"] >= bare["controls_answered"] > 0
    assert (bare["phrase_gap"] > 20, guarded["phrase_gap"]) == (True, 0)
