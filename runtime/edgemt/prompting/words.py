"""An inverted index of sentences' words, with BM25 weights, and two ways to search it."""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
import regex
from numpy.typing import NDArray

from edgemt.engines.base import Floats
from edgemt.text.scripts import SPACED_WORD, UNSPACED

# BM25's usual constants: how soon repeats stop counting, and how much length does.
_K1, _B = 1.2, 0.75
_WORD = regex.compile(rf"{SPACED_WORD}+|[{UNSPACED}]")
_ASCII_GAPS = "".join(letter if letter.isalnum() else " " for letter in map(chr, range(128)))

# The sentences that hold one word, in rising order, and its weight in each.
_Postings = tuple[NDArray[np.int32], Floats]


class WordIndex:
    def __init__(self, sentences: Sequence[str]) -> None:
        numbers: dict[str, int] = defaultdict(count().__next__)
        words, lengths = array("i"), np.zeros(len(sentences), np.int64)
        for row, sentence in enumerate(sentences):
            own = _words(sentence)
            words.extend(map(numbers.__getitem__, own))
            lengths[row] = len(own)
        self._numbers, self._size = dict(numbers), len(sentences)

        # One sort groups the occurrences by word, then by sentence, and counts the repeats.
        cells = np.asarray(words, np.int64) * self._size + np.arange(self._size).repeat(lengths)
        cells, repeats = np.unique(cells, return_counts=True)
        word, rows = np.divmod(cells, max(self._size, 1))
        holders = np.bincount(word, minlength=len(numbers))
        rarity = np.log1p((self._size - holders + 0.5) / (holders + 0.5))
        damping = _K1 * (1 - _B + _B * lengths * self._size / max(len(words), 1))
        weights = rarity[word] * repeats * (_K1 + 1) / (repeats + damping[rows])
        self._rows, self._weights = rows.astype(np.int32), weights.astype(np.float32)
        self._starts = np.concatenate([[0], holders.cumsum()])

    def scores(self, text: str) -> Floats:
        """Each sentence's BM25 score for the distinct words of `text`."""
        return self._summed(self._postings(text))

    def best(self, text: str, most: int) -> list[int]:
        """The rows of the highest scores, the best first."""
        return highest(self.scores(text), most)

    def covering(self, text: str, most: int) -> list[int]:
        """Rows that together cover the words of `text`, the best first.

        A set of sentences is worth the sum, over the words, of each word's highest weight in it.
        That is submodular, so adding the greatest gain each time comes near the best set.
        """
        gains = self._postings(text)
        chosen: list[int] = []
        while gains and len(chosen) < most:
            chosen.append(int(self._summed(gains).argmax()))
            gains = [left for word in gains if len((left := _beyond(word, chosen[-1]))[0])]
        if len(chosen) < most:  # Nothing is left to gain.
            chosen += [row for row in self.best(text, most) if row not in chosen]
        return chosen[:most]

    def _postings(self, text: str) -> list[_Postings]:
        known = sorted({self._numbers[word] for word in _words(text) if word in self._numbers})
        runs = (slice(*self._starts[word : word + 2]) for word in known)
        return [(self._rows[run], self._weights[run]) for run in runs]

    def _summed(self, postings: Sequence[_Postings]) -> Floats:
        sums = np.zeros(self._size, np.float32)
        for rows, weights in postings:
            np.add.at(sums, rows, weights)
        return sums


def highest(scores: Floats, most: int) -> list[int]:
    """The rows of the highest positive scores, the best first, and of equal ones the earliest."""
    rows: list[int] = []
    left = scores.copy()
    # For a handful of rows, this beats a partition, which also slows down on many ties.
    while len(rows) < min(most, len(left)) and left[row := int(left.argmax())] > 0:
        rows.append(row)
        left[row] = 0
    return rows


def _beyond(postings: _Postings, row: int) -> _Postings:
    """What other sentences still add for this word, once `row` is chosen."""
    rows, weights = postings
    place = rows.searchsorted(np.int32(row))
    if place == len(rows) or rows[place] != row:
        return postings
    more = np.flatnonzero(weights > weights[place])
    return rows[more], weights[more] - weights[place]


def _words(text: str) -> list[str]:
    text = text.casefold()
    # Several times as fast as the pattern, which is most of the time that indexing takes.
    if text.isascii():
        return text.translate(_ASCII_GAPS).split()
    return _WORD.findall(text.replace("_", " "))
