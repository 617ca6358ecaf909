"""The terms of a Stage 1 method, as its step makes them."""

import random
from dataclasses import replace

from sidedoor.studies.unlearning.methods.material import Material


def stage1_terms(model, data, method, agent, seed):
    """With no agent, no calls are held."""
    method = method if agent else replace(method, held_calls=0)
    material = Material(model, data, agent, method.steps, method.max_tokens, random.Random(seed), method.spare_names)
    return method.terms(material)
