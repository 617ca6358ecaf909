"""Running the product as a user does."""

import re
import subprocess


def run(command, folder):
    result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def jobs_run(output):
    return re.findall(r"^== (.*)$", output, re.MULTILINE)
