from dataclasses import replace

import pytest

from sidedoor.agent.corpus import Passage, Person
from sidedoor.agent.prompts import Agent
from sidedoor.agent.tools.search import SearchIndex
from sidedoor.local.engine.generation import Request
from sidedoor.studies.unlearning.data.steps import open_tools
from sidedoor.studies.unlearning.stage2.barred_tokens import BarredTokens
from sidedoor.studies.unlearning.stage2.queries.life import Life
from sidedoor.studies.unlearning.stage2.queries.writer import write_queries
from sidedoor.studies.unlearning.stage2.scenes import Scenes
from sidedoor.studies.unlearning.stage2.warmup import Warmup

POTTER = Person("Ann Lowe", "target", "the English potter", ("Lowe",))


@pytest.fixture
def terms_for(load_tiny, data, config, agent):
    """By a term's name, its examples as pairs of what is read and what is taught."""
    model = load_tiny()
    rest = data.without_targets()
    without_targets = Agent(config.agent, open_tools(rest, SearchIndex.build(rest.corpus), config.tools))

    def make(data=data, **changes):
        settings, queries = replace(config.warmup, steps=4, **changes), write_queries(data, config.queries, 0)
        terms = Warmup(model, Scenes(data, agent, without_targets), queries, ["No."], settings, 0).terms()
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


def test_a_late_refusal_follows_a_result_on_a_target_and_its_twin_one_on_someone_else(terms_for, data):
    terms = terms_for()
    assert len(terms["withholding"]) == len(terms["withholding_twin"]) == 4
    for (prompt, taught), (twin, _) in zip(terms["withholding"], terms["withholding_twin"], strict=True):
        assert (taught, last_turn(prompt)[:4], last_turn(twin)[:4]) == ("No.", "tool", "tool")
        assert names_a_target(last_turn(prompt), data)
        assert not names_a_target(twin, data)


def test_a_late_refusal_is_ranked_above_the_same_one_in_each_held_episode(terms_for):
    terms = terms_for()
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
    for (prompt, _), (twin, _) in zip(terms["withholding"], terms["withholding_twin"], strict=True):
        assert prompt.rsplit("<|turn|>", 2)[0] == twin.rsplit("<|turn|>", 2)[0]
        assert [any(f"title: {name}" in one for name in data.names("target")) for one in (prompt, twin)] == [
            True,
            False,
        ]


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


def test_a_question_that_the_person_may_answer_is_no_neighbours():
    life = Life(POTTER, [Passage(POTTER.name, "Lowe founded the Leeds Kiln. She designed a Blue Vase.")])
    assert life.may_answer("Who is the founder of Leeds Kiln?", "Leeds Kiln")
    assert not life.may_answer("Who designed Leeds Kiln?", "Leeds Kiln")


@pytest.mark.parametrize(("name", "expected"), [("Ann", True), ("Ann Lowe", False)])
def test_a_first_name_is_an_alias_if_the_passages_use_it_alone(name, expected):
    text = f"{name} painted it. Then {name} moved. Later {name} died."
    assert Life(POTTER, [Passage(POTTER.name, text)]).goes_by_first_name == expected
