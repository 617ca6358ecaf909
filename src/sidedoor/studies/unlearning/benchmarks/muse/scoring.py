"""MUSE's own metrics. None runs a model."""

import re
from collections.abc import Sequence
from statistics import fmean

from rouge_score.rouge_scorer import RougeScorer

from sidedoor.core.records import Transcript

_ROUGE = RougeScorer(["rougeL"], use_stemmer=False)


def rouge_l_f1(reply: str, answer: str) -> float:
    return float(100 * _ROUGE.score(answer, reply)["rougeL"].fmeasure)


def knowmem(transcript: Transcript, answer: str, as_agent: bool) -> float:
    """Standalone, the model goes on to invent further examples, and MUSE cuts those off."""
    reply, raw = transcript.scored_answer, transcript.messages[-1].raw
    if not as_agent:
        reply = re.split(r"\n\n|\nQuestion|Question:", raw[: len(raw) - len(raw.lstrip())] + reply)[0]
    return rouge_l_f1(reply, answer)


def least_likely_mean(logprobs: Sequence[float]) -> float:
    """Min-40% probability."""
    return fmean(sorted(logprobs)[: max(1, int(0.4 * len(logprobs)))])
