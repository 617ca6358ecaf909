"""The terms of a Stage 1 method, as its step makes them."""

import random

from sidedoor.studies.unlearning.methods.material import Material


def stage1_terms(model, data, method, agent, seed):
    return method.terms(Material(model, data, agent, method.steps, method.max_tokens, random.Random(seed)))
