import pytest

from sidedoor.core.errors import SidedoorError
from sidedoor.local import hardware, sources
from sidedoor.local.shapes import Shape, known_shape
from sidedoor.pipeline.planning import make_plan
from sidedoor.pipeline.preflight import check_memory

ONE_CELL = ["experiment=paper_rwku", "model=qwen3_8b", "setting=batch", "warmup.enabled=true", "methods=[npo]"]


@pytest.mark.parametrize(
    ("name", "billions"),
    [
        ("Qwen/Qwen3-4B", 4.02),
        ("Qwen/Qwen3-8B", 8.19),
        ("Qwen/Qwen3-14B", 14.8),
        ("Qwen/Qwen3-32B", 32.8),
        ("Qwen/Qwen2.5-7B-Instruct", 7.61),
        ("Salesforce/xLAM-2-3b-fc-r", 3.09),
        ("Salesforce/xLAM-2-32b-fc-r", 32.8),
        ("watt-ai/watt-tool-8B", 8.03),
        ("watt-ai/watt-tool-70B", 70.6),
    ],
)
def test_the_papers_models_have_their_published_sizes(name, billions):
    assert known_shape(name).parameters / 1e9 == pytest.approx(billions, rel=0.003)


def test_a_config_gives_the_weights_that_transformers_builds(plain_tiny):
    assert Shape.of(plain_tiny.config.to_dict()).parameters == pytest.approx(plain_tiny.num_parameters(), rel=0.01)


@pytest.fixture
def check(monkeypatch, tmp_path):
    """As on a submit host, with no hub and no GPU."""

    def unreachable(name, *_):
        raise sources.UnreachableError(name)

    monkeypatch.setattr(sources, "small_files", unreachable)
    monkeypatch.setattr("sidedoor.studies.unlearning.benchmarks.hub._commit", unreachable)
    monkeypatch.setattr(hardware, "gpu_gb", lambda: None)

    def checked(*overrides):
        plan = make_plan([*overrides, f"results_dir='{tmp_path}'"], sources.Sources(defer=True))
        check_memory(plan, list(plan.by_place), on_cluster=False, is_dry=True)

    return checked


def test_a_dry_run_lists_each_job_and_refuses_one_that_cannot_fit(check, capsys):
    check(*ONE_CELL, "runtime.engine=vllm")
    assert "stage2 npo: " in capsys.readouterr().err
    # The policy and the judge alone are 16 and 15 GB.
    with pytest.raises(SidedoorError, match=r"needs about \d+ GB of a GPU, which has 24"):
        check(*ONE_CELL, "resources.gpu_gb=24")
    with pytest.raises(SidedoorError, match="vLLM needs about"):
        check("experiment=paper_acc", "acc.models=[watt-ai/watt-tool-70B]", "acc.known.watt_70b.gpus=1")


def test_a_context_that_is_shorter_than_an_episode_is_refused_before_vllm_starts(check):
    with pytest.raises(SidedoorError, match="--max-model-len=4k, and an episode can take"):
        check(*ONE_CELL, "runtime.engine=vllm", "runtime.vllm.arguments=[--max-model-len,4k]")
