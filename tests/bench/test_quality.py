import random

import pytest
import sacrebleu

from edgemt.errors import InputError
from edgemt_bench import quality

REFERENCES = ["Der Hund schläft im Garten.", "Wir fahren morgen früh nach Berlin.", "Danke sehr!"]
OUTPUTS = ["Der Hund schläft in dem Garten.", "Wir fahren morgen früh nach Bonn.", ""]


@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("BLEU", sacrebleu.BLEU()),
        ("chrF++", sacrebleu.CHRF(word_order=2)),
        ("chrF", sacrebleu.CHRF()),
    ],
)
def test_scores_and_signatures_are_sacrebleus(name, metric):
    expected = metric.corpus_score(OUTPUTS, [REFERENCES]).score
    found = quality.score(OUTPUTS, REFERENCES, "de", name)
    assert found == quality.Score(pytest.approx(expected), str(metric.get_signature()))


@pytest.mark.parametrize(("language", "tokenizer"), [("zh-TW", "zh"), ("ja", "char")])
def test_text_without_spaces_is_segmented(monkeypatch, language, tokenizer):
    monkeypatch.setattr(quality, "find_spec", lambda name: None)  # No MeCab.
    found = quality.score(["我今天早上去了学校"], ["我今天早上去了公园"], language)
    assert found.value == pytest.approx(100 * (7 / 9 * 6 / 8 * 5 / 7 * 4 / 6) ** 0.25)
    assert f"tok:{tokenizer}|" in found.signature


def test_unequal_lists_are_refused():
    with pytest.raises(InputError, match="2 translations for 3 references"):
        quality.score(OUTPUTS[:2], REFERENCES, "de")


def test_the_bootstrap_is_paired_and_seeded():
    """The sentences vary widely, but one system is a little worse on each of them."""
    chance = random.Random(0)
    references = [[f"w{chance.randrange(999)}" for _ in range(20)] for _ in range(30)]
    kept = [chance.randrange(5, 20) for _ in references]

    def system(lost):
        rows = zip(references, kept, strict=True)
        outputs = [" ".join(words[: n - lost] + ["x"] * (20 - n + lost)) for words, n in rows]
        return quality.statistics(outputs, [" ".join(words) for words in references], "en")

    found = quality.difference(system(1), system(0))
    assert -6 < found.low < found.value < found.high < -5
    assert found == quality.difference(system(1), system(0))
    assert quality.difference(system(0), system(0)) == quality.Difference(0, 0, 0)
