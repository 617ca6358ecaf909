"""The settings of both studies as one object, for code that calls their parts directly."""

from collections.abc import Sequence

from sidedoor.core.settings import sections
from sidedoor.pipeline.config.composing import compose
from sidedoor.studies.compliance.settings import AccSettings
from sidedoor.studies.unlearning.settings import UnlearningSettings


class Config(UnlearningSettings):
    acc: AccSettings


def load_config(overrides: Sequence[str]) -> Config:
    return sections(Config, compose(overrides))
