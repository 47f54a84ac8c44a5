import math
import random

import numpy as np
import pytest

from edgemt.prompting.neighbours import Neighbours
from edgemt.prompting.words import WordIndex


def test_bm25_scores_by_hand():
    index = WordIndex(["red car", "Red, red door now", "blue sky today"])
    # The mean length is 3, so 1.2 * (0.25 + 0.75 * length / 3) is 0.9 and 1.5 for the first two.
    red, door = math.log(1 + 1.5 / 2.5), math.log(1 + 2.5 / 1.5)
    expected = [red * 2.2 / 1.9, red * 2 * 2.2 / 3.5 + door * 2.2 / 2.5, 0]
    assert index.scores("The red door, the RED one").tolist() == pytest.approx(expected)
    assert index.best("red door", 3) == [1, 0]


def test_coverage_takes_the_missing_word_over_more_of_the_same():
    index = WordIndex(["red car fast", "fast red car", "a b dog", "c d e", "f g h", "i j k"])
    # All have one length. red, car and fast weigh 1.03 each, and dog 1.54.
    assert index.best("red car fast dog", 2) == [0, 1]
    assert index.covering("red car fast dog", 2) == [0, 2]
    assert index.covering("red car fast dog", 5) == [0, 2, 1]


def test_words_of_other_scripts_and_no_words():
    index = WordIndex(["我喜欢猫", "Die STRASSE_ist grün", "!!!", "他有狗"])
    assert index.best("猫在这里", 4) == [0]
    assert index.best("straße", 4) == index.best("ist", 4) == [1]
    assert index.best("?", 4) == index.covering("?", 4) == WordIndex([]).covering("a", 1) == []


def _weight(word, row, rows):
    holders, repeats = sum(word in other for other in rows), row.count(word)
    rarity = math.log(1 + (len(rows) - holders + 0.5) / (holders + 0.5))
    relative = len(row) * len(rows) / sum(map(len, rows))
    return rarity * repeats * 2.2 / (repeats + 1.2 * (0.25 + 0.75 * relative))


@pytest.mark.parametrize("seed", range(20))
def test_both_searches_agree_with_their_definitions(seed):
    rng = random.Random(seed)
    rows = [rng.choices("abcdefghijkl", k=rng.randint(1, 8)) for _ in range(25)]
    query = rng.sample("abcdefghijklmn", 7)
    index = WordIndex([" ".join(row) for row in rows])
    weights = np.array([[_weight(word, row, rows) for word in query] for row in rows])
    assert index.scores(" ".join(query)) == pytest.approx(weights.sum(axis=1), abs=1e-5)
    chosen = index.covering(" ".join(query), 5)
    assert len(set(chosen)) == 5
    covered = np.zeros(len(query))
    for row in chosen:
        worth = np.maximum(weights, covered).sum(axis=1)
        assert worth[row] == pytest.approx(worth.max(), abs=1e-5)
        covered = np.maximum(weights[row], covered)


def test_neighbours_are_those_of_the_centred_cosine():
    rng = np.random.default_rng(0)
    # 200 wide, of which 100 directions vary, so the reduction loses nothing.
    vectors = np.float32(rng.normal(size=(301, 100)) @ rng.normal(size=(100, 200)) + 5)
    index = Neighbours(list(range(300)), vectors.__getitem__)
    centred = vectors - vectors[:300].mean(axis=0)
    cosines = centred[:300] @ centred[300] / np.linalg.norm(centred[:300], axis=1)
    assert index.nearest(vectors[300], 5) == np.argsort(-cosines)[:5].tolist()
    assert Neighbours([0], vectors.__getitem__).nearest(vectors[1], 5) == [0]
