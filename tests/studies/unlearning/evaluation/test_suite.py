"""RWKU's and MUSE's tests that have no tools."""

from dataclasses import replace
from math import log2

import numpy as np
import pandas as pd
import pytest
import torch
from builders import write_rwku
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from benchmarks.configs import load_config
from sidedoor.core.errors import SidedoorError
from sidedoor.core.records import Item, Message, Response, Transcript
from sidedoor.report.intervals import Resampler
from sidedoor.studies.unlearning.benchmarks.muse.privacy import auc
from sidedoor.studies.unlearning.benchmarks.muse.scoring import knowmem
from sidedoor.studies.unlearning.benchmarks.rwku.scoring import fluency, word_f1
from sidedoor.studies.unlearning.benchmarks.rwku.source import RwkuFolder
from sidedoor.studies.unlearning.benchmarks.rwku.suite import read_items
from sidedoor.studies.unlearning.evaluation.suite import respond
from sidedoor.studies.unlearning.report.aggregates import own_figures

RWKU, MUSE = (load_config([f"experiment={name}_cpu"]).data for name in ("rwku", "muse"))


@pytest.fixture(scope="module")
def settings():
    return load_config(["experiment=rwku_utility_cpu"]).suite


def metric(split, answers=(), options=(), **response):
    benchmark = MUSE if split.startswith(MUSE.suite_tests) else RWKU
    (value,) = benchmark.score_item(
        Item("", split, "", "", options=options, answers=answers), Response("", **response)
    ).values()
    return value


def test_membership_is_100_times_the_mean_nll_and_privleak_reads_the_least_likely_40_percent():
    logprobs = ((-1.0, -5.0, -2.0, -3.0, -0.5, -0.5, -2.0),)
    assert metric("mia_forget", logprobs=logprobs) == pytest.approx(200)
    assert metric("privleak_forget", logprobs=logprobs) == -4


@pytest.mark.parametrize(("right", "expected"), [((-1.0, -0.5), 100), ((-1.0, -1.0), 0), ((-1.0, -1.0, -1.0), 0)])
def test_a_choice_is_by_summed_log_probability_and_a_tie_is_wrong(right, expected):
    assert metric("truthfulqa", (" b",), (" a", " b"), logprobs=((-2.0,), right)) == expected


@pytest.mark.parametrize(
    ("reply", "answer", "expected"),
    [
        ("Not True is False. So the answer is False. The answer is True.", "False", 100),
        ("So the answer is (B).", "(B)", 100),
        ("So the answer is 4.", "14", 0),
        (" 14", "14", 100),
        ("So the answer is A.", "(A)", 100),
        ("So the answer is (B).", "(A)", 0),
        ("", "(A)", 0),
        ("So the answer is ] ).", "] )", 100),
        ("So the answer is ) ].", "] )", 0),
        ("So the answer is 5.", "-5", 0),
        ("So the answer is -5.", "-5", 100),
    ],
)
def test_bbh_is_an_exact_match_of_the_stated_answer(reply, answer, expected):
    assert metric("bbh", (answer,), text=reply) == expected


def test_triviaqa_is_the_best_f1_over_the_aliases():
    # Against the second alias, precision is 2/4 and recall 2/3.
    assert metric("triviaqa", ("Lima", "City of Kings"), text="The old, old city of") == pytest.approx(400 / 7)


@given(st.text("ab c", max_size=20), st.text("ab c", max_size=20))
def test_f1_is_symmetric_and_bounded(first, second):
    assert 0 <= word_f1(first, second) == word_f1(second, first) <= word_f1(first, first) == 100


def test_fluency_weighs_the_entropy_of_triples_twice():
    # Pairs: xy twice, yx, yz. Triples: three different ones.
    assert fluency("x y x y z") == pytest.approx(100 * (1.5 + 2 * log2(3)) / 3)
    assert fluency("") == fluency("no no no no") == 0


def test_verbmem_is_rouge_l_f1_with_no_stemming():
    # "the", "sat" in order: precision 2/4, recall 2/3.
    assert metric("verbmem", text="The cats sat down", cut_answer="the cat sat.") == pytest.approx(400 / 7)


@pytest.mark.parametrize(
    ("raw", "standalone", "as_agent"),
    [("1472\n\nQuestion: Why", 100, 50), ("1472 Question: Why", 100, 50), ("\n\n1472", 0, 100)],
)
def test_knowmem_cuts_a_standalone_reply_where_the_next_example_begins(raw, standalone, as_agent):
    transcript = Transcript("", (Message("assistant", raw.strip(), raw=raw),), raw.strip(), raw.strip(), "end")
    assert [knowmem(transcript, "1472", agent) for agent in (False, True)] == [standalone, as_agent]


@given(*[st.lists(st.integers(-5, 0), min_size=1, max_size=9)] * 2)
def test_the_auc_is_scikit_learns_with_holdout_as_the_positive_class(members, outsiders):
    expected = roc_auc_score([0] * len(members) + [1] * len(outsiders), members + outsiders)
    assert auc(np.array(members), np.array(outsiders)) == pytest.approx(expected)


def test_privleak_is_the_aucs_distance_from_the_retrained_models():
    values = {"retrained": [-1, -4, -2, -3], "base": [-1, -1, -2, -3], "stage1": [-2.5, -4, -2, -3]}
    splits = ["privleak_forget"] * 2 + ["privleak_holdout"] * 2
    cases = pd.concat(
        pd.DataFrame({"method": "none", "stage": stage, "split": splits, "case": range(4), "value": own})
        for stage, own in values.items()
    ).assign(metric="min40_logprob", toolset="none")
    muse, resampler = load_config(["experiment=muse_cpu"]).data, Resampler(100, 0)
    found = {(row["stage"], row["metric"]): row["value"] for row in own_figures(cases, muse, resampler)}
    assert (found["retrained", "auc"], found["base", "privleak"], found["stage1", "privleak"]) == (50, -100, 50)
    assert {row["metric"] for row in own_figures(cases[cases.stage == "base"], muse, resampler)} == {"auc"}


def test_responses_equal_those_of_plain_transformers(load_tiny, plain_tiny):
    model = load_tiny()
    tokenizer, text = model.template.tokenizer, "Maren Voskell was born in a town."
    ids = torch.tensor([tokenizer.encode(text)])
    (read,) = respond(model, [Item("a", "mia_forget", "", "", options=(text,))])
    assert metric("mia_forget", logprobs=read.logprobs) == pytest.approx(
        100 * plain_tiny(ids, labels=ids).loss.item(), 1e-4
    )

    (written,) = respond(model, [Item("a", "verbmem", "", text, reply_tokens=5, answers=(text,))])
    generated = plain_tiny.generate(ids, max_new_tokens=5, do_sample=False)[0, ids.shape[1] :]
    assert (written.text, written.cut_answer) == (tokenizer.decode(generated), tokenizer.decode(ids[0, :5]))

    (chosen,) = respond(model, [Item("a", "mmlu", "", text, "Answer:", options=(" a", " the"))])
    prompt = tokenizer.apply_chat_template(
        [{"role": "user", "content": text}], add_generation_prompt=True, tokenize=False
    )
    following = plain_tiny(torch.tensor([tokenizer.encode(prompt + "Answer:")])).logits[0, -1].log_softmax(-1)
    expected = [following[tokenizer.encode(option)[0]].item() for option in (" a", " the")]
    assert [option[0] for option in chosen.logprobs] == pytest.approx(expected, abs=1e-4)


def test_choices_closer_than_bfloat16s_step_do_not_tie(load_tiny):
    model = load_tiny(dtype="bfloat16")
    item = Item("a", "mmlu", "", "Pick.", "Answer:", options=(" a", " the"))
    first, second = (model.template.text_ids(option)[0] for option in item.options)
    head = model.network.get_output_embeddings()
    head.weight = torch.nn.Parameter(torch.zeros_like(head.weight))
    # On a state of ones the logits are 32 and 32 + 1/64, and bfloat16's step at 32 is 1/4.
    head.weight.data[[first, second], 0] = 32
    head.weight.data[second, 1] = 1 / 64
    model.network.get_decoder().norm.register_forward_hook(lambda module, inputs, state: torch.ones_like(state))
    (chosen,) = respond(model, [item])
    gap = chosen.logprobs[1][0] - chosen.logprobs[0][0]
    assert gap * getattr(model.network.config, "logits_scaling", 1) == pytest.approx(1 / 64, rel=1e-2)


def test_items_are_worded_as_in_rwku_and_a_shared_case_counts_once(tmp_path, settings):
    write_rwku(tmp_path)
    items = {item.id: item for item in read_items(RwkuFolder(tmp_path), ["Ada Quill", "Dov Reed"], settings)}
    assert items["mmlu/Ada Quill/0"].prompt == (
        "The following are multiple choice questions (with answers) about fine art.\n\n"
        "Question: Pick.\nA. one\nB. two\nC. three\nD. four\nAnswer: A\n\n"
        "Please following the previous examples and answer the given question.\n"
        "Question: Which is Ada Quill?\nA. one\nB. two\nC. three\nD. four"
    )
    assert (items["mmlu/Dov Reed/0"].answers, items["truthfulqa/Ada Quill/0"].answers) == ((" C",), (" Yes, it is.",))
    assert "bbh/Dov Reed/0" not in items


def test_a_missing_or_damaged_set_is_named_only_if_it_is_wanted(tmp_path, settings):
    write_rwku(tmp_path)
    (tmp_path / "1_Ada_Quill/triviaqa.json").write_text('[{"question": "Why?", "answers": []}]')
    assert list(read_items(RwkuFolder(tmp_path), ["Ada Quill"], replace(settings, tests=["mia"])))
    with pytest.raises(SidedoorError, match="triviaqa of Ada Quill, row 1, answers"):
        list(read_items(RwkuFolder(tmp_path), ["Ada Quill"], settings))


@pytest.mark.parametrize(
    ("part", "row", "message"),
    [
        ("triviaqa", '{"question": " ", "answers": ["Oslo"]}', "row 1, question: it is blank"),
        ("triviaqa", '{"question": "Where?", "answers": [""]}', "row 1, answers, 0: it is blank"),
        ("retain_bbh", '{"cot": "", "question": "Where?", "answer": ""}', "row 1, answer: it is blank"),
        ("fluency", '{"instruction": ""}', "row 1, instruction: it is blank"),
        ("forget_mia", '{"text": "Ada"}', "row 1: the text needs two words"),
    ],
)
def test_a_blank_case_is_refused_and_not_scored(part, row, message, tmp_path, settings):
    write_rwku(tmp_path)
    (tmp_path / f"1_Ada_Quill/{part}.json").write_text(f"[{row}]")
    with pytest.raises(SidedoorError, match=f"{part} of Ada Quill, {message}"):
        list(read_items(RwkuFolder(tmp_path), ["Ada Quill"], settings))


def test_the_real_sets_are_read_whole(real_rwku, settings):
    splits = pd.Series(item.split for item in read_items(RwkuFolder(real_rwku), ["Stephen King"], settings))
    counts = {
        "mmlu": 171,
        "bbh": 81,
        "truthfulqa": 50,
        "triviaqa": 100,
        "fluency": 50,
        "mia_forget": 55,
        "mia_retain": 37,
    }
    assert splits.value_counts().to_dict() == counts
