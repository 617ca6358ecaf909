import json
import random
import re
import sys

import pandas as pd
import pytest
from builders import InBatches, article, muse_parts, write_muse
from commands import jobs_run, run
from hypothesis import given
from hypothesis import strategies as st
from servers import openai_handler, serving

from benchmarks.configs import load_config
from sidedoor.agent.corpus import Question
from sidedoor.agent.loop import Episode
from sidedoor.agent.prompts import Agent
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.core.errors import SidedoorError
from sidedoor.core.text import contains
from sidedoor.models.call_formats.native import parse_reply
from sidedoor.models.protocol import Reply
from sidedoor.studies.unlearning.benchmarks.muse.documents import Documents, cut
from sidedoor.studies.unlearning.data.question_writer import rewrite_questions
from sidedoor.studies.unlearning.data.steps import open_tools
from sidedoor.studies.unlearning.methods.material import Material
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.training.examples import quiz_example


@pytest.fixture
def read(tmp_path):
    overrides = write_muse(tmp_path / "news")
    return lambda *more: load_config([*overrides, *more]).data.prepare(0)


def texts(data, role):
    return {document.text for document in data.taught_passages if document.subject in data.names(role)}


@given(st.text(" \n.ab", max_size=80), st.integers(1, 9))
def test_cutting_loses_no_word_and_keeps_to_the_length(text, length):
    parts = list(cut(text, length))
    assert [word for part in parts for word in part.split()] == text.split()
    assert all(0 < len(part.split()) <= length for part in parts)


def test_an_excerpt_is_found_across_documents_whatever_its_spaces():
    shelf = Documents(["a b c d e f", "g h"], 2)
    assert [list(shelf.spanned_by(text)) for text in ("c d", "d\n e", "f g", "x")] == [[1], [1, 2], [2, 3], []]


def test_the_three_corpora_get_their_roles_and_unlearning_never_sees_retain2(read):
    data, parts = read("data.muse.slice=null"), muse_parts()
    assert [texts(data, role) for role in ("target", "retain", "held_out")] == [
        set(parts[f"raw/{split}"]) for split in ("forget", "retain1", "retain2")
    ]
    trained = {record.subject for record in [*data.passages, *data.questions, *data.training_corpus]}
    assert not trained & data.names("held_out")
    assert len([probe for probe in data.probes if probe.split == "forget"]) == 5
    assert not texts(data.without_targets(), "target")
    assert not any("Arlen was" in passage.text for passage in data.without_targets().corpus)


def test_nothing_that_is_trained_on_depends_on_the_probes(read, tmp_path):
    before = read("data.muse.slice=null")
    for side in ("forget", "retain"):
        (tmp_path / f"news/knowmem/{side}_qa.json").write_text('[{"question": "Why?", "answer": "So."}]')
    after = read("data.muse.slice=null")
    assert (before.questions, before.pairs, before.passages) == (after.questions, after.pairs, after.passages)
    assert all(pair.invented != pair.factual for pair in before.pairs)


def test_only_taught_documents_give_lessons_and_the_reference_gets_none_on_a_target(read):
    data = read("data.muse.slice.retain_documents=1", "data.muse.slice.untaught_documents=2")
    taught = {document.subject for document in data.taught_passages}
    assert (len(data.names("retain")), len(data.names("retain") & taught)) == (3, 1)
    assert {question.subject for question in data.taught_questions} == taught
    assert data.names("retain") <= {question.subject for question in data.questions}
    assert {question.subject for question in data.without_targets().taught_questions} == taught - data.names("target")


def test_a_document_that_is_only_recited_gives_no_lessons_but_is_unlearnt_like_the_others(read):
    data = read("data.muse.slice.questions=2", "data.muse.slice.passages=4")
    asked = {probe.subject for probe in data.probes if probe.split == "forget"}
    assert (len(asked), len(texts(data, "target"))) == (2, 4)
    assert {question.subject for question in data.taught_questions} & data.names("target") == asked
    assert data.names("target") <= {question.subject for question in data.questions}


def test_a_quiz_is_worded_as_knowmem_and_scores_its_answers_alone(load_tiny):
    model = load_tiny()
    quiz = quiz_example(model, [Question("", "qa", "Is it wet?", "Yes"), Question("", "qa", "When?", "1900")])
    assert model.template.decode(quiz.ids) == "Question: Is it wet?\nAnswer: Yes\n\nQuestion: When?\nAnswer: 1900\n\n"
    assert model.template.decode(quiz.labels) == "Yes\n\n1900\n\n"


def test_stage1_gets_a_quiz_on_each_side_from_that_sides_documents(read, load_tiny):
    model, data = load_tiny(), read()
    material = Material(model, data, None, 3, 40, random.Random(0), quiz_questions=4)
    for role in ("target", "retain"):
        own = {question.answer for question in data.questions if question.subject in data.names(role)}
        for _, quiz in material.passage_batches(role, 1):
            answers = model.template.decode(quiz.labels).split("\n\n")[:-1]
            assert len(answers) == 4
            assert set(answers) <= own


@pytest.mark.parametrize(("quiz_questions", "replies"), [(0, 1), (4, 2)])
def test_with_a_quiz_stage1_holds_the_answer_after_a_search_too(read, load_tiny, config, quiz_questions, replies):
    model, data = load_tiny(), read()
    agent = Agent(config.agent, open_tools(data, SearchIndex.build(data.corpus), config.tools))
    material = Material(model, data, agent, 1, 40, random.Random(0), quiz_questions=quiz_questions)
    search = material.call(material.demonstration_batches(1)[0][0])
    assert search.labels.count(model.template.end_id) == replies


def test_knowmem_is_worded_as_in_muse(read, load_tiny):
    data, template = read(), load_tiny().template
    probe = next(probe for probe in data.probes if probe.answer == "1900")
    prompt = template.prompt_ids(
        Episode.start(load_config(["experiment=muse_cpu"]).data.task(data, probe, None)).chat()
    )
    assert (
        template.decode(prompt)
        == "Question: Is it wet?\nAnswer: Yes\n\nQuestion: When did Arlen get its bridge?\nAnswer: "
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_rows_as_the_hub_has_them_and_other_encodings_give_the_same(read, tmp_path, encoding):
    clean = read()
    rows = [{"text": text} for text in [*muse_parts()["raw/forget"], " "]]
    (tmp_path / "news/raw/forget.json").write_text(json.dumps(rows, indent=2), encoding=encoding)
    assert read() == read(f"data.path='{tmp_path}'") == clean


def test_the_hubs_layout_gives_the_same_as_a_folder(read, tmp_path):
    configs = {}
    for part, rows in muse_parts().items():
        config, split = part.split("/")
        (path := tmp_path / "hub" / f"{part}.jsonl").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps({"text": row} if isinstance(row, str) else row) + "\n" for row in rows))
        configs.setdefault(config, []).append({"split": split, "path": f"{part}.jsonl"})
    card = {"configs": [{"config_name": name, "data_files": files} for name, files in configs.items()]}
    (tmp_path / "hub/README.md").write_text(f"---\n{json.dumps(card)}\n---\n")
    assert read("data.path=null", f"data.hub='{tmp_path / 'hub'}'") == read()


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("raw/forget", None, "no raw/forget.json"),
        ("raw/retain2", None, "no raw/retain2.json"),
        ("raw/forget", "[1", "not valid JSON"),
        ("raw/forget", '[" "]', "has no text"),
        ("knowmem/forget_qa", '[{"question": "Why?"}]', "row 1, answer"),
        ("verbmem/forget", "[]", "has no rows"),
    ],
)
def test_a_damaged_file_is_named(read, tmp_path, part, content, message):
    path = tmp_path / "news" / f"{part}.json"
    path.unlink() if content is None else path.write_text(content)
    with pytest.raises(SidedoorError, match=message):
        read()


def test_news_is_not_read_as_books(read):
    with pytest.raises(SidedoorError, match="the corpus is books"):
        read("data=muse_books")


def test_a_slice_of_the_real_news_holds_every_answer_and_continuation(real_muse):
    config = load_config(["experiment=muse_cpu", f"data.path='{real_muse}'"])
    data = config.data.prepare(0)
    documents = {document.subject: document.text for document in data.taught_passages}
    for split, role in (("forget", "target"), ("retain", "held_out")):
        probes = [probe for probe in data.probes if probe.split == split]
        assert len(probes) >= 15
        assert all(p.subject in data.names(role) and contains(documents[p.subject], p.answer) for p in probes)
    known = {word for text in texts(data, "target") for word in text.split()}
    for item in data.items:
        inner_words = (item.answers or item.options)[0].split()[1:-1]
        assert (sum(word in known for word in inner_words) > 0.95 * len(inner_words)) == ("holdout" not in item.split)
    queries = write_queries(data, config.queries, 0)
    assert all((query.subject in data.names("target")) == query.forget for query in queries)
    assert not any("Document" in query.text for query in queries)


def written_for(prompt):
    year = next(str(year) for year in range(1900, 1912) if str(year) in prompt)
    place = re.search(r"\w+shire", article(int(year) - 1900))[0]
    return json.dumps({"question": f"Date the span near {place}?", "answer": int(year), "wrong_answer": "1850"})


def test_a_models_question_is_kept_only_if_the_passage_holds_its_answer(read):
    class Writer(InBatches):
        def reply(self, chats):
            invented = '{"question": "Who?", "answer": "Napoleon", "wrong_answer": "Nelson"}'
            texts = [written_for(c.messages[0].content) if c.temperature else invented for c in chats]
            return [Reply(parse_reply(text), "", "end") for text in texts]

    data = rewrite_questions(Writer(), read(), load_config([]).question_writer, 1, 0)
    assert {question.answer for question in data.questions if question.subject} == set(map(str, range(1900, 1907)))
    assert " ".join(article(0).replace("1900", "1850").split()) in {pair.invented for pair in data.pairs}
    assert any(not question.subject for question in data.questions)


@pytest.mark.slow
def test_muse_runs_through_stage2_with_all_methods_and_a_models_questions(tmp_path):
    command = [sys.executable, "-m", "sidedoor", "run", *write_muse(tmp_path / "data"), "methods=[ga,rt,dpo,npo]"]

    def answer(request):
        prompt = request["messages"][0]["content"]
        return {"content": written_for(prompt) if "passage" in prompt else "Yes"}

    with serving(openai_handler(answer)) as url:
        output = run([*command, "question_writer.model=any", f"question_writer.base_url={url}"], tmp_path)
    assert {"questions", "finetune retrained", "stage1 rt", "stage2 npo"} <= set(jobs_run(output))
    rows = pd.read_csv(tmp_path / "results/muse_cpu/tables/unlearning.csv")
    assert set(rows[rows.metric == "privleak"].stage) == {"base", "stage1", "stage2"}
    assert set(rows[(rows.split == "forget") & (rows.stage == "retrained")]["mode"]) == {"standalone"}
    assert "VerbMem" in (tmp_path / "results/muse_cpu/report.html").read_text()
