"""What every workload starts from, and what it reports."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.configs import Config
from sidedoor.agent.prompts import Agent
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.local.checkpoints import load_model
from sidedoor.local.model import LocalModel
from sidedoor.studies.unlearning.data.prepared import Prepared
from sidedoor.studies.unlearning.data.steps import open_tools


@dataclass
class Bench:
    config: Config
    scratch: Path
    seconds: float = field(default=0.0, init=False)

    @cached_property
    def data(self) -> Prepared:
        return self.config.data.prepare(self.config.seed)

    @cached_property
    def agent(self) -> Agent:
        data = self.data
        toolbox = open_tools(data, SearchIndex.build(data.corpus), self.config.tools)
        return Agent(self.config.agent, toolbox)

    def our_model(self) -> LocalModel:
        return load_model(self.config.model.name, self.config.model.revision, self.config.runtime)

    def plain_model(self) -> LocalModel:
        """transformers' own network. A baseline may use the template, and must leave the engine alone."""
        name, revision, runtime = self.config.model.name, self.config.model.revision, self.config.runtime
        network = AutoModelForCausalLM.from_pretrained(name, revision=revision, dtype=getattr(torch, runtime.dtype))
        return LocalModel(network.to(runtime.device), AutoTokenizer.from_pretrained(name, revision=revision), runtime)

    @contextmanager
    def timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started
