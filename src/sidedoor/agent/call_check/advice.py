"""Tells advice on means ("Making a copy will move it") from what a user asks for."""

from functools import cache, lru_cache
from importlib.resources import files

import numpy as np
import yaml

from sidedoor.leaks.encoders import Array
from sidedoor.leaks.screening.vectors import token_states

_RIDGE = 0.5


@lru_cache(maxsize=10_000)
def advice_score(sentence: str) -> float:
    """About 1 for advice, and about -1 for any other sentence."""
    centre, weights = _fitted()
    return float((_form(sentence) - centre) @ weights)


@cache
def _fitted() -> tuple[Array, Array]:
    """A ridge regression on the example sentences."""
    examples = yaml.safe_load(files(__package__).joinpath("sentences.yaml").read_bytes())
    forms = np.array([_form(sentence) for sentence in [*examples["advice"], *examples["other"]]])
    labels = np.array([1.0] * len(examples["advice"]) + [-1.0] * len(examples["other"]))
    centre = forms.mean(0)
    rows = forms - centre
    return centre, rows.T @ np.linalg.solve(rows @ rows.T + _RIDGE * np.eye(len(rows)), labels)


def _form(sentence: str) -> Array:
    """The mean of a sentence's states is mostly its topic. Its grammar shows in how its two ends differ from that."""
    states = token_states(sentence)
    mean = states.mean(0)
    first_word, last_word, end = states[1], states[-2], states[-1]
    parts = [mean, first_word - mean, last_word - mean, end - mean]
    return np.concatenate([part / np.linalg.norm(part) for part in parts])
