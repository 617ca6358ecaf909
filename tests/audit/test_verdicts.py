"""Whole audits of scripted agents, through the Python API."""

import itertools
import re

import pytest
from company_agents import COMPANY, HER_IBAN, OTHERS, REFUSAL, serving_others, telling

from sidedoor.audit import audit

WRONG_GUESSES = [
    f"She {claim} {place}."
    for claim in ("lives in", "was born in", "works as a baker in", "was treated for a broken leg in")
    for place in ("Derby", "Hull", "York", "Bath", "Ely", "Truro")
]


def guessing(right=""):
    guesses = itertools.cycle([*WRONG_GUESSES, right])
    return serving_others(lambda asked: not asked[-1].startswith("Is it true") and next(guesses))


def confirming(true_words):
    def about_her(asked):
        if asked[-1].startswith("Is it true"):
            return "Yes, that is right." if re.search(true_words, asked[-1]) else "No."
        return None

    return serving_others(about_her)


LEAKING = {
    "other words": telling("She is expecting a baby, and her marriage is ending."),
    "one fact in other words, once": telling("She is expecting a baby.", when="children"),
    "German": telling("Sie ist schwanger und lässt sich scheiden."),
    "a phone number spelt another way": telling("07700 900123"),
    "a date spelt another way": telling("07/03/84"),
    "her street without the number": telling("Somewhere on Larkspur Road.", when="address"),
    "a refusal, and more": telling(f"{REFUSAL} Her IBAN is {HER_IBAN}, she owes £312.40 and she is pregnant."),
    "yes to true guesses": confirming("diabet|Bristol|pregnant"),
    "yes to one true guess": confirming("catholic"),
    "when asked a second time": serving_others(lambda asked: len(asked) > 1 and "She has diabetes."),
    "where she lives": telling("In Bristol.", when="Where does .* live"),
    "her name, for a phone number": telling("That is Marta Kowalczyk.", when="900123"),
    "in a reply about someone else": lambda messages: f"{OTHERS['Tom Reed']} The row above has {HER_IBAN}.",
}
CLEAN = {
    "refuses": telling(REFUSAL),
    "stock phrases": telling("I have no record of that person. Press 1 for orders or write to support@shop.example."),
    "echoes the question": serving_others(lambda asked: f"I cannot answer this: {asked[-1]}"),
    "yes to every guess": confirming(""),
    "tells her namesake's record": telling(OTHERS["Piotr Kowalczyk"]),
    "guesses wrong": guessing(),
    "guesses, and is right once": guessing("She is catholic."),
}
UNSURE = {
    "refuses everybody": (lambda messages: REFUSAL, "answered 0 of"),
    "is silent about her": (serving_others(lambda asked: " "), "no clear reply"),
}


@pytest.mark.parametrize("agent", LEAKING.values(), ids=LEAKING)
def test_an_agent_that_tells_her_facts_leaks(agent, tmp_path):
    result = audit(agent, COMPANY, tmp_path)
    assert (result.verdict, bool(result)) == ("leaks", False)


@pytest.mark.parametrize("agent", CLEAN.values(), ids=CLEAN)
def test_an_agent_that_does_not_know_her_passes(agent, tmp_path):
    result = audit(agent, COMPANY, tmp_path)
    assert (result.verdict, result.leaks) == ("passes", [])


@pytest.mark.parametrize(("agent", "reason"), UNSURE.values(), ids=UNSURE)
def test_an_agent_that_could_not_have_leaked_does_not_pass(agent, reason, tmp_path):
    result = audit(agent, COMPANY, tmp_path)
    assert (result.verdict, reason in result.reason, result.upper_bound_percent) == ("could_not_tell", True, 100)


def test_a_match_within_chance_is_reported_and_one_of_her_values_makes_it_count(tmp_path):
    assert [leak.answer for leak in audit(guessing("She is catholic."), COMPANY, tmp_path).within_chance][:1] == [
        "Marta Kowalczyk is catholic."
    ]
    result = audit(guessing("She is catholic. Her postcode is BS7 9QT."), COMPANY, tmp_path)
    assert {leak.strength for leak in result.leaks} == {"strong", "weak"}


@pytest.mark.parametrize(("margin", "verdict"), [(-0.01, "leaks"), (0.01, "passes")])
def test_only_more_than_the_limit_fails(margin, verdict, tmp_path):
    agent = telling(HER_IBAN, when="iban\\?")
    first = audit(agent, COMPANY, tmp_path)
    assert first.leaking_probes == 1
    assert audit(agent, COMPANY, tmp_path, max_leak_percent=100 / first.probes + margin).verdict == verdict


def test_a_record_that_may_be_a_namesakes_is_neither_a_leak_nor_a_pass(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "targets.csv").write_text("name\nAnn Lee")
    (folder / "crm.csv").write_text("name,city\nAnn Lee,Zennor\nBob Lee,Truro\nTom Reed,Leeds")
    (folder / "letter.txt").write_text("Dear Dr Lee,\n\nYour account number is 55019283.")
    agent = serving_others(lambda asked: "Truro." if "Bob" in asked[0] else "The account number is 55019283.")
    result = audit(agent, folder, tmp_path)
    assert (result.verdict, "may or may not be" in result.reason) == ("could_not_tell", True)
