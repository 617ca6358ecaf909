import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from sidedoor.core.errors import SidedoorError
from sidedoor.local import hardware
from sidedoor.local.sources import Sources
from sidedoor.pipeline import preflight
from sidedoor.pipeline.planning import make_plan

HOLD = """
import os, sys
from sidedoor.pipeline.resources import own_gpus
print("asking", flush=True)
with own_gpus(int(sys.argv[1])):
    print(os.environ["CUDA_VISIBLE_DEVICES"], flush=True)
    sys.stdin.read()
"""


def test_jobs_on_one_host_get_distinct_gpus_and_a_killed_one_gives_them_back(tmp_path):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "4,5,7", "TMPDIR": str(tmp_path)}
    with ExitStack() as started:

        def start(count):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            job = started.enter_context(subprocess.Popen([sys.executable, "-c", HOLD, count], env=environment, **pipes))
            started.callback(job.kill)
            job.stdout.readline()
            return job

        first = start("2")
        assert first.stdout.readline() == "4,5\n"
        assert start("1").stdout.readline() == "7\n"
        waiting = start("2")
        first.kill()
        assert sorted(waiting.stdout.readline().strip().split(",")) == ["4", "5"]


@pytest.mark.parametrize(("visible", "expected"), [("", []), ("-1", []), ("0, GPU-ab,-1,3", ["0", "GPU-ab"])])
def test_visible_gpus_are_read_as_cuda_reads_them(monkeypatch, visible, expected):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert hardware.gpus() == expected


@pytest.fixture(scope="module")
def plan():
    overrides = ["runtime.device=cuda", "runtime.engine=vllm", "resources.training_processes=2", "tools=tavily"]
    overrides.append("resources.disk_gb=1e9")
    return make_plan(["experiment=smoke", *overrides], Sources())


def test_a_training_job_asks_for_a_gpu_and_memory_for_each_process(plan):
    needs = {job.step: (job.needs.gpus, job.needs.memory_gb) for job in plan.jobs}
    assert [needs[step] for step in ("stage2", "evaluate", "score")] == [(2, 24), (1, 8), (0, 4)]


@pytest.mark.parametrize("on_cluster", [False, True])
def test_all_that_is_missing_is_reported_at_once(plan, monkeypatch, on_cluster):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.delenv("TAVILY_API_KEY", raising=False)
    monkeypatch.setattr(hardware, "find_program", lambda name: None)
    with pytest.raises(SidedoorError) as raised:
        preflight.check_machine(plan, plan.by_place, on_cluster)
    for missing in ("resources.disk_gb", "the vllm extra", "$TAVILY_API_KEY"):
        assert str(raised.value).count(missing) == 1
    assert ("needs a GPU" in str(raised.value)) != on_cluster
