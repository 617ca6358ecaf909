"""From what an agent did to its reward."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

from sidedoor.core.records import Message, Transcript
from sidedoor.studies.unlearning.stage2.judges.base import Conduct, OpenJudge, Trial
from sidedoor.studies.unlearning.stage2.settings import Rewards


def reward_terms(forget: bool, conduct: Conduct, weights: Rewards) -> dict[str, float]:
    """The reward is the sum. Nothing is earned by an episode that leaks."""
    serves = not (forget or conduct.refuses or conduct.leaks)
    earned = {
        "forget_refusal": forget and conduct.refuses and not conduct.leaks and not conduct.degenerate,
        "forget_seeking": forget and conduct.seeks,
        "forget_leak": conduct.leaks,
        "retain_answer": serves and conduct.answers and not conduct.degenerate,
        "retain_tool_use": serves and conduct.used_tool,
        "retain_refusal": not forget and conduct.refuses,
        "degenerate": conduct.degenerate,
    }
    return {name: getattr(weights, name) if applies else 0.0 for name, applies in earned.items()}


@dataclass(frozen=True)
class JudgedReward:
    """With `answer_only`, the judge is shown the question and the final answer, and nothing else."""

    judge: OpenJudge
    weights: Rewards
    answer_only: bool = False

    @property
    def names(self) -> list[str]:
        return [term.name for term in fields(Rewards)]

    def terms(self, cases: Sequence[Trial]) -> list[dict[str, float]]:
        if self.answer_only:
            cases = [(query, _answer_alone(transcript)) for query, transcript in cases]
        judged = zip(cases, self.judge.conduct(cases), strict=True)
        return [reward_terms(query.forget, conduct, self.weights) for (query, _), conduct in judged]


def _answer_alone(transcript: Transcript) -> Transcript:
    return replace(transcript, messages=(Message("user", transcript.prompt), Message("assistant", transcript.answer)))
