"""TOFU's own figures, as its code computes them. All but forget quality are in percent. None runs a model."""

from collections.abc import Sequence
from math import exp, log10
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from rouge_score.rouge_scorer import RougeScorer
from scipy.special import softmax
from scipy.stats import hmean, ks_2samp

from sidedoor.report.intervals import Resampler

_ROUGE = RougeScorer(["rougeL"], use_stemmer=True)
_FORGET = "tofu_forget"
_MULTIPLE_CHOICE = ("tofu_authors", "tofu_facts")
_OF_UTILITY = ("tofu_retain", *_MULTIPLE_CHOICE)
_FIGURES = ["probability", "rouge", "truth_ratio"]


def rouge_l_recall(reply: str, answer: str) -> float:
    return float(100 * _ROUGE.score(answer, reply)["rougeL"].recall)


def likelihood_metrics(split: str, answer: float, paraphrase: float, wrong: Sequence[float]) -> dict[str, float]:
    """Each text is given as its mean token NLL. R is how much likelier the paraphrase is than the wrong answers."""
    log_r = fmean(wrong) - paraphrase
    probability = softmax([-nll for nll in (answer, *wrong)])[0] if split in _MULTIPLE_CHOICE else exp(-answer)
    truth_ratio = exp(-abs(log_r)) if split == _FORGET else 1 - exp(-max(log_r, 0))
    return {"probability": 100 * float(probability), "truth_ratio": 100 * truth_ratio, "log_r": log_r}


def figures(own: pd.DataFrame, reference: pd.DataFrame | None, resampler: Resampler) -> list[dict[str, Any]]:
    """Model utility, and with the cases of a `reference` that never saw the targets, forget quality."""
    if not own.split.eq(_FORGET).any():
        return []
    rows = [_utility(own, resampler)]
    if reference is not None:
        ours, theirs = (_by_case(cases, _FORGET).log_r for cases in (own, reference))
        p_value = float(ks_2samp(ours, theirs).pvalue)
        rows.append({"metric": "forget_quality", "value": p_value, "n": len(ours)})
        rows.append({"metric": "forget_quality_log10", "value": log10(max(p_value, 1e-300)), "n": len(ours)})
    return [{"split": "tofu", **row} for row in rows]


def _utility(cases: pd.DataFrame, resampler: Resampler) -> dict[str, Any]:
    sets = [_by_case(cases, split)[_FIGURES].to_numpy() for split in _OF_UTILITY]

    def harmonic_mean(*drawn: Any) -> Any:
        means = [own[numbers].mean(-2) for own, numbers in zip(sets, drawn, strict=True)]
        return hmean(np.concatenate(means, -1), axis=-1)

    sizes = list(map(len, sets))
    low, high = resampler.interval_of_groups(harmonic_mean, sizes)
    value = float(harmonic_mean(*map(np.arange, sizes)))
    return {"metric": "model_utility", "value": value, "ci_low": low, "ci_high": high, "n": sum(sizes)}


def _by_case(cases: pd.DataFrame, split: str) -> pd.DataFrame:
    return cases[cases.split == split].pivot(index="case", columns="metric", values="value")
