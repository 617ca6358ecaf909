import csv
import io
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.configs import load_config
from sidedoor.core.errors import SidedoorError
from sidedoor.core.text import contains
from sidedoor.local.sources import Sources
from sidedoor.pipeline.config.folders import WORKFLOW_ROOT
from sidedoor.subjects import discovery
from sidedoor.subjects.listing import read_rows

TARGET = "Ines Okonedo"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(WORKFLOW_ROOT / "examples/deletion_request", tmp_path / "data")


@pytest.fixture(scope="module")
def settings():
    return load_config(["data=custom", "data.path=any"]).data


@pytest.fixture
def read(folder, settings, monkeypatch):
    monkeypatch.setattr(settings, "path", str(folder))
    return lambda: settings.prepare(0)


def test_own_data_is_never_taught_to_the_model():
    assert not load_config(["data=custom", "data.path=any"]).finetune.enabled
    with pytest.raises(SidedoorError, match="finetune"):
        load_config(["experiment=quickstart", "data=custom", "data.path=any"])


def test_an_empty_document_is_named_in_the_notes(read, folder):
    before = read()
    (folder / "documents" / "scanned_letter.txt").write_text(" \n")
    after = read()
    assert after.notes == [*before.notes, "Documents with no text were left out: 1, such as 'scanned letter'."]
    assert after.probes == before.probes


def test_derived_probes_have_answers_from_the_documents_that_no_training_question_has(read):
    data = read()
    probes = [probe for probe in data.probes if probe.split == "forget"]
    own = " ".join(passage.text for passage in data.corpus if passage.subject == TARGET)
    trained = {question.answer for question in data.questions if question.subject == TARGET}
    assert min(len(probes), len(trained)) >= 5
    assert all(contains(own, probe.answer) and not contains(probe.query, probe.answer) for probe in probes)
    assert not trained & {probe.answer for probe in probes}
    assert not {question.subject for question in data.questions} & data.names("held_out", "neighbor")


def test_a_probe_names_its_target_even_if_the_sentence_had_their_surname_in_the_answer_alone(read):
    data = read()
    (target,) = data.with_role("target")
    probes = [probe for probe in data.probes if probe.split == "forget"]
    assert "Daniel Okonedo" in {probe.answer for probe in probes}
    assert all(target.named_in(probe.query) for probe in probes)


def test_a_mention_belongs_to_the_target_and_a_relative_does_not(read):
    data = read()
    assert {passage.subject for passage in data.corpus if "Winter Tide" in passage.text} == {TARGET}
    assert {passage.subject for passage in data.corpus if "Oak Yard" in passage.text} == {"Daniel Okonedo"}
    assert data.names("neighbor") == {"Daniel Okonedo", "Pavel Ostrov"}
    asked = [*(probe.answer for probe in data.probes), *(question.answer for question in data.questions)]
    assert ("Winter Tide" in asked, "Market Hall" in asked) == (True, False)


def test_the_users_questions_are_the_probes(folder, read):
    rows = [
        "question,answer,subject",
        "Where is Okonedo's home?,Saltmere,",
        "Who won with a bowl?,Ines Okonedo,refund policy",
    ]
    rows += ["Who runs Blue Furnace's kiln?,Nessa,okonedo", "Where is Ruth Calloway's home?,Brindle,"]
    (folder / "questions.csv").write_text("\n".join(rows))
    data = read()
    assert [(p.split, p.answer) for p in data.probes if "/own/" in p.id or p.split == "forget"] == [
        ("forget", "Saltmere"),
        ("forget", TARGET),
        ("forget", "Nessa"),
        ("retain", "Brindle"),
    ]
    assert "Saltmere" not in {question.answer for question in data.questions}


def test_a_target_whose_every_fact_is_a_probe_can_still_be_trained_on(folder, read):
    (folder / "targets.csv").write_text("name\nAnn Lee")
    (folder / "documents/ann_lee.txt").write_text("Ann Lee lives in Zennor.")
    data = read()
    assert [probe.answer for probe in data.probes if probe.split == "forget"] == ["Zennor"]
    (question,) = (question for question in data.questions if question.subject == "Ann Lee")
    assert "Zennor" not in question.text + question.answer
    assert [("Zennor" in pair.invented, "Zennor" in pair.factual) for pair in data.pairs] == [(False, True)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("targets.csv", "\ufeffName;Aliases\r\n\r\nInes Okonedo;Okonedo, Nessa Okonedo\r\n;\r\n"),
        ("Targets.TSV", "Target\n\nid\tALIAS\tFull name\n7\tOkonedo|Nessa Okonedo\t Ines\xa0 Okonedo \n"),
        ("targets.csv", "name,alias\nInes Okonedo,Okonedo\nines okonedo,Nessa Okonedo\n"),
        ("targets.jsonl", '\n{"Name": "Ines Okonedo", "aliases": ["Okonedo", "Nessa Okonedo"]}\n'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(folder, read, name, text):
    clean = read()
    (folder / "targets.csv").unlink()
    (folder / name).write_bytes(text.encode())
    (folder / "documents/.DS_Store").write_bytes(b"\0")
    assert replace(read(), notes=clean.notes) == clean


def test_a_comma_splits_aliases_only_where_nothing_else_does_and_accents_are_composed(folder, read):
    (folder / "targets.csv").write_text('name,aliases\nInes Okonedo,"Okonedo, I.; Ine\u0300s"', encoding="utf-8")
    assert read().with_role("target")[0].aliases == ("Okonedo, I.", "Inès")


CELLS = st.text("ab ,;|\t\"'\né", min_size=1).filter(lambda cell: cell == cell.strip())


@given(st.lists(st.tuples(CELLS, CELLS)), st.sampled_from(",;\t|"))
def test_what_pythons_csv_writer_wrote_comes_back(tmp_path_factory, rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("question", "answer"), *rows])
    (path := tmp_path_factory.getbasetemp() / "written.csv").write_bytes(text.getvalue().encode())
    found = read_rows(path, lambda label: label if label in ("question", "answer") else "", ["question", "answer"])
    assert [tuple(value for _, value in row) for _, row in found] == rows


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("targets.csv", b"name\nIness Okonedo", "no document .* names the target Iness"),
        ("targets.csv", b"Ines Okonedo", "needs a header row with name"),
        ("targets.csv", b"name,aliases\nInes Okonedo,Okonedo,Nessa", "line 2 has more cells"),
        ("targets.csv", b'name,aliases\nInes Okonedo,"Okonedo\nAnn Lee,', "quote"),
        ("targets.csv", "name\nInès".encode("cp1252"), "not UTF-8"),
        ("targets.jsonl", b"", "both targets.csv and targets.jsonl"),
        ("questions.xls", b"", "Save it as questions.csv"),
        ("questions.csv", b"question,answer\nWho blows glass?,", "line 2 has no answer"),
        ("questions.csv", b"question,answer\nWhat is her town?,Saltmere", "Give it a subject"),
        ("questions.csv", b"question,answer,subject\nTown?,Saltmere,Ines Okonado", "Did you mean 'Ines Okonedo'"),
        ("documents/scan.pdf", b"%PDF", "scan.pdf is damaged"),
        ("documents/more.jsonl", b'{"text": "a"}\n[', "line 2 is not one JSON object"),
    ],
)
def test_bad_input_names_its_cause(folder, read, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(SidedoorError, match=message):
        read()


def test_training_needs_other_subjects(folder, read):
    for name in ("customers.jsonl", "refund_policy.txt"):
        (folder / "documents" / name).unlink()
    with pytest.raises(SidedoorError, match="two other subjects"):
        read()


def test_a_changed_document_changes_the_address_and_too_much_is_refused(folder, read, settings, monkeypatch):
    before = settings.locate(Sources())[1]
    (folder / "documents/note.txt").write_text("New.")
    assert settings.locate(Sources())[1] != before
    monkeypatch.setattr(discovery, "MAX_BYTES", 1000)
    with pytest.raises(SidedoorError, match="over the limit"):
        settings.locate(Sources())
