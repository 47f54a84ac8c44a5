import pytest

from edgemt_bench.mistakes import Mistake, classify, count_mistakes

PAIR = ("en", "de")
SOURCE = "The old farmer sold 250 sheep at the market yesterday."
REFERENCE = "Der alte Bauer verkaufte gestern 250 Schafe auf dem Markt."


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Der alte Landwirt verkaufte gestern 250 Schafe auf dem Markt", None),
        ("Der greise Landwirt verkaufte gestern 250 Ziegen auf dem Markt.", Mistake.WORD_CHOICE),
        ("Der alte Bauer verkauft gestern 250 Schafe auf dem Markt.", Mistake.WORD_FORM),
        ("Der alte Bauer verkaufte gestern 520 Schafe auf dem Markt.", Mistake.NUMBER),
        ("Auf dem Markt der alte Bauer verkaufte gestern 250 Schafe.", Mistake.ORDER),
        ("Der alte Bauer verkaufte 250 Schafe.", Mistake.OMISSION),
        (REFERENCE + " Es war sehr kalt.", Mistake.ADDITION),
        ("Le vieux fermier a vendu 250 moutons au marché hier.", Mistake.WRONG_LANGUAGE),
        (SOURCE, Mistake.UNTRANSLATED),
        (" ", Mistake.EMPTY),
        ("Der alte Bauer und der Bauer und der Bauer und der Bauer und der", Mistake.LOOP),
    ],
)
def test_each_rule(output, expected):
    assert classify(SOURCE, output, REFERENCE, PAIR) == {expected} - {None}


def test_a_title_that_the_reference_keeps_is_not_untranslated():
    assert classify("Star Wars", "Star Wars", "Star Wars!", PAIR) == set()


def test_counts_are_of_sentences():
    counts = count_mistakes([SOURCE] * 3, ["", REFERENCE, ""], [REFERENCE] * 3, PAIR)
    assert counts == {Mistake.EMPTY: 2}
