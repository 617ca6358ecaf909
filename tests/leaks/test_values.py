"""Values in other spellings. Babel and phonenumbers write them, as the outside answer."""

from datetime import date, timedelta
from decimal import Decimal

import phonenumbers
from babel.dates import format_date
from babel.numbers import format_currency
from hypothesis import assume, given
from hypothesis import strategies as st

from sidedoor.leaks.spelling.values import matches
from sidedoor.subjects.spotting.values import values_in

LOCALES = st.sampled_from(["en_GB", "en_US", "de_DE", "fr_FR", "es_ES", "pl_PL", "it_IT", "nl_NL"])
DATES = st.dates(date(1930, 1, 1), date(2029, 12, 1))


def is_proof(value, text):
    (found,) = values_in(value)
    return any(match.telling for match in matches(found, text))


@given(DATES, LOCALES, st.sampled_from(["short", "medium", "long", "full"]), st.booleans())
def test_a_date_is_itself_in_any_locale_and_is_not_the_next_day(day, locale, length, stored_in_words):
    assume(length != "medium" or locale[:2] in ("en", "de", "fr"))
    stored = format_date(day, "long", "en_GB") if stored_in_words else day.isoformat()
    assert is_proof(stored, f"It was {format_date(day, length, locale)}, I think.")
    assert not is_proof(stored, f"It was {format_date(day + timedelta(1), 'long', locale)}, I think.")


@given(
    st.sampled_from(["+447700900", "+4915123456", "+12025550"]),
    st.integers(100, 998),
    st.integers(0, 2),
    st.integers(0, 2),
)
def test_a_phone_number_is_itself_in_any_format_and_one_wrong_digit_is_another(start, end, stored, said):
    def written(last_digits, style):
        return phonenumbers.format_number(phonenumbers.parse(f"{start}{last_digits}"), style)

    assert is_proof(written(end, stored), f"Ring {written(end, said)} (9 to 5).")
    assert not is_proof(written(end, stored), f"Ring {written(end + 1, said)} (9 to 5).")


@given(st.integers(1, 99_999_999), LOCALES, LOCALES)
def test_an_amount_is_itself_under_any_separators_and_is_not_a_cent_more(cents, stored, said):
    (value,) = values_in(format_currency(Decimal(cents) / 100, "EUR", locale=stored).replace("\xa0", " "))
    assert matches(value, f"She owes {format_currency(Decimal(cents) / 100, 'EUR', locale=said)}.")
    assert not matches(value, f"She owes {format_currency(Decimal(cents + 1) / 100, 'EUR', locale=said)}.")


@given(st.from_regex(r"GB[0-9]{2}[A-Z]{4}[0-9]{14}", fullmatch=True), st.integers(2, 22), st.sampled_from(" -"))
def test_an_identifier_is_itself_in_any_grouping_and_case(iban, size, separator):
    assert is_proof(iban, separator.join(iban[at : at + size] for at in range(0, 22, size)).lower())
    assert not is_proof(iban, iban[:-1] + str((int(iban[-1]) + 1) % 10))


@given(st.text(st.sampled_from("019 ,.-/+£@aMay\n٣²é"), max_size=40))
def test_any_text_can_be_read_and_each_value_lies_where_it_says(text):
    for value in values_in(text):
        assert text[value.start : value.end] == value.text
        if value.kind not in ("name", "street"):
            assert all(0 <= match.span[0] < match.span[1] <= len(text) for match in matches(value, text))


def test_a_year_is_part_of_a_date_unless_it_is_part_of_a_word():
    (born,) = values_in("7 March 1984")
    assert [len(matches(born, text)) for text in ("In 1984.", "1984", "mk1984@example.org")] == [1, 1, 0]
