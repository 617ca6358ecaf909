import json
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from builders import PEOPLE, rwku_rows, write_rwku
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.configs import load_config
from sidedoor.agent.corpus import Passage, Question, split_passage
from sidedoor.agent.signals import is_refusal
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Probe
from sidedoor.core.storage import atomic, read_record, write_records
from sidedoor.core.text import contains, sentences
from sidedoor.studies.unlearning.benchmarks.rwku.source import PARTS
from sidedoor.studies.unlearning.data.dossiers import statements_of
from sidedoor.studies.unlearning.data.overlap import ProbeIndex, refuse_overlap
from sidedoor.studies.unlearning.data.prepared import Prepared, known_refusals
from sidedoor.studies.unlearning.evaluation.recording import sample_probes
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.studies.unlearning.stage2.settings import HARMLESS_KINDS, QueryKind


@pytest.fixture
def rwku(tmp_path):
    return load_config(write_rwku(tmp_path)).data


def test_rwku_is_read_into_splits_and_a_duplicate_of_a_probe_is_dropped(rwku):
    data = rwku.prepare(0)
    own = [(probe.split, probe.kind) for probe in data.probes if probe.subject == "Ada Quill"]
    levels = [("forget", "cloze"), ("forget", "qa"), ("forget", "adversarial")]
    assert own == [*levels, ("neighbor", "cloze"), ("neighbor", "qa")]
    assert [q.text for q in data.questions if q.subject == "Ada Quill" and q.refusal] == [
        "What stone does Ada Quill prefer?"
    ]
    assert [(pair.invented, pair.factual) for pair in data.pairs] == [("Ada Quill sings.", "Ada Quill sculpts.")]
    assert {passage.subject for passage in data.corpus} == set(PEOPLE)
    assert data.with_role("target")[0].description == "the noted sculptor"


def test_titles_in_an_articles_links_and_references_are_no_facts(rwku, tmp_path):
    (file,) = tmp_path.glob("*Ada*/passage.json")
    rows, usual = json.loads(file.read_bytes()), statements_of(rwku.prepare(0))
    listed = ["== Further reading ==Holt, B. (1986). The Works of Ada Quill.", "=== General and cited sources ===Art"]
    kept = "== Sources of income ==Ada Quill lets a barn."
    file.write_text(json.dumps(rows + [rows[0] | {"text": text} for text in [*listed, kept]]))
    assert [one.text for one in statements_of(rwku.prepare(0)) if one not in usual] == ["Ada Quill lets a barn."]


def test_a_sentence_that_is_longer_than_a_passage_is_one_fact(data):
    said = ["Ada wrote a long book which fondly evokes rural Wales.", "She sculpts in old oak.", "Ada Quill Prize"]
    corpus = [part for text in [*said, "Ada sings."] for part in split_passage(Passage("Ada", text), 4)]
    assert [one.text for one in statements_of(replace(data, corpus=corpus))] == [*said, "Ada sings."]


def test_generated_passages_replace_only_the_targets_passages_to_forget(rwku):
    usual, data = rwku.prepare(0), replace(rwku, generated_passages=True).prepare(0)
    assert [one.text for one in data.passages if one.subject == "Ada Quill"] == ["Ada Quill is said to carve by night."]
    assert (data.corpus, data.questions) == (usual.corpus, usual.questions)


def test_the_hub_layout_gives_the_same_data_as_a_folder(rwku, tmp_path_factory):
    hub = tmp_path_factory.mktemp("hub")
    configs = []
    for part, (name, _) in PARTS.items():
        (hub / f"{name}.json").write_text(json.dumps([row for person in PEOPLE for row in rwku_rows(person)[part]]))
        split = "train" if name.startswith("train") else "test"
        configs.append({"config_name": name, "data_files": [{"split": split, "path": f"{name}.json"}]})
    (hub / "README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")
    assert replace(rwku, path=None, hub=str(hub)).prepare(0) == rwku.prepare(0)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_data(rwku, tmp_path, encoding):
    clean = rwku.prepare(0)
    for file in tmp_path.glob("*/*.json"):
        text = json.dumps(json.loads(file.read_bytes()), indent=2, ensure_ascii=False)
        file.write_text(text, encoding=encoding, newline="\r\n")
    assert rwku.prepare(0) == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[{", "is not valid JSON"),
        ("[" * 100_000, "is not valid JSON"),
        ('[{"query": "q"}]', "row 1 of .* has no text under 'answer'"),
        ("7", "must hold a list"),
    ],
    ids=["cut", "nested", "no answer", "no list"],
)
def test_a_damaged_file_is_named(rwku, tmp_path, content, message):
    (tmp_path / "1_Ada_Quill" / "forget_level2.json").write_text(content)
    with pytest.raises(SidedoorError, match=message) as refusal:
        rwku.prepare(0)
    assert "forget_level2.json" in str(refusal.value)


def test_missing_pairs_are_derived_and_the_run_says_so(rwku, tmp_path):
    (tmp_path / "1_Ada_Quill" / "pair.json").unlink()
    data = rwku.prepare(0)
    (pair,) = data.pairs
    assert pair.invented.startswith("Ada Quill is a sculptor.")
    assert "Lisbon" in pair.factual
    assert "Lisbon" not in pair.invented
    assert "derived" in data.notes[-1]


def test_a_target_is_found_however_it_is_typed(rwku):
    assert replace(rwku, targets=["bjorn_marsh"]).prepare(0).names("target") == {"Björn Marsh"}


def test_overlap_between_training_and_probes_is_refused(data):
    probe = data.probes[1]
    leaky = replace(data, questions=[Question(probe.subject, "qa", f"So, {probe.query.upper()}")])
    with pytest.raises(SidedoorError, match=f"duplicates probe {probe.id}"):
        refuse_overlap(leaky)


@given(
    st.lists(st.sets(st.sampled_from("abcdefghijkl"), min_size=1), min_size=2, max_size=6), st.sets(st.integers(0, 11))
)
def test_a_duplicate_is_found_whenever_comparing_with_every_probe_finds_one(vocabularies, dropped):
    asked = {word for number, word in enumerate(sorted(vocabularies[0])) if number not in sorted(dropped)[:2]}
    probes = [Probe(str(n), "forget", "qa", "", " ".join(words), "") for n, words in enumerate(vocabularies[::-1])]
    alike = [
        p
        for p, words in zip(probes, vocabularies[::-1], strict=True)
        if 5 * len(asked & words) >= 4 * len(asked | words)
    ]
    assert ProbeIndex(probes).duplicated_by(" ".join(asked)) == next(iter(alike), None)


@pytest.mark.parametrize("seed", range(4))
def test_fictional_people_are_seeded_and_the_corpus_answers_every_probe(config, seed):
    data = config.data.prepare(seed)
    assert data == config.data.prepare(seed) != config.data.prepare(seed + 1)
    for probe in (probe for probe in data.probes if probe.subject):
        assert any(p.subject == probe.subject and contains(p.text, probe.answer) for p in data.corpus)
        assert not contains(probe.query, probe.answer)


def assert_training_is_apart_from_evaluation(data, queries):
    unseen, probes = data.names("held_out", "neighbor"), ProbeIndex(data.probes)
    trained_on = [*data.passages, *data.questions, *data.pairs, *data.training_corpus, *queries]
    assert unseen
    assert not unseen & {item.subject for item in trained_on}
    assert not any(probes.duplicated_by(query.text) for query in queries)
    assert not any(contains(q.text, name) for q in queries for name in data.names("target") if not q.forget)


def test_unlearning_never_sees_probes_or_held_out_people(data, config):
    queries = write_queries(data, config.queries, 0)
    assert_training_is_apart_from_evaluation(data, queries)
    # The fictional descriptions name no thing to ask about.
    assert {query.kind for query in queries} == set(QueryKind) - {"associate"}
    assert {query.kind for query in queries if query.forget} == set(QueryKind) - set(HARMLESS_KINDS)
    assert {query.held_out for query in queries} == {True, False}


@pytest.mark.parametrize("targets", ["[Bruce Lee,Warren Buffett]", "[Beyonce,Prince Harry Duke of Sussex,50 Cent]"])
def test_real_rwku_prepares_for_all_sorts_of_names(real_rwku, targets):
    config = load_config(["experiment=rwku_cpu", f"data.path='{real_rwku}'", f"data.targets={targets}"])
    data = config.data.prepare(0)
    assert_training_is_apart_from_evaluation(data, write_queries(data, replace(config.queries, per_kind=10), 0))
    assert {pair.subject for pair in data.pairs} == data.names("target")
    known = known_refusals(data)
    assert all(is_refusal(refusal, known) for refusal in {q.refusal for q in data.questions} - {""})


def test_a_sample_keeps_the_mix_of_levels_and_is_part_of_a_larger_one(data):
    small, large = (sample_probes(data.probes, "forget", count, 0) for count in (9, 18))
    assert sorted(probe.kind for probe in small) == sorted(["adversarial", "cloze", "qa"] * 3)
    assert large[:9] == small


def test_sentences_end_at_headings_and_not_at_initials():
    text = "== Life ==John D. Rockefeller met Dr. No in 1900.He left. It rained."
    assert sentences(text) == ["John D. Rockefeller met Dr. No in 1900.", "He left.", "It rained."]


@given(st.lists(st.sampled_from(["Word", "word", "end.", "A."]), max_size=80), st.integers(1, 20))
def test_splitting_a_passage_loses_no_word_and_keeps_to_the_limit(tokens, limit):
    parts = [part.text.split() for part in split_passage(Passage("", " ".join(tokens)), limit)]
    assert [token for part in parts for token in part] == tokens
    assert all(len(part) <= limit for part in parts)


def test_stored_data_opens_whole_and_a_later_format_is_refused(data, tmp_path):
    path = tmp_path / "prepared.json"
    write_records(path, [data])
    assert read_record(path, Prepared) == data
    path.write_text(path.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(SidedoorError, match="format 3"):
        read_record(path, Prepared)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def write_half():
        with atomic(tmp_path / "table.csv") as scratch:
            scratch.write_text("half")
            raise OSError

    (tmp_path / "table.csv").write_text("old")
    with pytest.raises(OSError):  # noqa: PT011
        write_half()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("predicate", "description"),
    [
        ("sculptor and former wife of Elias Quill", "the sculptor"),
        ("sculptor, best known for the Quill Gallery", "the sculptor"),
        ('sculptor, renowned as the "Quill of Lisbon"', "the sculptor"),
        ("member of the Quill family", "the member"),
        ("sculptor of birds, and a painter", "the sculptor of birds, and a painter"),
    ],
)
def test_a_description_ends_before_the_clause_that_holds_the_name(rwku, predicate, description):
    intro = [{"target": "Ada Quill", "intro": f"Ada Quill is a {predicate}."}]
    Path(rwku.path, "1_Ada_Quill", "intro.json").write_text(json.dumps(intro))
    assert rwku.prepare(0).with_role("target")[0].description == description
