import os
import re
import shutil
import sysconfig

import pandas as pd
import pytest
from commands import run

from sidedoor.pipeline.config import WORKFLOW_ROOT


@pytest.mark.slow
def test_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    for folder in ("src", "conf", "workflow", "profiles"):
        shutil.copytree(WORKFLOW_ROOT / folder, tmp_path / folder)
    shutil.copy(WORKFLOW_ROOT / "Snakefile", tmp_path)
    names = {"diff": "method.diff", "sh": "commands.sh"}
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", (WORKFLOW_ROOT / "docs/extending.md").read_text(), re.DOTALL):
        (tmp_path / (names.get(kind) or block.split()[1])).write_text(block)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    assert "The MCP server offers workplace." in run(["sh", "-e", "commands.sh"], tmp_path)
    rows = pd.read_csv(tmp_path / "results/rwku_cpu/tables/unlearning.csv")
    assert len(rows.query("model == 'my-model' and method == 'mean' and toolset == 'mcp' and split == 'forget'"))
