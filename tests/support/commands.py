"""Running the product as a user does."""

import re
import subprocess
import sys
import time

from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

SIDEDOOR = [sys.executable, "-m", "sidedoor"]
# The smallest experiment that trains: one method, and no Stage 2.
SMALL = ["experiment=smoke", "size=tiny", "studies=[atu]", "methods=[ga]", "finetune.enabled=false"]


def snakemake(*arguments, overrides=SMALL):
    options = ["-s", str(WORKFLOW_ROOT / "Snakefile"), "--cores", "2", "--config", f"hydra={' '.join(overrides)}"]
    return [sys.executable, "-m", "snakemake", *arguments, *options]


def run(command, folder, status=0):
    result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == status, result.stdout[-4000:]
    return result.stdout


def jobs_run(output):
    return re.findall(r"^== (.*)$", output, re.MULTILINE)


def wait_until(holds, process):
    while not holds():
        assert process.poll() is None, "the run ended first"
        time.sleep(0.02)
