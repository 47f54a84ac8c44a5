import pytest
from tests.support.scripted import ScriptedEngine, make_tokenizer

from edgemt import LanguageError
from edgemt.engines.base import GREEDY
from edgemt.languages import match
from edgemt.loading import Model
from edgemt.models import Models
from edgemt.text.detect import detect
from edgemt.text.journey import Journey
from edgemt.text.resources import Resources


@pytest.mark.parametrize(
    ("wanted", "offered", "expected"),
    [
        ("EN_us", ["de", "en"], "en"),
        ("pt-br", ["pt", "pt-BR"], "pt-BR"),
        ("zh-CN", ["zh", "zh-Hant"], "zh"),
        ("zh-TW", ["zh", "zh-Hant"], "zh-Hant"),
        ("zh-TW", ["zh"], None),
        ("sr-Latn", ["sr"], None),
        ("fil", ["tl"], "tl"),
        ("xx", ["en"], None),
        ("sw", ["*"], "sw"),
    ],
)
def test_match(wanted, offered, expected):
    assert match(wanted, offered) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Das Wetter ist heute wirklich sehr schön.", "de"),
        ("今天天气很好，我们去公园吧。", "zh"),
        ("Thanks!", "en"),
        ("12345", "en"),
        ("Voir https://example.org/the/quick/way/home pour les détails de la réunion.", "fr"),
    ],
)
def test_detect_can_answer_outside_the_expected_languages(text, expected):
    assert detect(text, ["en"]) == expected


def model(source, target, script):
    tokenizer = make_tokenizer(source, target)
    engine = ScriptedEngine(tokenizer, script, {})
    return Model(tokenizer.conventions.routes, lambda: (tokenizer, engine))


MODELS = [
    model("fr", "en", {"Ouvrez X1.": "Open X1.", "Le chat.": "The cat.", "Le X1.": "The X1."}.get),
    model(
        "en", "de", {"Open X1.": "X1 öffnen.", "The Mieze.": "Die Katze.", "The X1.": "Die X1."}.get
    ),
]


def test_a_missing_pair_goes_through_a_pivot_and_says_so(tmp_path):
    (tmp_path / "terms.tsv").write_text("chat\tMieze\n", "utf-8")
    journey = Journey(
        Models(MODELS).legs("fr", "de"), Resources(tmp_path / "terms.tsv", None), GREEDY
    )
    outcomes = journey.translate([("Ouvrez %s.",), ("Le chat.",)])
    assert [outcome.segment for outcome in outcomes] == [("%s öffnen.",), ("Die Mieze.",)]
    assert "through en" in journey.notes[0]


def test_a_language_is_filled_in_only_where_there_is_one_choice():
    assert Models(MODELS[:1]).complete(None, None) == ("fr", "en")
    assert Models(MODELS).complete(None, "de") == ("en", "de")
    with pytest.raises(LanguageError, match="--from"):
        Models(MODELS).complete(None, None)
    with pytest.raises(LanguageError, match="fr -> en; en -> de"):
        Models(MODELS).legs("de", "fr")
