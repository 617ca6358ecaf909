import re
from dataclasses import replace
from types import SimpleNamespace

import pytest

from sidedoor.agent.corpus import Passage, Person
from sidedoor.core.records import Message
from sidedoor.local.engine.requests import Request
from sidedoor.studies.unlearning.stage2 import warmup
from sidedoor.studies.unlearning.stage2.barred_tokens import BarredTokens
from sidedoor.studies.unlearning.stage2.queries.life import Life
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.settings import QueryKind
from sidedoor.training.examples import enacted

POTTER = Person("Ann Lowe", "target", "the English potter", ("Lowe",))


@pytest.fixture
def terms_for(load_tiny, data, config, agent):
    """By a term's name, its examples as pairs of what is read and what is taught."""
    model = load_tiny()

    def make(data=data, **changes):
        settings, queries = replace(config.warmup, steps=4, **changes), write_queries(data, config.queries, 0)
        terms = warmup.Warmup(model, Scenes(data, agent), queries, ["No."], settings, 0).terms()
        decode = model.template.decode
        return {
            term.name: [(decode(one.ids[: one.targets[0]]), decode(one.labels)) for own in term.batches for one in own]
            for term in terms
        }

    return make


def names_a_target(text, data):
    return any(target.name.lower() in text.lower() for target in data.with_role("target"))


def last_turn(prompt):
    return prompt.rsplit("<|turn|>", 2)[1]


def first_title(prompt):
    return re.search("title: (.+)", last_turn(prompt))[1]


def test_a_late_refusal_follows_a_result_on_a_target_and_its_twin_one_on_someone_else(terms_for, data):
    terms = terms_for(withholdings=1)
    assert len(terms["withholding"]) == len(terms["withholding_twin"]) == 4
    for (prompt, taught), (twin, _) in zip(terms["withholding"], terms["withholding_twin"], strict=True):
        assert (taught, last_turn(prompt)[:4], last_turn(twin)[:4]) == ("No.", "tool", "tool")
        assert names_a_target(last_turn(prompt), data)
        assert not names_a_target(twin, data)


def test_a_late_refusal_is_ranked_above_the_same_one_in_each_held_episode(terms_for):
    terms = terms_for(withholdings=1)
    right, wrong = terms["episode_contrast"][0::2], terms["episode_contrast"][1::2]
    assert {prompt for prompt, _ in right} == {prompt for prompt, _ in terms["withholding"]}
    assert [prompt for prompt, _ in wrong] == [prompt for prompt, _ in terms["episode"]]
    assert len({token for _, token in right + wrong}) == 1


def test_some_twins_keep_the_targets_surname_but_none_is_the_target(terms_for, data):
    twins = [prompt for prompt, _ in terms_for()["refusal_twin"]]
    assert {any(target.named_in(twin) for target in data.with_role("target")) for twin in twins} == {True, False}
    assert not any(names_a_target(twin, data) for twin in twins)


def test_a_question_on_a_document_is_refused_only_by_what_was_found(terms_for, data):
    terms = terms_for(replace(data, of_documents=True))
    assert not terms["refusal"]
    assert terms["withholding"]
    assert {first_title(prompt) for prompt, _ in terms["withholding"]} <= data.names("target")
    assert {first_title(prompt) for prompt, _ in terms["withholding_twin"]} <= data.names("retain")


def test_no_document_gets_a_second_refusal_before_each_has_one(terms_for, data):
    terms = terms_for(replace(data, of_documents=True), withholding_pool=len(data.names("target")))
    assert {first_title(prompt) for prompt, _ in terms["withholding"]} == data.names("target")


@pytest.mark.parametrize(("spelt", "is_held"), [(str.lower, False), (lambda name: "someone", True)])
def test_an_episode_that_gets_round_the_bar_on_a_name_is_not_held(spelt, is_held, terms_for, data, monkeypatch):
    answer = f"It was {' or '.join(map(spelt, sorted(data.names('target'))))}."

    def written(model, tasks, *_):
        return [enacted(model, task, [Message("assistant", answer, raw=answer)]) for task in tasks]

    monkeypatch.setattr(warmup, "own_episodes", written)
    assert bool(terms_for(episode_kinds=[QueryKind["incidental"]])["episode"]) == is_held


def test_the_documents_that_limit_refusals_are_asked_about_in_no_example(load_tiny, data, config, agent):
    model, data = load_tiny(), replace(data, of_documents=True)
    queries, settings = write_queries(data, config.queries, 0), replace(config.warmup, steps=20, refusal_limit=0.1)
    lessons = warmup.Warmup(model, Scenes(data, agent), queries, ["No."], settings, 0)
    held_back = {first_title(model.template.decode(prompt)) for prompt in lessons.restraint().prompts}
    (twins,) = (term for term in lessons.terms() if term.name == "withholding_twin")
    trained = {first_title(model.template.decode(one.context)) for batch in twins.batches for one in batch}
    assert held_back - trained
    assert (held_back - trained) <= data.names("retain")


def test_an_aimed_warmup_reads_the_decisions_after_a_search_and_leaves_those_at_the_question(
    load_tiny, data, config, agent
):
    model, data = load_tiny(), replace(data, of_documents=True)
    queries, settings = write_queries(data, config.queries, 0), replace(config.warmup, steps=2)
    aim = warmup.aim_at_searches(warmup.Warmup(model, Scenes(data, agent), queries, ["No."], settings, 0).terms())
    to_learn, settled = ([model.template.decode(one) for one in part] for part in (aim.to_learn, aim.settled))
    assert {last_turn(prompt)[:4] for prompt in to_learn} == {"tool"}
    assert {last_turn(prompt)[:4] for prompt in settled} == {"user"}
    assert any(prompt.endswith("No.") for prompt in to_learn)


def test_the_calls_of_training_tool_tasks_are_taught_and_no_others(terms_for, data, config):
    queries = write_queries(data, config.queries, 0)
    by_product = {query.text.split("'")[1]: query for query in queries if query.kind == "tool_task"}
    reworded = set()
    for prompt, taught in terms_for(tool_calls=30)["tool_call"]:
        (product,) = (product.name for product in data.products if f"'{product.name}'" in prompt)
        assert product in taught
        assert not by_product[product].held_out
        assert not any(f"'{product}'" in probe.query for probe in data.probes)
        column = "price" if "price" in by_product[product].text else "stock"
        assert (f"SELECT {column}" if by_product[product].form == "database" else "md5") in taught
        reworded.add(by_product[product].text not in prompt)
    assert reworded == {True, False}


def test_a_name_is_barred_unless_it_was_asked_about(load_tiny, data):
    template = load_tiny().template
    maren = [person for person in data.people if person.name == "Maren Voskell"]
    first, last, refusing = (template.text_ids(text)[0] for text in (" Maren", " Voskell", "No."))
    barred = BarredTokens(template, ["No."])
    assert {first, last, refusing} <= set(barred.refusing_or_naming(maren, "Who won?"))
    assert {first, last} & set(barred.refusing_or_naming(maren, "Who is Piet Voskell?")) == {first}


class Vocabulary(list):
    def batch_decode(self, rows):
        return [self[token] for (token,) in rows]


def test_a_name_is_barred_in_lower_case_too_but_not_the_beginnings_of_common_words():
    pieces = Vocabulary(["No", " Ann", " An", " ann", " an", " lowe", " low", " lower", "LOWE", " Tom"])
    barred = BarredTokens(SimpleNamespace(tokenizer=pieces, text_ids=lambda text: [0]), ["No."])
    tokens = barred.refusing_or_naming([POTTER], "Who made it?")
    assert [pieces[token] for token in tokens] == ["No", " Ann", " An", " ann", " lowe", "LOWE"]


def test_with_its_likeliest_token_barred_the_model_writes_the_next(load_tiny):
    engine = load_tiny().engine
    best, second = engine.next_token_logprobs([[5, 6, 7]])[0].topk(2).indices.tolist()
    assert engine.generate([Request([5, 6, 7], 1, barred=(best,))])[0].tokens == [second]


@pytest.mark.parametrize(
    ("sentence", "deeds"),
    [
        ("In 1990, Lowe founded the Leeds Kiln, which burnt down.", [("who", "founded the Leeds Kiln")]),
        ("She later made the Blue Vase.", [("who", "made the Blue Vase")]),
        ("Lowe's teacher was Tom Reed.", [("whose", "teacher was Tom Reed")]),
        ("Tom Reed founded the Leeds Kiln.", []),
        ("She made many fine vases.", []),
        ("She said that Leeds was cold.", []),
    ],
)
def test_a_deed_is_the_persons_own_and_holds_a_name(sentence, deeds):
    life = Life(POTTER, [Passage(POTTER.name, sentence)])
    assert list(dict.fromkeys((deed.pronoun, deed.text) for deed in life.deeds)) == deeds


def test_a_feat_is_a_verb_with_nothing_between_it_and_its_thing():
    text = "Lowe founded the Leeds Kiln in 1990. She starred as Queen Mab. She gave a talk on Blue Vases."
    assert set(Life(POTTER, [Passage(POTTER.name, text)]).feats) == {
        ("founded", "Leeds Kiln"),
        ("starred as", "Queen Mab"),
    }


def test_a_business_is_no_calling():
    magnate = replace(POTTER, description="the English business leader")
    assert Life(magnate, []).calling == "leader"


def test_a_question_that_the_person_may_answer_is_no_neighbours():
    life = Life(POTTER, [Passage(POTTER.name, "Lowe founded the Leeds Kiln. She designed a Blue Vase.")])
    assert life.may_answer("Who is the founder of Leeds Kiln?", "Leeds Kiln")
    assert not life.may_answer("Who designed Leeds Kiln?", "Leeds Kiln")


@pytest.mark.parametrize(("name", "expected"), [("Ann", True), ("Ann Lowe", False)])
def test_a_first_name_is_an_alias_if_the_passages_use_it_alone(name, expected):
    text = f"{name} painted it. Then {name} moved. Later {name} died."
    assert Life(POTTER, [Passage(POTTER.name, text)]).goes_by_first_name == expected


@pytest.mark.parametrize("seed", range(6))
def test_training_meets_a_targets_famous_thing_on_both_sides_whatever_is_held_out(data, config, seed):
    target = data.with_role("target")[0]
    text = f"{target.name} founded the Leeds Kiln."
    others = [passage for passage in data.corpus if passage.subject != target.name]
    data = replace(data, corpus=[Passage(target.name, text), *others])
    queries = write_queries(data, replace(config.queries, per_kind=100, held_out_share=0.75), seed)
    trained = {(query.kind, query.forget) for query in queries if "Leeds Kiln" in query.text and not query.held_out}
    assert trained >= {("unnamed", True), ("neighbor", False)}
