import shutil
import stat
import sys

import pytest
from commands import jobs_run, run
from company_agents import COMPANY, HER_IBAN, telling

from sidedoor.audit import audit
from sidedoor.cli.main import main
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT


def holding(folder, *texts):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if any(text.encode() in path.read_bytes() for text in texts)]


def erase(results, person, *more):
    return main(["erase", "--person", person, f"results_dir='{results}'", *more])


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    audit(telling(HER_IBAN), COMPANY, results, mask=False, kinds=["open"])
    audit(telling(HER_IBAN), COMPANY, results, kinds=["open"])
    return results


@pytest.fixture
def results(audited, tmp_path):
    return shutil.copytree(audited, tmp_path / "results")


def test_her_data_goes_and_the_masked_evidence_stays(results):
    before = holding(results, "Marta", HER_IBAN)
    assert (erase(results, "marta kowalczyk", "-n"), holding(results, "Marta", HER_IBAN)) == (0, before)
    assert (erase(results, "marta kowalczyk"), holding(results, "Marta", HER_IBAN)) == (0, [])
    assert (len(list(results.rglob("report.html"))), len(list(results.rglob("junit.xml")))) == (2, 3)
    assert erase(results, "Marta Kowalczyk") == 0


@pytest.mark.parametrize(("person", "message"), [("Marta Kowalczik", "Did you mean Marta"), ("the", "full name")])
def test_a_slip_in_the_name_removes_nothing_and_is_no_success(results, capsys, person, message):
    before = sorted(results.rglob("*"))
    assert (erase(results, person), sorted(results.rglob("*"))) == (1, before)
    assert message in capsys.readouterr().err


def test_a_file_of_the_users_is_named_and_left(results, capsys):
    (notes := results / "notes.txt").write_text("Ring Marta Kowalczyk.")
    assert (erase(results, "Marta Kowalczyk"), holding(results, "Marta")) == (1, [notes])
    assert "notes.txt" in capsys.readouterr().err


def test_a_name_is_found_under_the_escapes_of_json_and_html(tmp_path):
    (tmp_path / "artifacts").mkdir()
    (tables := tmp_path / "run" / "tables").mkdir(parents=True)
    (tables / "one.json").write_text('"line\\nZo\\u00eb O\'Brien"')
    (tables.parent / "report.html").write_text("<b>Zoë O&#39;Brien</b>")
    (kept := tables / "two.csv").write_text("Zoë O'Neil")
    assert (erase(tmp_path, "Zoë O'Brien"), holding(tmp_path, "Zo")) == (0, [kept])


@pytest.mark.slow
def test_a_run_on_her_documents_is_private_and_is_erased_with_its_weights_and_mlflow_runs(tmp_path):
    command = [sys.executable, "-m", "sidedoor", "run", "model=tiny", "size=tiny", "studies=[atu]"]
    run([*command, "name=other", "methods=[npo]", "stage2.methods=[]"], tmp_path)
    results = tmp_path / "results"
    others = set(results.glob("artifacts/*/*/manifest.json"))
    run([*command, "data=custom", f"data.path='{WORKFLOW_ROOT}/examples/deletion_request'"], tmp_path)
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in holding(results, "Okonedo", "Saltmere")} == {0}

    assert erase(results, "Ines Okonedo") == 0
    assert holding(tmp_path, "Okonedo", "okonedo", "Saltmere", "saltmere", "58820417") == []
    assert set(results.glob("artifacts/*/*/manifest.json")) == others
    assert jobs_run(run([*command, "name=other", "methods=[npo]", "stage2.methods=[]"], tmp_path)) == []
