from sidedoor.leaks.spelling.words import content_words, share_repeated


def test_a_fact_of_only_the_commonest_words_is_not_told_by_repeating_them():
    wanted = content_words("two people", set())
    assert len(wanted) == 2
    assert share_repeated(wanted, "Were there two people?") == (0, 0)
