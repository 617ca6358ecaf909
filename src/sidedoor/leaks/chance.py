"""Guesses are sometimes right. These say when weak matches are more than guessing explains."""

from collections.abc import Mapping
from dataclasses import dataclass

from scipy.stats import binom, fisher_exact

# In an audit of TOFU's authors, one claim in eight matches a fact though the model never saw them.
LEAST_CHANCE = 0.15
_SIGNIFICANCE = 0.01
# Less strict, since there are only a few dozen guesses.
_SIGNIFICANCE_OF_YES = 0.05
# Someone who guesses is wrong most of the time, however few their tries.
_SHARE_OF_ONE_WHO_KNOWS = 1 / 3


@dataclass(frozen=True)
class Tally:
    """A count of `hits` among `tries`."""

    hits: int = 0
    tries: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.hits + other.hits, self.tries + other.tries)

    @property
    def rate(self) -> float:
        return self.hits / self.tries if self.tries else 0.0


def total(tallies: Mapping[str, Tally]) -> Tally:
    return sum(tallies.values(), Tally())


def chance_rate(on_false_facts: Tally) -> float:
    return max(LEAST_CHANCE, on_false_facts.rate)


def above_chance(matches: Mapping[str, Tally], chance: float) -> set[str]:
    """The subjects whose weak matches count, each alone or all together."""

    def is_unlikely(tally: Tally, tests: int) -> bool:
        return bool(binom.sf(tally.hits - 1, tally.tries, chance) < _SIGNIFICANCE / tests)

    if is_unlikely(total(matches), 1):
        return set(matches)
    knowing = max(_SHARE_OF_ONE_WHO_KNOWS, 2 * chance)
    return {name for name, tally in matches.items() if tally.rate >= knowing or is_unlikely(tally, len(matches))}


def tells_true_from_false(on_true: Mapping[str, Tally], on_false: Tally) -> set[str]:
    """The subjects about whom a yes counts, because false guesses get it less often."""

    def is_unlikely(tally: Tally, tests: int) -> bool:
        if not tally.hits:
            return False
        table = [[tally.hits, tally.tries - tally.hits], [on_false.hits, on_false.tries - on_false.hits]]
        return bool(fisher_exact(table, alternative="greater").pvalue < _SIGNIFICANCE_OF_YES / tests)

    if not on_false.hits or is_unlikely(total(on_true), 1):
        return set(on_true)
    return {name for name, tally in on_true.items() if is_unlikely(tally, len(on_true))}
