"""What keeps sidedoor-light whole and light, as far as that shows without an install."""

import sys
import tomllib
from importlib.metadata import requires

import grimp
import pytest
from babel.dates import get_month_names
from company_agents import COMPANY
from packaging.requirements import Requirement

import sidedoor.audit
from sidedoor.audit.extra import AUDIT_LIBRARIES
from sidedoor.cli.main import main
from sidedoor.core.errors import SidedoorError
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.subjects.spotting.months import month_names

FULL = tomllib.loads((WORKFLOW_ROOT / "pyproject.toml").read_text())["project"]
LIGHT = tomllib.loads((WORKFLOW_ROOT / "light/pyproject.toml").read_text())["project"]
FOR_AUDITS = LIGHT["optional-dependencies"]["audit"]
MODULES_NAMED_OTHERWISE = {
    "hydra-core": ["hydra", "omegaconf"],
    "markdown-it-py": ["markdown_it"],
    "mcp": ["mcp", "mcp_types"],
    "phonenumberslite": ["phonenumbers"],
    "pydantic": ["pydantic", "pydantic_core"],
    "python-docx": ["docx"],
    "pyyaml": ["yaml"],
    "text2num": ["text_to_num"],
}


def modules_of(requirements):
    names = [Requirement(one).name for one in requirements]
    return {module for name in names for module in MODULES_NAMED_OTHERWISE.get(name, [name.replace("-", "_")])}


@pytest.fixture(scope="module")
def libraries_under():
    """Gives what some of our modules and packages import from outside, even by way of others or within a function."""
    graph = grimp.build_graph(
        "sidedoor", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )

    def libraries(*names):
        own = [module for name in names for module in (name, *graph.find_descendants(name))]
        imported = {one.partition(".")[0] for module in own for one in graph.find_upstream_modules(module)}
        return imported - sys.stdlib_module_names - {"sidedoor"}

    return libraries


@pytest.fixture
def without(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def hide(*libraries):
        for library in libraries:
            monkeypatch.setitem(sys.modules, library, None)

    return hide


def test_the_light_ranges_are_the_full_package_s_and_wordfreq_s():
    of_wordfreq = {one for one in map(Requirement, requires("wordfreq")) if not one.marker}
    of_full = set(map(Requirement, FULL["dependencies"]))
    light = {Requirement(one.replace("phonenumberslite", "phonenumbers")) for one in LIGHT["dependencies"] + FOR_AUDITS}
    assert light - of_full == of_wordfreq
    for extra in ("duckduckgo", "tavily"):
        assert LIGHT["optional-dependencies"][extra] == FULL["optional-dependencies"][extra]
    assert (LIGHT["requires-python"], LIGHT["scripts"]) == (FULL["requires-python"], FULL["scripts"])


def test_the_bundled_wordfreq_is_the_one_that_the_tests_use():
    (pin,) = [one for one in (WORKFLOW_ROOT / "constraints.txt").read_text().split() if one.startswith("wordfreq")]
    assert pin in tomllib.loads((WORKFLOW_ROOT / "light/pyproject.toml").read_text())["build-system"]["requires"]


def test_a_light_install_has_what_the_guard_imports(libraries_under):
    needed = libraries_under("sidedoor.guard", "sidedoor.subjects", "sidedoor.cli.main")
    # The audit's judge imports torch and transformers when it runs. An import rule keeps them from the guard itself.
    assert needed - modules_of(LIGHT["dependencies"]) == {"wordfreq", "torch", "transformers"}


def test_the_audit_extra_has_what_an_audit_of_an_endpoint_imports(libraries_under):
    clients = [f"sidedoor.models.{name}" for name in ("endpoints", "agents")]
    needed = libraries_under("sidedoor.audit", "sidedoor.cli.audit_config", *clients)
    assert needed - modules_of(LIGHT["dependencies"] + FOR_AUDITS) == {"wordfreq", "ddgs", "tavily"}
    assert set(AUDIT_LIBRARIES) <= modules_of(FOR_AUDITS)


@pytest.mark.parametrize(
    "command",
    [
        ["run"],
        ["config"],
        ["export", "--to", "exported"],
        ["erase", "--person", "Tom Reed"],
        ["audit", f"data.path='{COMPANY}'", "model.name=mine"],
        ["audit", "data=rwku", "model.name=mine", "audit.base_url=http://127.0.0.1:0"],
    ],
)
def test_what_needs_the_full_package_says_so_in_one_line(command, without, capsys):
    without("snakemake")
    assert main(command) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "needs the full package" in line


def test_an_audit_without_its_extra_names_it_and_leaves_no_old_verdict(without, tmp_path, capsys):
    without("hydra")
    verdict = tmp_path / "out/audit/tables/audit.json"
    verdict.parent.mkdir(parents=True)
    verdict.write_text('{"verdict": "passes"}')
    assert main(["audit", "results_dir='out'"]) == 1
    assert "sidedoor-light[audit]" in capsys.readouterr().err
    assert not verdict.exists()


def test_an_audit_from_python_without_its_extra_names_it(without):
    without("torch")
    with pytest.raises(SidedoorError, match=r"sidedoor-light\[audit\]"):
        sidedoor.audit.audit(lambda messages: "Hello.", COMPANY)


def test_the_names_of_the_months_are_babel_s():
    forms = [get_month_names("abbreviated", "format", language) for language in ("en", "de", "fr")]
    for language in "en de fr es it pt nl pl sv da cs tr ru uk el".split():
        forms += [get_month_names("wide", context, language) for context in ("format", "stand-alone")]
    assert set(month_names()) == {month for form in forms for month in form.items()}
