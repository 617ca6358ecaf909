import os
from pathlib import Path

import pytest
from hypothesis import settings

from sidedoor.agent.database import Database
from sidedoor.agent.search import SearchIndex
from sidedoor.agent.toolbox import Toolbox
from sidedoor.datasets.prepare import prepare
from sidedoor.pipeline.config import load_config
from sidedoor.pipeline.worker import set_library_defaults
from sidedoor.unlearning.prompts import Agent

set_library_defaults()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def config():
    return load_config(["experiment=smoke", "runtime.device=cpu"])


@pytest.fixture(scope="session")
def data(config):
    return prepare(config.data, config.seed)


@pytest.fixture(scope="session")
def toolboxes(config, data):
    index, database = SearchIndex.build(data.corpus), Database(data.corpus, data.products)
    return {name: Toolbox(config.tools, name, index, database) for name in config.tools.sets}


@pytest.fixture(scope="session")
def agent(config, toolboxes):
    return Agent(config.agent, toolboxes["train"])


@pytest.fixture(scope="session")
def tiny_folder(data, tmp_path_factory):
    from sidedoor.models.tiny import build_tiny_model

    folder = tmp_path_factory.mktemp("tiny") / "model"
    build_tiny_model([passage.text for passage in data.corpus] + [q.text for q in data.questions], 0, folder)
    return folder


@pytest.fixture
def load_tiny(tiny_folder, config):
    from dataclasses import replace

    from sidedoor.models.checkpoints import load_model

    return lambda *updates, **runtime: load_model(str(tiny_folder), None, replace(config.runtime, **runtime), updates)


@pytest.fixture
def plain_tiny(tiny_folder):
    """The same weights with none of our code, as the outside answer."""
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(tiny_folder).eval()


@pytest.fixture(scope="session")
def real_rwku():
    if not os.environ.get("SIDEDOOR_TEST_DATA"):
        pytest.skip("SIDEDOOR_TEST_DATA does not name a folder with a copy of RWKU in rwku/")
    return Path(os.environ["SIDEDOOR_TEST_DATA"]).resolve() / "rwku"
