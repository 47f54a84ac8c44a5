import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgemt.text.detect import probabilities
from edgemt_trainer.cleaning import rules, sample
from edgemt_trainer.cleaning.alignment import Misaligned
from edgemt_trainer.cleaning.language import Screen, WrongLanguage
from edgemt_trainer.cleaning.lengths import CutShort, LengthRatio, Lengths
from edgemt_trainer.cleaning.normalization import Normalizer
from edgemt_trainer.cleaning.word_model import WordModel
from edgemt_trainer.cleaning.words import Repeated

QUICK = settings(max_examples=100, derandomize=True, deadline=None, database=None)
ENGLISH = "The government wants to lower the taxes next year."
GERMAN = "Die Regierung will im nächsten Jahr die Steuern senken."
FRENCH = "Le gouvernement veut baisser les impôts l'année prochaine."
CHINESE = "政府希望明年降低税收。"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "“It’s  ( only ) 5 % ,” she said … ", '"It\'s (only) 5% ," she said ...'),
        ("en", "Ｗｈｙ？\tOne—two\xa0! Note : x", "Why? One - two! Note: x"),
        ("de", "Ha\u0308u\xadser （２） !\x07", "Häuser (2)!"),
        ("zh", "他说：“ＡＢＣ有１２个。”", "他说：“ABC有12个。”"),
    ],
)
def test_normalization(language, text, expected):
    assert Normalizer(language)(text) == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "„Er sagte ‚ja‘“ – »gut«, z.\xa0B. 5 % …"),
        ("fr-CA", "«\xa0Qu’est-ce\u202f?\xa0» Oui : « 5 % » ; non !"),
        ("zh-Hant", "「好！」（是嗎？）一、二，三；《書》……——"),
        ("fa", "می\u200cخواهم"),
        ("en", "Copy 2 %s to .NET :-) at 10 m², ½ done"),
    ],
)
def test_a_language_keeps_its_own_punctuation(language, text):
    assert Normalizer(language)(text) == text


@QUICK
@given(st.text("aZ9é ()%,:!.“”«—。，\t\r\u2028\xa0"), st.sampled_from(["en", "de", "fr", "zh"]))
def test_normalization_keeps_the_letters_and_gives_one_line(text, language):
    result = Normalizer(language)(text)
    assert list(filter(str.isalnum, result)) == list(filter(str.isalnum, text))
    assert len(result.splitlines()) <= 1 and "  " not in result


def test_duplicates_are_those_that_a_set_finds(monkeypatch):
    monkeypatch.setattr(rules, "_BUCKETS", 4)
    chance, seen, rule = random.Random(0), set(), rules.Duplicate()
    for _ in range(2000):
        pair = str(chance.randrange(30)), str(chance.randrange(30))
        assert rule(pair) == ("duplicate" if pair in seen else None)
        seen.add(pair)


@pytest.mark.parametrize("word", ["word, ", "政府", "ภาษาไ"])
def test_words_are_counted_with_or_without_spaces(word):
    assert rules.TooLong(150)(("a", word * 150)) is None
    assert rules.TooLong(150)(("a", word * 151)) == "too_long"


def test_a_copy_in_other_dress():
    assert rules.copy(("Hello, World!", "hello world")) == "copy"
    assert rules.copy(("Hello, World!", "Hallo, Welt!")) is None


def test_the_usual_ratio_comes_from_the_corpus():
    doubled, even = ("a" * 50, "b" * 100), ("a" * 100, "b" * 100)
    rule = LengthRatio(Lengths.of([doubled] * 20), 1.5)
    assert (rule(doubled), rule(even)) == (None, "length_ratio")
    unlearnt = LengthRatio(Lengths.of([doubled]), 1.5)
    assert (unlearnt(doubled), unlearnt((CHINESE, ENGLISH))) == ("length_ratio", None)


@pytest.mark.parametrize(
    ("pair", "reason"),
    [
        ((ENGLISH, "Die Regierung will im nächsten Jahr die"), "cut_short"),
        (("The government wants to lower the", f"„{GERMAN}“"), "cut_short"),
        ((ENGLISH, "政府希望明年，"), "cut_short"),
        ((ENGLISH.rstrip("."), GERMAN), None),
        ((ENGLISH, "Die Regierung will die Steuern senken."), None),
    ],
)
def test_cut_short(pair, reason):
    assert CutShort(Lengths(1.0))(pair) == reason


def test_the_screen_agrees_with_the_identifier():
    chance = random.Random(0)
    texts = [ENGLISH, GERMAN.upper(), FRENCH, CHINESE, "Правительство хочет снизить налоги."]
    words = " ".join(texts[:4]).split()
    texts += [" ".join(chance.choices(words, k=chance.randint(3, 6))) for _ in range(60)]
    texts = [text for text in texts if probabilities(text)[0][1] > 0.1]
    assert len(texts) > 40
    assert Screen().likeliest(texts) == [probabilities(text)[0][0] for text in texts]


def test_wrong_languages_on_either_side():
    pairs = [(ENGLISH, GERMAN), ("Name", "Name:"), (ENGLISH, FRENCH), (CHINESE, GERMAN)]
    assert WrongLanguage("en-GB", "de")(pairs) == [None, None, "language", "language"]
    assert WrongLanguage("en", "tlh")(pairs) == [None, None, None, "language"]


def test_alignment_scores_worked_by_hand():
    # Half of the words align. An unseen one is kept 15% of the time, and has frequency 1/2000.
    chance = 0.5 + 0.5 * 0.85
    scores = WordModel([]).scores([("cat", "Hund"), ("Anna", "anna")])
    assert scores == pytest.approx([math.log(chance), math.log(chance + 0.5 * 0.15 * 2000)], 1e-4)


def test_repeated_keys_get_the_numbers_that_a_dict_gives():
    keys = np.random.default_rng(0).integers(1, 2**32, 3000, np.uint32)
    numbers = {key: number for number, key in enumerate(sorted(keys[:1000]), 1)}
    table = Repeated([keys, keys[:1500], keys[:1000]], most=1000)
    assert list(table(keys)) == [numbers.get(key, 0) for key in keys]


def cipher(count):
    """Pairs of two made-up languages that share no word, and no clue but their statistics."""
    chance = random.Random(0)
    texts = [chance.sample(range(300), 12) for _ in range(count)]
    return [tuple(" ".join(f"{mark}{n}" for n in text) for mark in "xy") for text in texts]


def test_alignment_finds_the_bad_pairs_that_it_learnt_from():
    pairs = cipher(440)
    bad = [(pairs[n][0], pairs[n + 20][1]) for n in range(20)]
    reasons = Misaligned(bad + pairs[40:])(bad + pairs[40:])
    assert reasons[:20].count("alignment") >= 18 and reasons[20:] == [None] * 400


@QUICK
@given(
    st.lists(st.tuples(*[st.text("ab 水.\u0301", min_size=1).filter(str.strip)] * 2), max_size=6)
)
def test_a_score_does_not_depend_on_the_batch(pairs):
    model = WordModel(pairs * 2)
    alone = [model.scores([pair])[0] for pair in pairs]
    assert list(model.scores(pairs)) == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize(("limit", "value"), [("_MAX_PAIRS", 30), ("_MAX_COST", 30 * 9)])
def test_the_sample_is_bounded_and_ignores_order(monkeypatch, limit, value):
    monkeypatch.setattr(sample, limit, value)
    pairs = [(str(n), str(n + 1)) for n in range(100, 400)]
    taken, total = sample.take_sample(pairs * 2)
    assert (len(set(taken)), total) == (30, 600)
    assert sample.take_sample(reversed(pairs))[0] == taken
