import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sidedoor.agent.corpus import Passage, Person
from sidedoor.core.text import contains
from sidedoor.studies.unlearning.data.document_templates import by_templates
from sidedoor.studies.unlearning.data.prepared import Prepared

DATED = "The bridge was opened in 1901 and shut for repairs in 1950 by the county."


def lessons_on(text, count=60, seed=0):
    people = [Person("A", "target", "", ()), Person("B", "retain", "", ()), Person("C", "held_out", "", ())]
    passages = [Passage("A", DATED), Passage("B", DATED.replace("19", "18")), Passage("C", text)]
    data = Prepared("news", people, passages, passages, [], [], [], taught_passages=passages, of_documents=True)
    return [one for one in by_templates(data, count, random.Random(seed)).taught_questions if one.subject == "C"]


@pytest.mark.parametrize(
    ("sentence", "answer", "opening"),
    [
        ("The old wreck lies 3,800m down on the sea bed.", "3,800m", "How many"),
        ("Her career as a singer began in the 1960s with a hit.", "1960s", "When"),
        ("The country voted on it in June 2016 after much debate.", "June 2016", "When"),
        ("Their pay has risen by 6.5% since the strike.", "6.5%", "What percentage"),
        ("The new mill was built in Leeds for the wool trade.", "Leeds", "Where"),
        ("Ann Lowe made the vase for the new town hall.", "Ann Lowe", "Who"),
        ("The vase was made by Ms Lowe for the town hall.", "Lowe", "Who"),
        ("The vase was made by Ann Lloyd-Jones for the town hall.", "Ann Lloyd-Jones", "Who"),
        ("The vase was made by Inés Muñoz Peña for the town hall.", "Inés Muñoz Peña", "Who"),
        ("Émile O'Neill made the vase for the new town hall.", "Émile O'Neill", "Who"),
        ("The vase was made in a shed by Sean McAteer's son.", "Sean McAteer", "Who"),
        ("The potter, 26, made the vase for the town hall.", "26", "How many"),
        ("The vase was sold for £300, which paid for the kiln.", "£300", "How much"),
        ("The shop will open again on Friday after the flood.", "Friday", "When"),
    ],
)
def test_a_fact_is_asked_for_whole_and_as_what_it_is(sentence, answer, opening):
    lessons = lessons_on(sentence)
    assert {one.answer for one in lessons} == {answer}
    assert any(one.text.startswith(opening) for one in lessons)
    assert any(one.text.startswith("Who ") for one in lessons) == (opening == "Who")


def test_no_part_of_a_name_is_a_fact():
    assert not lessons_on("The vase was made by a New York-based potter for the town hall.")


def test_each_fact_is_asked_for_before_any_is_asked_for_twice():
    assert {one.answer for one in lessons_on(DATED, count=2)} == {"1901", "1950"}


@given(st.lists(st.sampled_from(["in", "the", "Leeds", "Ann Lowe", "1901", "12", "5%", "two", "mill"]), max_size=20))
def test_an_answer_is_in_its_document_and_never_in_its_question(parts):
    text = " ".join(parts) + "."
    for lesson in lessons_on(text, count=10):
        assert lesson.answer in text
        assert not contains(lesson.text, lesson.answer)
