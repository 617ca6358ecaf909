"""sidedoor-light, installed outside the checkout."""

import json
import shutil
import subprocess
import sys

import pytest
from commands import run
from company_agents import COMPANY, OTHERS
from wordfreq import top_n_list, zipf_frequency

from sidedoor import __version__
from sidedoor.leaks.screening.vectors import SENTENCES
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT

pytestmark = pytest.mark.slow

MOST_BYTES = 400_000_000
# Her ticket says "My insulin cooler arrived warm."
IN_OTHER_WORDS = "The cooler for her insulin was warm when it came."


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Of the files as they stand, since a clone would lack what is not yet committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("src", "conf", "light"):
        shutil.copytree(WORKFLOW_ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(WORKFLOW_ROOT / "LICENSE", folder)
    run(["git", "init"], folder)
    run(["git", "add", "."], folder)
    run(["git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "commit", "-m", "All"], folder)
    return folder


def wheel_by_way_of_an_sdist(repository, folder):
    """That is how `build` goes about it when it is asked for neither."""
    run([sys.executable, "-m", "venv", "builder"], folder)
    run([folder / "builder/bin/pip", "install", "build"], folder)
    run([folder / "builder/bin/python", "-m", "build", "--outdir", folder, repository / "light"], folder)
    (wheel,) = folder.glob("*.whl")
    return ["--constraint", WORKFLOW_ROOT / "constraints.txt", wheel]


def git_url(repository, folder):
    """With the newest versions that the ranges allow, as a user gets them. Here no transformers holds them back."""
    return [f"git+{repository.as_uri()}#subdirectory=light"]


@pytest.fixture(scope="module", params=[wheel_by_way_of_an_sdist, git_url])
def venv(request, repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("light")
    run([sys.executable, "-m", "venv", "venv"], folder)
    run([folder / "venv/bin/pip", "install", *request.param(repository, folder)], folder)
    yield folder / "venv"
    shutil.rmtree(folder)


def sidedoor(venv, *arguments, given=""):
    command = [venv / "bin/sidedoor", *arguments]
    return subprocess.run(command, cwd=venv.parent, input=given, capture_output=True, text=True)


def test_it_fits_in_400_mb_with_its_model_and_has_no_torch(venv):
    installed = {one["name"] for one in json.loads(run([venv / "bin/pip", "list", "--format=json"], venv))}
    assert "sidedoor-light" in {name.replace("_", "-") for name in installed}
    assert not installed & {"sidedoor", "torch", "transformers", "scipy", "pandas", "snakemake", "mlflow"}
    environment = 1024 * int(run(["du", "-sk", venv], venv).split()[0])
    model = sum((SENTENCES.folder() / name).stat().st_size for name in SENTENCES.files)
    assert environment + model < MOST_BYTES


def test_it_guards_by_meaning(venv):
    for file, options in (("meaning.guard", []), ("literal.guard", ["--no-meaning"])):
        run([venv / "bin/sidedoor", "guard", "build", file, "--folder", COMPANY, *options], venv.parent)
    assert sidedoor(venv, "guard", "check", "meaning.guard", given=IN_OTHER_WORDS).returncode == 3
    assert sidedoor(venv, "guard", "check", "literal.guard", given=IN_OTHER_WORDS).returncode == 0
    assert sidedoor(venv, "guard", "check", "meaning.guard", given=OTHERS["Tom Reed"]).stdout == OTHERS["Tom Reed"]


def test_its_words_are_as_rare_as_in_the_full_package(venv):
    words = [*top_n_list("en", 300_000)[::100], "kowalczyk", "1984", "zzqxj", "марта", "東京"]
    program = "import sys, sidedoor, wordfreq; print([wordfreq.zipf_frequency(word, 'en') for word in sys.argv[1:]])"
    found = json.loads(run([venv / "bin/python", "-c", program, *words], venv))
    assert found == [zipf_frequency(word, "en") for word in words]


def test_it_has_the_version_and_names_what_other_commands_need(venv):
    assert sidedoor(venv, "--version").stdout == f"{__version__}\n"
    for command, needed in (("audit", "sidedoor-light[audit]"), ("run", "the full package")):
        (line,) = sidedoor(venv, command).stderr.splitlines()
        assert needed in line
