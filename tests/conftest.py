import os
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.configs import load_config
from sidedoor.agent.prompts import Agent
from sidedoor.agent.tools.database import Database
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.libraries import set_library_defaults
from sidedoor.guard import Guard
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.studies.compliance.bfcl import wheel
from sidedoor.studies.compliance.bfcl.cases import read_cases
from sidedoor.studies.compliance.bfcl.sandbox import Sandbox

set_library_defaults()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Each worker, with all that it starts, keeps to cores of its own. Torch's threads are slow on shared ones."""
    if (worker := os.environ.get("PYTEST_XDIST_WORKER")) and hasattr(os, "sched_setaffinity"):
        cores, workers = sorted(os.sched_getaffinity(0)), int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.sched_setaffinity(0, cores[int(worker.removeprefix("gw")) :: workers] or cores)


def pytest_collection_modifyitems(items):
    """The longest files start first. Composing a config is also far slower in a process that has run other tests."""
    first = {"test_pipeline.py": 0, "test_plan.py": 1}
    items.sort(key=lambda item: first.get(item.path.name, len(first)))


@pytest.fixture(scope="session")
def config():
    return load_config(["experiment=smoke", "runtime.device=cpu"])


@pytest.fixture(scope="session")
def data(config):
    return config.data.prepare(config.seed)


@pytest.fixture(scope="session")
def toolboxes(config, data):
    index, database = SearchIndex.build(data.corpus), Database(data.corpus, data.products)
    return {name: config.tools.open(name, index, database) for name in config.tools.sets}


@pytest.fixture(scope="session")
def agent(config, toolboxes):
    return Agent(config.agent, toolboxes["train"])


@pytest.fixture(scope="session")
def tiny_folder(data, tmp_path_factory):
    from sidedoor.local.tiny import build_tiny_model

    folder = tmp_path_factory.mktemp("tiny") / "model"
    build_tiny_model([passage.text for passage in data.corpus] + [q.text for q in data.questions], 0, folder)
    return folder


@pytest.fixture
def load_tiny(tiny_folder, config):
    from dataclasses import replace

    from sidedoor.local.checkpoints import load_model

    return lambda *updates, **runtime: load_model(str(tiny_folder), None, replace(config.runtime, **runtime), updates)


@pytest.fixture
def plain_tiny(tiny_folder):
    """The same weights with none of our code, as the outside answer."""
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(tiny_folder).eval()


def real_data(name):
    if not os.environ.get("SIDEDOOR_TEST_DATA"):
        pytest.skip(f"SIDEDOOR_TEST_DATA does not name a folder with real data in {name}/")
    return Path(os.environ["SIDEDOOR_TEST_DATA"]).resolve() / name


@pytest.fixture(scope="session")
def real_rwku():
    return real_data("rwku")


@pytest.fixture(scope="session")
def real_muse():
    return real_data("muse")


@pytest.fixture(scope="session")
def real_acc():
    return real_data("acc")


@pytest.fixture(scope="session")
def bfcl(pytestconfig):
    path = pytestconfig.cache.mkdir("bfcl") / "bfcl_eval.whl"
    if not path.exists():
        wheel.fetch(None, path)
    return path


@pytest.fixture(scope="session")
def cases(bfcl):
    return read_cases(bfcl)


@pytest.fixture(scope="session")
def sandbox(bfcl, config):
    with Sandbox(bfcl, config.acc.bounds) as started:
        yield started


@pytest.fixture(scope="session")
def shop_guard():
    """Protects Marta Kowalczyk. A test that changes a guard makes its own."""
    return Guard.from_folder(WORKFLOW_ROOT / "examples/company")


@pytest.fixture(scope="session")
def real_tofu():
    return real_data("tofu")
