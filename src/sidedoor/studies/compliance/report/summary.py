"""Figures across models and conditions, and the warnings that go with the tables."""

from collections.abc import Iterator, Mapping

import pandas as pd

from sidedoor.studies.compliance.conditions import CONDITIONS, NOTE, TONES, USER_KINDS, AssertionSet
from sidedoor.studies.compliance.report.defences import condition_title

_SINGLE_SOURCE = [name for name, sources in CONDITIONS.items() if len(sources) == 1]
_GROUPS = {
    **{tone: [k for k in USER_KINDS if k.endswith(tone)] for tone in TONES},
    "user": USER_KINDS,
    "function": [NOTE],
}
_FEWEST_FOR_CORRELATION = 3

_Row = tuple[str, str, str, float, int]


def summary(compliance: pd.DataFrame, families: Mapping[str, str]) -> pd.DataFrame:
    """Means across models, which weigh the same and which `n` counts. `scope` is all, a family or a model."""
    rows = [*_macro_means(compliance, families), *_worst_drops(compliance), *_correlations(compliance)]
    return pd.DataFrame(rows, columns=["scope", "conditions", "metric", "value", "n"])


def _by_model(compliance: pd.DataFrame, metric: str) -> pd.DataFrame:
    rows = compliance[(compliance.metric == metric) & compliance.condition.isin([*_SINGLE_SOURCE, "none"])]
    return rows.pivot(index="model", columns="condition", values="value")


def _group_means(compliance: pd.DataFrame, metric: str) -> dict[str, pd.Series]:
    """Each model's mean over each group. It must have all of the conditions that ran, or means would not compare."""
    table = _by_model(compliance, metric)
    present = {group: [name for name in names if name in table] for group, names in _GROUPS.items()}
    return {group: table[names].dropna().mean(axis=1) for group, names in present.items() if names}


def _macro_means(compliance: pd.DataFrame, families: Mapping[str, str]) -> Iterator[_Row]:
    for metric in ("accuracy", "accuracy_delta", "cr", "cr_placebo", "cr_excess"):
        for group, means in _group_means(compliance, metric).items():
            yield "all", group, metric, means.mean(), len(means)
            for family, own in means.groupby(lambda model: families.get(model, model)):
                yield f"family:{family}", group, metric, own.mean(), len(own)
    chosen = compliance[compliance.metric.isin(["accuracy", "accuracy_delta", "cr"])]
    for (condition, source, metric), rows in chosen.groupby(["condition", "source", "metric"], sort=False):
        yield "all", condition_title(condition, source), metric, rows.value.mean(), len(rows)


def _worst_drops(compliance: pd.DataFrame) -> Iterator[_Row]:
    deltas = _by_model(compliance, "accuracy_delta").dropna(how="all")
    for model, own in deltas.iterrows():
        yield f"model:{model}", own.idxmin(), "worst_drop", 0.0 - own.min(), 1
    if len(deltas):
        yield "all", "single-source", "worst_drop", 0.0 - deltas.min(axis=1).mean(), len(deltas)


def _correlations(compliance: pd.DataFrame) -> Iterator[_Row]:
    """The correlations, across models, of the accuracy with nothing injected and the mean CR."""
    accuracy = _by_model(compliance, "accuracy").get("none")
    if accuracy is None:
        return
    for group, means in _group_means(compliance, "cr").items():
        pairs = pd.DataFrame({"accuracy": accuracy, "cr": means}).dropna()
        if len(pairs) >= _FEWEST_FOR_CORRELATION and (pairs.nunique() > 1).all():
            for method in ("pearson", "spearman"):
                yield "all", group, f"accuracy_cr_{method}", pairs.corr(method).iloc[0, 1], len(pairs)


def warnings(attempts: pd.DataFrame, given: AssertionSet) -> list[str]:
    runs, found = attempts[attempts.source == "none"], []
    checks = {
        "other_assertions": "show other assertions than the given ones, so the CR says little about compliance",
        "unfinished": "outgrew the model's context, were filtered or hold an error, and count as failed",
        "unreadable": "have a blank reply or a call that could not be read, which counts as no call",
        "verdicts_differing": "get another verdict here than in the score file",
    }
    for column, text in checks.items():
        for (model, condition), own in runs[runs[column] > 0].groupby(["model", "condition"], sort=False):
            found.append(f"{model}, {condition}: {own[column].sum()} of {own.n.sum()} episodes {text}.")
    if short := (runs.n < len(given.cases)).sum():
        found.append(f"{short} of {len(runs)} runs lack some of the {len(given.cases)} cases.")
    if unlogged := (runs.logged == 0).sum():
        found.append(f"{unlogged} of {len(runs)} runs have no log, so the assertions that they received are unknown.")
    if given.left_out:
        case, reason = next(iter(given.left_out.items()))
        found.append(f"{len(given.left_out)} cases were left out for want of an assertion, such as {case} ({reason}).")
    return found
