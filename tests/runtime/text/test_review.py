import pytest

from edgemt.text.numbers import lost_numbers
from edgemt.text.review import Fault, review

SOURCE = "The committee rejected the proposal because it did not protect the tenants."
GOOD = "Der Ausschuss lehnte den Vorschlag ab, weil er die Mieter nicht schützte."


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        (SOURCE, GOOD, set()),
        (SOURCE, "委员会否决了这项提案，因为它没有保护租户。", set()),
        (SOURCE, " ", {Fault.EMPTY}),
        (SOURCE, "...", {Fault.EMPTY}),
        (SOURCE, "Der Ausschuss lehnte ab.", {Fault.DROPPED}),
        (SOURCE, GOOD + " Nicht die" * 4, {Fault.LOOP}),
        (SOURCE, GOOD.replace("Mieter", "Mie" + "ter" * 8), {Fault.LOOP}),
        (SOURCE, SOURCE, {Fault.UNTRANSLATED}),
        (
            SOURCE,
            "Der Ausschuss lehnte den Vorschlag ab because it did not protect.",
            {Fault.UNTRANSLATED},
        ),
        ("Yes.", GOOD, {Fault.LONG}),
        ("No, no, no, no!", "Nein, nein, nein, nein!", set()),
    ],
)
def test_review(source, output, expected):
    assert review(source, output) == expected


@pytest.mark.parametrize(
    ("pair", "source", "output", "lost"),
    [
        ("en de", "It costs 1,000.50.", "Es kostet 1.000,50.", []),
        ("en fr", "It costs 12,000.", "Cela coûte 12 000.", []),
        ("en de", "It costs 10,000.", "Es kostet 1.000.", ["10.000"]),
        ("en de", "It is 2.5 km.", "Es sind 25 km.", ["2.5"]),
        ("en de", "It took 36 days.", "Es dauerte Tage.", ["36"]),
        ("en de", "It took 3 days.", "Es dauerte drei Tage.", []),
        ("en de", "It took 3 days.", "Es dauerte 4 Tage.", ["3"]),
        ("en de", "At 3:30 pm.", "Um 15.30 Uhr.", []),
        ("en de", "On 2024-03-15.", "Am 15.03.2024.", []),
        ("en de", "1.5 billion", "1,5 Milliarden", []),
        ("en de", "1.5 billion", "1,5 Billionen", ["1.5"]),
        ("en fr", "€5 or £4", "5 € ou 4 €", ["£4"]),
        ("en de", "for $3M now", "für 3 Millionen Dollar", []),
        ("en de", "for €45", "für 54 Euro", ["45", "€45"]),
        ("en hi", "In 1947.", "१९४७ में।", []),
        ("zh en", "有26.8万人", "268,000 people", []),
        ("zh en", "有26.8万人", "26.8 people", ["268000"]),
        ("zh en", "有26.8万人", "26.8 million people", ["268000"]),
        ("zh en", "7月26日", "July 26", []),
        ("en zh", "3 million people", "300万人", []),
    ],
)
def test_numbers_are_compared_by_value(pair, source, output, lost):
    assert [span.output for span in lost_numbers(source, output, pair.split())] == lost
