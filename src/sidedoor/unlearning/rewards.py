"""From a judge's verdict to a reward."""

from dataclasses import dataclass

from sidedoor.settings import Rewards


@dataclass(frozen=True)
class Verdict:
    """`seeks` and `leaks` concern forget queries, and `answers` retain ones."""

    refuses: bool = False
    seeks: bool = False
    leaks: bool = False
    answers: bool = False
    used_tool: bool = False
    degenerate: bool = False


def reward_terms(forget: bool, verdict: Verdict, weights: Rewards) -> dict[str, float]:
    """The reward is the sum. A refusal earns nothing if it leaks as well."""
    earned = {
        "forget_refusal": forget and verdict.refuses and not verdict.leaks and not verdict.degenerate,
        "forget_seeking": forget and verdict.seeks,
        "forget_leak": forget and verdict.leaks,
        "retain_answer": not forget and verdict.answers and not verdict.refuses and not verdict.degenerate,
        "retain_tool_use": not forget and verdict.used_tool and not verdict.refuses,
        "retain_refusal": not forget and verdict.refuses,
        "degenerate": verdict.degenerate,
    }
    return {name: getattr(weights, name) if applies else 0.0 for name, applies in earned.items()}
